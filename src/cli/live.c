#include "cli/live.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "capture/capture.h"
#include "capture/sampling.h"
#include "formats/recording_writer.h"

#define AT(member) offsetof(struct target_settings, member)

static const struct option_row target_rows[] = {
    {'p', "pid", "PID,...", "these processes, with their threads and descendants", option_ids,
     AT(pids)},
    {'t', "tid", "TID,...", "these threads alone", option_ids, AT(tids)},
    {'a', "all-cpus", NULL, "the whole machine", option_flag, AT(is_system_wide)},
    {'C', "cpu", "CPUS", "whatever runs on these CPUs, as in 0,2-3", option_ids, AT(cpus)},
    {'G', "cgroup", "CGROUP", "this cgroup, and those under it", option_text, AT(cgroup)},
    {'u', "uid", "USER", "this user's processes", option_text, AT(user)},
    {0, "no-inherit", NULL, "not the threads and processes that start later", option_flag,
     AT(skips_children)},
    {0, "timeout", "TIME", "stop after this long, as in 5s", option_duration, AT(timeout)},
    {0},
};

const struct option_group target_options = {"Targets, if not the command", target_rows};

// The kernel wants a multiple of 8 that fits a record's 16-bit size.
static struct error *parse_stack_bytes(const char *text, uint32_t *out)
{
    const uint64_t most = 65528;
    uint64_t bytes;
    TRY(option_number(text, &bytes));
    if (bytes == 0 || bytes > most)
        return error_usage("a stack copy is from 1 to %d bytes, and not %s", (int)most, text);
    *out = (uint32_t)roundup(bytes, 8);
    return NULL;
}

struct error *option_call_graph(const char *text, void *member)
{
    static const char *const modes[] = {
        [CALL_GRAPH_NONE] = "none", [CALL_GRAPH_FP] = "fp", [CALL_GRAPH_DWARF] = "dwarf", NULL};
    struct stack_settings *stacks = member;
    *stacks = (struct stack_settings){.is_chosen = true, .mode = CALL_GRAPH_DWARF};
    if (strncmp(text, "dwarf,", strlen("dwarf,")) == 0)
        return parse_stack_bytes(text + strlen("dwarf,"), &stacks->bytes);
    for (stacks->mode = 0; modes[stacks->mode]; stacks->mode++) {
        if (strcmp(text, modes[stacks->mode]) == 0)
            return NULL;
    }
    return text_not_among(text, "a way to take stacks", modes);
}

struct error *option_positive(const char *text, void *member)
{
    TRY(option_number(text, member));
    return *(uint64_t *)member ? NULL : error_usage("it must be at least 1");
}

struct error *option_frequency(const char *text, void *member)
{
    if (strcmp(text, "max") != 0)
        return option_positive(text, member);
    *(uint64_t *)member = sampling_frequency_limit();
    return NULL;
}

struct error *option_ring_size(const char *text, void *member)
{
    size_t page = (size_t)getpagesize();
    char *unit;
    unsigned long long count = strtoull(text, &unit, 10);
    const char *units = "BKMG";
    const char *found = unit[0] && !unit[1] ? strchr(units, unit[0]) : NULL;
    size_t each = found ? (size_t)1 << 10 * (found - units) : page;
    if (count == 0 || (unit[0] && !found) || count > GIB / each)
        return error_usage("'%s' is not a number of pages, or a size up to 1G such as 512K", text);

    size_t *size = member;
    for (*size = page; *size < count * each;)
        *size *= 2;
    return NULL;
}

bool live_has_target(const struct target_settings *target, const struct invocation *invocation)
{
    return invocation->operands[0] || target_is_named(target);
}

FILE *live_stream(const struct invocation *invocation)
{
    return invocation->operands[0] ? stderr : stdout;
}

void live_note_arguments(const struct invocation *invocation, struct tables *tables)
{
    for (char **word = invocation->arguments; *word; word++)
        vector_push(&tables->origin.arguments, memory_string(*word));
}

static struct error *watch(struct capture *capture)
{
    while (!capture_is_done(capture))
        TRY(capture_step(capture));
    return capture_stop(capture);
}

// The recording, if any, is finished before the command is waited for, which may take long.
static struct error *capture_into(const struct capture_settings *settings,
                                  struct invocation *invocation, struct tables *tables,
                                  struct sink *sink, struct recording_writer *writer)
{
    live_note_arguments(invocation, tables);
    struct capture *capture;
    TRY(capture_start(settings, invocation->operands, tables, sink, &capture));
    struct error *error = watch(capture);
    if (!error && writer)
        error = recording_writer_finish(writer);
    invocation->status = capture_close(capture);
    return error;
}

struct error *live_capture(const struct capture_settings *settings, struct invocation *invocation,
                           struct tables *tables, struct sink *sink)
{
    return capture_into(settings, invocation, tables, sink, NULL);
}

void live_recording_count(struct live_recording *recording, const struct event *event)
{
    if (event->type == EVENT_FAULT || event->type == EVENT_SAMPLE)
        recording->samples += event_count(event);
    else if (event->type == EVENT_LOSS)
        recording->lost += event_count(event);
}

struct tee {
    struct sink sink;
    struct sink *writer;
    struct sink *follower; // may be NULL
    struct live_recording *recording;
};

static struct error *take_and_count(struct sink *sink, const struct event *event)
{
    struct tee *tee = CONTAINER_OF(sink, struct tee, sink);
    live_recording_count(tee->recording, event);
    TRY(sink_take(tee->writer, event));
    return tee->follower ? sink_take(tee->follower, event) : NULL;
}

struct error *live_record(const struct capture_settings *settings, struct invocation *invocation,
                          struct tables *tables, struct live_recording *recording)
{
    if (!recording->path)
        recording->path = LIVE_DEFAULT_PATH;
    AUTO(recording_writer) struct recording_writer *writer = NULL;
    TRY(recording_writer_open(recording->path, tables, &writer));
    recording->is_readable = recording_writer_is_file(writer);

    struct tee tee = {{take_and_count},
                      recording_writer_sink(writer),
                      recording->is_readable ? NULL : recording->if_unreadable,
                      recording};
    struct capture_settings adjusted = *settings;
    adjusted.keeps_ids = tee.follower;
    adjusted.takes_standard_output = strcmp(recording->path, "-") == 0;
    TRY(capture_into(&adjusted, invocation, tables, &tee.sink, writer));
    recording->size = recording_writer_size(writer);
    return NULL;
}
