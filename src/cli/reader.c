#include "cli/reader.h"

#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/progress.h"
#include "formats/input.h"

#define AT(member) offsetof(struct reader_settings, member)

static const struct option_row rows[] = {
    {'i', "input", "FILE", "the recording to read, or - for standard input", option_text,
     AT(input)},
    {0, "json", "[FILE]", "print JSON in place of the text, or write it to FILE as well",
     option_json, AT(json)},
    {0, "symfs", "DIR", "look for binaries under DIR, which stands for the recorded machine's root",
     option_text, AT(binaries.symfs)},
    {0, "kallsyms", "FILE", "a copy of the recorded kernel's /proc/kallsyms", option_text,
     AT(binaries.kallsyms)},
    {'k', "vmlinux", "FILE", "the recorded kernel, with its symbols", option_text,
     AT(binaries.vmlinux)},
    {0, "debuginfod", NULL, "fetch what is missing from the servers in DEBUGINFOD_URLS",
     option_flag, AT(binaries.uses_debuginfod)},
    {0},
};

const struct option_group reader_options = {"Input and output", rows};

void reader_notice(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *raw = memory_vformat(format, arguments);
    va_end(arguments);
    AUTO_FREE char *text = text_escape(raw);
    fprintf(stderr, "pfprof: %s\n", text);
}

// 0 if there is no such file. A FIFO or a device, which may block, is read only if -i names it.
static uint64_t modified_time(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode))
        return 0;
    return MAX((uint64_t)status.st_mtim.tv_sec * SECOND + (uint64_t)status.st_mtim.tv_nsec, 1);
}

static struct error *choose_default_input(struct reader_settings *settings)
{
    uint64_t ours = modified_time("pfprof.data");
    uint64_t perfs = modified_time("perf.data");
    if (!ours && !perfs)
        return error_new("there is no pfprof.data or perf.data here; name a recording with -i, or "
                         "make one with 'pfprof run -- COMMAND'");
    settings->input = ours >= perfs ? "pfprof.data" : "perf.data";
    reader_notice("reading %s", settings->input);
    return NULL;
}

struct error *reader_check_output(const struct reader_settings *settings, const char *output)
{
    struct stat source;
    struct stat target;
    if (output && stat(settings->input, &source) == 0 && stat(output, &target) == 0 &&
        source.st_dev == target.st_dev && source.st_ino == target.st_ino)
        return error_usage("cannot write %s: it is the recording being read", output);
    return NULL;
}

struct error *reader_prepare(struct reader_settings *settings, const struct invocation *invocation)
{
    if (invocation->operands[0])
        return error_usage("unexpected '%s'; a recording is named with -i FILE",
                           invocation->operands[0]);
    TRY(filter_check(&settings->filter));
    if (!settings->input)
        TRY(choose_default_input(settings));
    return reader_check_output(settings, settings->json.path);
}

static void print_notice(void *context, const char *line)
{
    reader_notice("%s", line);
}

struct mark_watch {
    struct sink sink;
    struct sink *next;
    const struct tables *tables;
    struct marks marks;
};

static struct error *watch_marks(struct sink *sink, const struct event *event)
{
    struct mark_watch *watch = CONTAINER_OF(sink, struct mark_watch, sink);
    marks_note(&watch->marks, watch->tables, event);
    return sink_take(watch->next, event);
}

static struct error *read_events(struct input *input, const struct filter_settings *filter,
                                 const struct tables *tables, struct sink *sink)
{
    if (!filter->after.mark && !filter->before.mark)
        return progress_read(input, sink);
    struct mark_watch watch = {{watch_marks}, .next = sink, .tables = tables};
    struct error *error = progress_read(input, &watch.sink);
    if (!error)
        error = filter_check_marks(filter, &watch.marks);
    marks_deinit(&watch.marks);
    return error;
}

struct error *reader_read(const struct reader_settings *settings, struct tables *tables,
                          struct sink *sink)
{
    tables->locator = locator_new(&settings->binaries, print_notice, NULL);
    AUTO(input) struct input *input = NULL;
    TRY(input_open(settings->input, tables, &input));
    struct error *error = read_events(input, &settings->filter, tables, sink);
    tables_name_frames(tables);
    vector_each (warning, &tables->origin.warnings)
        reader_notice("warning: %s", *warning);
    return error;
}

void reader_warn_of_losses(const struct ledger *ledger)
{
    if (ledger->lost)
        reader_notice("warning: records lost: %s; some events are missing",
                      units_count(ledger->lost).text);
    if (ledger->throttles)
        reader_notice("warning: samples came too fast, and the kernel suspended them %s times; "
                      "the busiest code is undercounted",
                      units_count(ledger->throttles).text);
}
