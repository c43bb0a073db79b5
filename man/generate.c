// Usage: generate-man PROSE FOLDER
//
// Writes pfprof.1, and a page for each command. The synopsis, options and examples are those of
// --help. PROSE adds the rest: it is roff, in parts that each start with a line `.\" PAGE`.
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "cli/command.h"

#define PART_MARK ".\\\" "

// Quotes and dashes stay ASCII, so that what is copied from a page runs.
static void put_text(FILE *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        switch (text[i]) {
        case '-':
            fputs("\\-", out);
            break;
        case '\\':
            fputs("\\e", out);
            break;
        case '\'':
            fputs("\\(aq", out);
            break;
        case '^':
            fputs("\\(ha", out);
            break;
        case '~':
            fputs("\\(ti", out);
            break;
        default:
            fputc(text[i], out);
        }
    }
}

static void put_string(FILE *out, const char *text)
{
    put_text(out, text, strlen(text));
}

static void put_lines(FILE *out, const char *lines)
{
    while (lines && *lines) {
        size_t length = strcspn(lines, "\n");
        fputs("\\&", out);
        put_text(out, lines, length);
        lines += length + (lines[length] == '\n');
        fputs(*lines ? "\n.br\n" : "\n", out);
    }
}

static void put_prose(FILE *out, FILE *prose, const char *page)
{
    AUTO_FREE char *mark = memory_format(PART_MARK "%s\n", page);
    AUTO_FREE char *line = NULL;
    size_t size = 0;
    bool is_inside = false;
    rewind(prose);
    while (getline(&line, &size, prose) > 0) {
        if (strncmp(line, PART_MARK, strlen(PART_MARK)) == 0)
            is_inside = strcmp(line, mark) == 0;
        else if (is_inside)
            fputs(line, out);
    }
}

static void put_option(FILE *out, const struct option_row *row)
{
    fputs(".TP\n\\fB", out);
    if (row->letter)
        fprintf(out, "\\-%c%s", row->letter, row->name ? "\\fR, \\fB" : "");
    if (row->name) {
        fputs("\\-\\-", out);
        put_string(out, row->name);
    }
    if (row->value) {
        bool must_touch = row->value[0] == '[';
        fputs(row->fallback ? "\\fR [" : !must_touch ? " " : row->name ? "\\fR[=" : "\\fR[", out);
        fputs("\\fI", out);
        put_text(out, row->value + must_touch, strlen(row->value) - (must_touch ? 2 : 0));
        fputs(row->fallback || must_touch ? "\\fR]" : "", out);
    }
    fputs("\\fR\n", out);
    put_lines(out, row->help);
}

static void put_options(FILE *out, const struct command *command)
{
    AUTO_VECTOR command_options options = command_list_options(command);
    const char *title = "Options";
    fputs(".SH OPTIONS\n", out);
    vector_each (option, &options) {
        if (strcmp(title, option->group->title) != 0) {
            title = option->group->title;
            fprintf(out, ".SS %s\n", title);
        }
        put_option(out, &option->row);
    }
}

static FILE *page_open(const char *folder, const char *page, const char *summary)
{
    AUTO_FREE char *path = memory_format("%s/%s.1", folder, page);
    FILE *out = fopen(path, "w");
    if (!out)
        err(1, "cannot write %s", path);
    fputs(".TH ", out);
    for (const char *letter = page; *letter; letter++)
        fputc(toupper(*letter), out);
    fputs(" 1 \"\" \"pfprof " PFPROF_VERSION "\" \"pfprof manual\"\n.nh\n.ad l\n.SH NAME\n", out);
    put_string(out, page);
    fprintf(out, " \\- %c", tolower(*summary));
    put_string(out, summary + 1);
    fputc('\n', out);
    return out;
}

static void page_close(FILE *out)
{
    if (ferror(out) || fclose(out) != 0)
        err(1, "cannot write a page");
}

static void write_command(const char *folder, FILE *prose, const struct command *command)
{
    AUTO_FREE char *page = memory_format("pfprof-%s", command->name);
    FILE *out = page_open(folder, page, command->summary);
    fprintf(out, ".SH SYNOPSIS\n.B pfprof %s\n", command->name);
    put_lines(out, command->usage);
    put_prose(out, prose, page);
    put_options(out, command);
    fputs(".SH EXAMPLES\n.EX\n", out);
    put_lines(out, command->examples);
    fputs(".EE\n.SH SEE ALSO\n.BR pfprof (1),\nfor targets, files and exit statuses.\n", out);
    page_close(out);
}

static void write_overview(const char *folder, FILE *prose)
{
    FILE *out = page_open(folder, "pfprof", "Shows where a program loses time to page faults");
    put_prose(out, prose, "pfprof, before the commands");
    fputs(".SH COMMANDS\n", out);
    for (const struct command *const *command = command_table; *command; command++) {
        fprintf(out, ".TP\n.BR pfprof\\-%s (1)\n", (*command)->name);
        put_lines(out, (*command)->summary);
    }
    put_prose(out, prose, "pfprof, after the commands");
    page_close(out);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: generate-man PROSE FOLDER");
    FILE *prose = fopen(argv[1], "r");
    if (!prose)
        err(1, "cannot read %s", argv[1]);
    if (mkdir(argv[2], 0777) != 0 && errno != EEXIST)
        err(1, "cannot make %s", argv[2]);
    write_overview(argv[2], prose);
    for (const struct command *const *command = command_table; *command; command++)
        write_command(argv[2], prose, *command);
    fclose(prose);
    return 0;
}
