#include "views/text/script_tracepoint.h"

#include <event-parse.h>

#include "base/vector.h"

struct script_tracepoint {
    struct tep_handle *parser;
    struct tep_event *event;
    struct trace_seq text;
    VECTOR(uint8_t) payload;
};

struct script_tracepoint *script_tracepoint_new(const char *format)
{
    struct script_tracepoint *tracepoint = NEW(struct script_tracepoint);
    trace_seq_init(&tracepoint->text);
    tep_set_loglevel(TEP_LOG_NONE);
    tracepoint->parser = tep_alloc();
    tep_set_long_size(tracepoint->parser, sizeof(uint64_t));
    // Where only the way to print them is not understood, the fields come out as NAME=VALUE.
    tep_parse_event(tracepoint->parser, format, strlen(format), "");
    tracepoint->event = tep_get_first_event(tracepoint->parser);
    if (tracepoint->event)
        return tracepoint;
    script_tracepoint_free(tracepoint);
    return NULL;
}

void script_tracepoint_free(struct script_tracepoint *tracepoint)
{
    if (!tracepoint)
        return;
    tep_free(tracepoint->parser);
    trace_seq_destroy(&tracepoint->text);
    vector_deinit(&tracepoint->payload);
    free(tracepoint);
}

// libtraceevent trusts the offsets in both the format and the payload.
static bool fields_fit(const struct tep_format_field *field, struct bytes payload)
{
    for (; field; field = field->next) {
        struct cursor in = cursor_over(payload.data, payload.size);
        cursor_seek(&in, (uint64_t)field->offset);
        struct cursor value = cursor_split(&in, (uint64_t)field->size);
        if (field->flags & TEP_FIELD_IS_DYNAMIC) {
            size_t base = field->flags & TEP_FIELD_IS_RELATIVE ? in.offset : 0;
            cursor_seek(&in, base + cursor_u16(&value));
            cursor_skip(&in, cursor_u16(&value));
        }
        if (in.failed)
            return false;
    }
    return true;
}

const char *script_tracepoint_text(struct script_tracepoint *tracepoint, struct bytes payload)
{
    const struct tep_format *format = &tracepoint->event->format;
    struct cursor in = cursor_over(payload.data, payload.size);
    if (cursor_u16(&in) != tracepoint->event->id || in.failed ||
        !fields_fit(format->common_fields, payload) || !fields_fit(format->fields, payload))
        return NULL;

    // A copy, in which even an unterminated string ends.
    vector_reserve(&tracepoint->payload, payload.size + 1);
    memcpy(tracepoint->payload.items, payload.data, payload.size);
    tracepoint->payload.items[payload.size] = 0;

    struct tep_record record = {.data = tracepoint->payload.items, .size = (int)payload.size};
    trace_seq_reset(&tracepoint->text);
    tep_print_event(tracepoint->parser, &tracepoint->text, &record, "%s", TEP_PRINT_INFO);
    trace_seq_terminate(&tracepoint->text);
    return tracepoint->text.buffer;
}
