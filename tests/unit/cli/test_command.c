#include "unit.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "cli/help.h"

struct settings {
    bool quiet;
    const char *output;
    const char *json;
    uint64_t count;
    uint64_t timeout;
    struct id_list pids;
    bool quick;
};

#define AT(member) offsetof(struct settings, member)

static const struct option_group first = {
    "Options", (const struct option_row[]){
                   {'q', "quiet", NULL, "Say less", option_flag, AT(quiet)},
                   {'o', "output", "FILE", "Where to write", option_text, AT(output)},
                   {0, "json", "[FILE]", "Write JSON", option_text, AT(json)},
                   {'c', NULL, "N", "How many", option_number, AT(count)},
                   {0, "timeout", "TIME", "How long", option_duration, AT(timeout)},
                   {'p', "pid", "PID,...", "Which", option_ids, AT(pids)},
                   {'g', "graph", "HOW", "Draw", option_text, AT(output), .fallback = "plain"},
                   {0},
               }};

static const struct option_group second = {
    "More", (const struct option_row[]){{'q', "quick", NULL, "Hurry", option_flag, 0}, {0}}};

// Reports what was parsed as an error's message, which is all that leaves a command.
static struct error *describe(void *parsed, struct invocation *invocation)
{
    struct settings *settings = parsed;
    size_t pids = settings->pids.count;
    vector_deinit(&settings->pids);
    struct error *error =
        error_new("quiet=%d quick=%d output=%s json=%s count=%lu timeout=%lu pids=%zu;",
                  settings->quiet, settings->quick, settings->output ?: "", settings->json ?: "",
                  settings->count, settings->timeout / MILLISECOND, pids);
    for (char **operand = invocation->operands; *operand; operand++)
        error = error_context(error, "%s", *operand);
    return error;
}

static const struct command reader = {
    .name = "try",
    .summary = "a command to test with",
    .usage = "[OPTIONS]",
    .examples = "pfprof try -q\n",
    .settings_size = sizeof(struct settings),
    .groups = {{&first, 0}, {&second, AT(quick)}},
    .refused = "-b --branch-any --time",
    .run = describe,
};

#define EXECUTE(command, ...) \
    command_execute(command, (char *[]){__VA_ARGS__, NULL}, &(struct invocation){0})

static void values_reach_their_members(void **state)
{
    assert_fails_with(
        EXECUTE(&reader, "-qoa", "--json=b", "-c", "7", "--timeout", "2s", "-p1,2", "--pid=3"),
        "quiet=1 quick=0 output=a json=b count=7 timeout=2000 pids=3;");
    assert_fails_with(EXECUTE(&reader, "--quic", "--out", "a"), "quiet=0 quick=1 output=a ");
    assert_fails_with(EXECUTE(&reader, "--json", "b"), "b: quiet=0 quick=0 output= json= ");
}

static void a_value_with_a_fallback_may_be_left_out(void **state)
{
    assert_fails_with(EXECUTE(&reader, "-g"), "output=plain ");
    assert_fails_with(EXECUTE(&reader, "--graph", "-q"), "quiet=1 quick=0 output=plain ");
    assert_fails_with(EXECUTE(&reader, "x", "-g", "a", "-q"), "x: quiet=1 quick=0 output=a ");
    assert_fails_with(EXECUTE(&reader, "-ga"), "output=a ");
}

static void options_end_at_a_command(void **state)
{
    struct command live = reader;
    live.takes_command = true;
    assert_fails_with(EXECUTE(&live, "ls", "-q"), "-q: ls: quiet=0");
    assert_fails_with(EXECUTE(&reader, "ls", "-q"), "ls: quiet=1");
    assert_fails_with(EXECUTE(&reader, "--", "-q"), "-q: quiet=0");
}

static void mistakes_are_named(void **state)
{
    assert_fails_with(EXECUTE(&reader, "x", "--outptu=a"), "--outptu; did you mean --output?");
    assert_fails_with(EXECUTE(&reader, "-qz"), "try has no option -z");
    assert_fails_with(EXECUTE(&reader, "--qui"), "--qui could be --quiet or --quick");
    assert_fails_with(EXECUTE(&reader, "-o"), "-o needs a value: FILE");
    assert_fails_with(EXECUTE(&reader, "--quiet=1"), "--quiet takes no value");
    assert_fails_with(EXECUTE(&reader, "-c", "-1"), "-c: '-1' is not a whole number");
    assert_fails_with(EXECUTE(&reader, "-c", "18446744073709551616"), "too large");
    assert_fails_with(EXECUTE(&reader, "--timeout", "5"), "--timeout: ");
}

static void options_of_perf_are_refused(void **state)
{
    assert_fails_with(EXECUTE(&reader, "-qb"), "perf's option -b");
    assert_fails_with(EXECUTE(&reader, "--branch"), "perf's option --branch-any");
    assert_fails_with(EXECUTE(&reader, "--time=1s"), "perf's option --time");
}

static void help_comes_from_the_rows(void **state)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    help_print_command(out, &reader);
    fclose(out);
    assert_non_null(strstr(text, "\n  -o, --output FILE           Where to write\n"));
    assert_non_null(strstr(text, "--json[=FILE]"));
    assert_non_null(strstr(text, "More:\n      --quick "));
    assert_non_null(strstr(text, "Examples:\n  pfprof try -q\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_reach_their_members),
        cmocka_unit_test(options_end_at_a_command),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(options_of_perf_are_refused),
        cmocka_unit_test(a_value_with_a_fallback_may_be_left_out),
        cmocka_unit_test(help_comes_from_the_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
