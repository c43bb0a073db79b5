#include <string.h>

#include "cli/live.h"
#include "cli/summary.h"

struct settings {
    struct capture_settings capture;
    const char *output;
    struct json_choice json;
    bool is_quiet;
};

static struct error *record_and_summarize(struct settings *settings, struct invocation *invocation)
{
    if (!live_has_target(&settings->capture.target, invocation))
        return error_usage("run needs a command, or one of -p, -t, -a, -C and -G");
    bool is_piped = settings->output && strcmp(settings->output, "-") == 0;
    AUTO_DEINIT(outputs) struct outputs outputs = {0};
    TRY(outputs_open(&settings->json, NULL, is_piped ? stderr : live_stream(invocation), &outputs));
    if (settings->is_quiet)
        outputs.text.stream = NULL;

    // The summary is of the recording as read back, which keeps the recorder's memory flat. Only
    // where there is nothing to read back is it gathered live.
    AUTO(tables) struct tables *live_tables = tables_new();
    AUTO(summary) struct summary *live = summary_new(live_tables, NULL);
    const char *written;
    TRY(live_record(&settings->capture, invocation, settings->output, live_tables, &live->sink,
                    &written));
    if (!written || (!outputs.text.stream && !outputs.json.stream))
        return summary_write(live, NULL, &outputs);

    tables_next_segment(live_tables);
    AUTO(tables) struct tables *tables = tables_new();
    AUTO(summary) struct summary *summary = summary_new(tables, NULL);
    TRY(summary_read(summary, written));
    return summary_write(summary, written, &outputs);
}

static struct error *run(void *untyped, struct invocation *invocation)
{
    struct settings *settings = untyped;
    struct error *error = record_and_summarize(settings, invocation);
    target_settings_deinit(&settings->capture.target);
    return error;
}

#define AT(member) offsetof(struct settings, member)

static const struct option_row rows[] = {
    {'o', "output", "FILE", "the recording to write (default: pfprof.data)", option_text,
     AT(output)},
    {0, "call-graph", "MODE", "dwarf[,BYTES] (the default, with 16384), fp or none",
     option_call_graph, AT(capture.stacks)},
    {'m', "mmap-pages", "SIZE", "each CPU's buffer, in pages or as in 512K", option_ring_size,
     AT(capture.ring_size)},
    {0, "json", "[FILE]", "the summary as JSON, in FILE or in place of the text", option_json,
     AT(json)},
    {'q', "quiet", NULL, "print no summary", option_flag, AT(is_quiet)},
    {0},
};

static const struct option_group options = {"Options", rows};

const struct command run_command = {
    .name = "run",
    .summary = "Times every page fault, and prints a summary",
    .usage = "[OPTIONS] [--] [COMMAND...]",
    .examples = "pfprof run -- python3 -c 'import json'\n"
                "pfprof run -p 4711 --timeout 10s\n"
                "pfprof run --call-graph none -o build.data -- make\n",
    .is_live = true,
    .takes_command = true,
    .settings_size = sizeof(struct settings),
    .groups = {{&options, 0}, {&target_options, AT(capture.target)}},
    .run = run,
};
