// Usage: generate-completions bash|zsh TEMPLATE
//
// Prints the template, with the shell's form of the command table in place of the line `# TABLES`.
#include <ctype.h>
#include <err.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "cli/command.h"
#include "model/fault_kind.h"

// Goes by the value's name in --help. The templates know each of these words.
static const struct {
    const char *value;
    const char *completer;
} completers[] = {
    {"FILE", "files"},  {"[FILE]", "files"},     {"PATH", "files"},      {"BINARY", "files"},
    {"DIR", "folders"}, {"EVENT,...", "events"}, {"EVENTS", "events"},   {"PID,...", "pids"},
    {"USER", "users"},  {"KIND,...", "kinds"},   {"HOW,...", "nothing"},
};

// A list such as "a (the default), b[,N] or c" without its asides, or NULL if there is none.
static char *choices_in_help(const char *help)
{
    AUTO_FREE char *plain = memory_string(help ? help : "");
    for (char *aside; (aside = strpbrk(plain, "(["));) {
        char *end = strchrnul(aside, *aside == '(' ? ')' : ']');
        end += *end != '\0';
        memmove(aside, end, strlen(end) + 1);
    }
    regex_t list;
    if (regcomp(&list, "([a-z]+ ?,[ \n])+[a-z]+ +or[ \n][a-z]+ *$", REG_EXTENDED) != 0)
        errx(1, "cannot compile a pattern");
    regmatch_t match;
    bool is_found = regexec(&list, plain, 1, &match, 0) == 0;
    regfree(&list);
    return is_found ? memory_string(plain + match.rm_so) : NULL;
}

// Prints a completer's name, or "words" and the choices, or "nothing".
static void put_completer(const struct option_row *row)
{
    for (size_t i = 0; i < sizeof(completers) / sizeof(*completers); i++) {
        if (strcmp(row->value, completers[i].value) == 0) {
            fputs(completers[i].completer, stdout);
            return;
        }
    }
    AUTO_FREE char *choices =
        islower(row->value[0]) ? memory_string(row->value) : choices_in_help(row->help);
    fputs(choices ? "words" : "nothing", stdout);
    for (char *rest = choices, *word; (word = strsep(&rest, "|, \n"));) {
        if (*word && strcmp(word, "or") != 0)
            printf(" %s", word);
    }
}

// Prints the first line of `text` for a place between single quotes.
static void put_quoted(const char *text, const char *needs_backslash)
{
    for (; text && *text && *text != '\n'; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr(needs_backslash, *text) ? "\\" : "", *text);
    }
}

// The entry is empty for a flag, and starts with "=" if the value has to touch its option.
static void put_bash_option(const struct option_row *row, const char *spelling)
{
    printf("            [%s]='", spelling);
    if (row->value) {
        fputs(row->value[0] == '[' ? "=" : "", stdout);
        put_completer(row);
    }
    puts("'");
}

// A specification for _arguments. Any option may be repeated.
static void put_zsh_option(const struct option_row *row, const char *spelling)
{
    bool is_long = spelling[1] == '-', must_touch = row->value && row->value[0] == '[';
    const char *joint = must_touch ? (is_long ? "=-" : "-") : (is_long ? "=" : "+");
    printf("            '*%s%s[", spelling, row->value ? joint : "");
    put_quoted(row->help, "[]:\\");
    putchar(']');
    if (row->value) {
        fputs(must_touch ? "::" : ":", stdout);
        put_quoted(row->value, ":");
        fputs(": _pfprof_value ", stdout);
        put_completer(row);
    }
    puts("'");
}

typedef void option_printer(const struct option_row *row, const char *spelling);

static void put_command(const struct command *command, option_printer *put_option)
{
    printf("    %s)\n        takes_command=%d\n        specs=(\n", command->name,
           command->takes_command);
    AUTO_VECTOR command_options options = command_list_options(command);
    vector_push(&options, (struct command_option){{0, "help", NULL, "list the options"}});
    vector_each (option, &options) {
        if (option->row.letter)
            put_option(&option->row, (char[]){'-', option->row.letter, '\0'});
        if (option->row.name) {
            AUTO_FREE char *spelling = memory_format("--%s", option->row.name);
            put_option(&option->row, spelling);
        }
    }
    puts("        ) ;;");
}

static void put_tables(bool is_zsh)
{
    puts("    subcommands=(");
    for (const struct command *const *command = command_table; *command; command++) {
        printf("        '%s%s", (*command)->name, is_zsh ? ":" : "");
        put_quoted(is_zsh ? (*command)->summary : "", "");
        puts("'");
    }
    fputs("    )\n    kinds=(", stdout);
    for (size_t kind = 0; kind < FAULT_KIND_COUNT; kind++)
        printf(" %s", fault_kinds[kind].name);
    puts(" )\n    case $1 in");
    for (const struct command *const *command = command_table; *command; command++)
        put_command(*command, is_zsh ? put_zsh_option : put_bash_option);
    puts("    esac");
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: generate-completions bash|zsh TEMPLATE");
    FILE *template = fopen(argv[2], "r");
    if (!template)
        err(1, "cannot read %s", argv[2]);
    AUTO_FREE char *line = NULL;
    for (size_t size = 0; getline(&line, &size, template) > 0;) {
        if (strcmp(line, "    # TABLES\n") == 0)
            put_tables(strcmp(argv[1], "zsh") == 0);
        else
            fputs(line, stdout);
    }
    fclose(template);
    return fflush(stdout) != 0;
}
