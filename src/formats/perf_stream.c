// perf copies each CPU's ring in turn, and marks the end of each such round. Nothing after a round
// is older than the newest record of the round before it, so only two rounds need be held.
#include "formats/perf_stream.h"

#include <inttypes.h>

#define BATCH_SIZE (2 * MIB)
#define HELD_LIMIT (96 * MIB)      // for files with no rounds
#define UNPACKED_LIMIT (256 * MIB) // of one compressed record
#define RECORD_SIZE_LIMIT ((size_t)UINT16_MAX)
#define HEADER_SIZE sizeof(struct perf_event_header)
#define DAMAGE_LIMIT 16

static void note_damage(struct perf_stream *stream, const char *what)
{
    if (stream->damage.count < DAMAGE_LIMIT)
        vector_push(&stream->damage, (struct perf_damage){what, stream->file->input->offset});
}

static bool is_plausible(struct perf_event_header header)
{
    if (header.type < USER_RECORD_FIRST && header.size % sizeof(uint32_t))
        return false;
    return header.size >= HEADER_SIZE && header.type &&
           (header.type & ~(uint32_t)SIMPLEPERF_RECORD_FIRST) < USER_RECORD_LIMIT;
}

static void hold(struct perf_stream *stream, struct bytes record, const struct perf_event *event,
                 const struct sample *sample)
{
    const struct perf_event_attr *attributes = &event->channel.attributes;
    struct buffer *bytes = &stream->held.bytes;
    vector_reserve(bytes, bytes->count + record.size);
    size_t size = record.size;
    if (sample->stack.data)
        size = sample_copy_trimmed(attributes, record, bytes->items + bytes->count);
    else
        memcpy(bytes->items + bytes->count, record.data, size);

    // Samples cannot be sorted past mappings that have no time.
    uint64_t time = attributes->sample_id_all && sample->time != UINT64_MAX ? sample->time : 0;
    stream->latest_time = MAX(stream->latest_time, time);
    vector_push(&stream->held.entries,
                (struct perf_batch_entry){time, stream->file->input->offset, (uint32_t)bytes->count,
                                          (uint16_t)size,
                                          (uint16_t)(event - stream->file->events.all.items)});
    bytes->count += size;
}

// When it ends, perf adds totals of what was lost, with no time. Only their excess is news.
static void take_loss(struct perf_stream *stream, struct bytes record,
                      const struct perf_event *event, const struct sample *trailer)
{
    const uint16_t filtered_out = 1 << 15; // PERF_RECORD_MISC_LOST_SAMPLES_BPF
    struct cursor in = cursor_over(record.data, record.size);
    struct perf_event_header header = perf_record_header(&in);
    uint64_t count = cursor_u64(&in);
    if (header.type == PERF_RECORD_LOST) {
        stream->lost += cursor_u64(&in); // the first word was an id
    } else if (header.misc & filtered_out) {
        return;
    } else if (!trailer->time && !in.failed) {
        uint64_t repeated = MIN(count, stream->lost);
        stream->lost -= repeated;
        uint64_t excess[] = {0, count - repeated};
        header.size = sizeof(excess);
        memcpy(excess, &header, sizeof(header));
        if (count > repeated)
            hold(stream, (struct bytes){(uint8_t *)excess, sizeof(excess)}, event, trailer);
        return;
    }
    hold(stream, record, event, trailer);
}

static void take_kernel_record(struct perf_stream *stream, struct perf_event_header header,
                               struct bytes record)
{
    bool is_sample = header.type == PERF_RECORD_SAMPLE;
    const struct perf_event *event = perf_events_owner(&stream->file->events, record, is_sample);
    struct sample sample;
    if (!event || (is_sample && !sample_parse(&event->channel.attributes, record, &sample))) {
        note_damage(stream, event ? "has a damaged sample" : "has a sample of no known event");
        return;
    }
    if (!is_sample && !sample_parse_trailer(&event->channel.attributes, record, &sample))
        sample = (struct sample){0};

    if (header.type == PERF_RECORD_LOST || header.type == PERF_RECORD_LOST_SAMPLES)
        take_loss(stream, record, event, &sample);
    else
        hold(stream, record, event, &sample);
}

static void take_record(struct perf_stream *stream, struct perf_event_header header,
                        struct bytes record)
{
    if (header.type < USER_RECORD_FIRST) {
        take_kernel_record(stream, header, record);
    } else if (header.type == USER_RECORD_BUILD_ID) {
        hold(stream, record, stream->file->events.all.items, &(struct sample){0});
    } else if (header.type == USER_RECORD_FINISHED_ROUND) {
        stream->settled_time = stream->round_time;
        stream->round_time = stream->latest_time;
        stream->has_new_round = true;
    }
}

// Takes the whole records that have been unpacked. False if one is damaged.
static bool take_unpacked(struct perf_stream *stream)
{
    struct buffer *unpacked = &stream->unpacked;
    struct cursor in = cursor_over(unpacked->items, unpacked->count);
    while (cursor_left(&in) >= HEADER_SIZE) {
        struct cursor ahead = in;
        struct perf_event_header header = perf_record_header(&ahead);
        if (!is_plausible(header))
            return false;
        if (header.size > cursor_left(&in))
            break;
        take_record(stream, header, cursor_bytes(&in, header.size));
    }
    unpacked->count = cursor_left(&in);
    memmove(unpacked->items, unpacked->items + in.offset, unpacked->count);
    return true;
}

// A small record takes less than its entry does.
static size_t held_size(const struct perf_stream *stream)
{
    return stream->held.bytes.count + stream->held.entries.count * sizeof(struct perf_batch_entry);
}

// The compressed records together are one zstd stream, so nothing after damage can be read.
static struct error *unpack(struct perf_stream *stream, struct bytes packed)
{
    if (!stream->zstd)
        stream->zstd = ZSTD_createDStream();
    vector_reserve(&stream->unpacked, RECORD_SIZE_LIMIT + ZSTD_DStreamOutSize());
    ZSTD_inBuffer in = {packed.data, packed.size, 0};
    ZSTD_outBuffer out;
    size_t held_before = held_size(stream);
    do {
        out = (ZSTD_outBuffer){stream->unpacked.items, stream->unpacked.capacity,
                               stream->unpacked.count};
        bool is_sound = !ZSTD_isError(ZSTD_decompressStream(stream->zstd, &out, &in));
        stream->unpacked.count = out.pos;
        if (!is_sound || !take_unpacked(stream)) {
            note_damage(stream, "has damaged compressed data");
            stream->has_ended = true;
        } else if (held_size(stream) - held_before > UNPACKED_LIMIT) {
            return error_new(
                "cannot read %s: the record at byte %" PRIu64 " unpacks past the limit of %zu MiB",
                stream->file->input->name, stream->file->input->offset, UNPACKED_LIMIT / MIB);
        }
    } while (!stream->has_ended && (in.pos < in.size || out.pos == out.size));
    return NULL;
}

// Whether a few records in a row start here, or all that are left.
static bool looks_like_records(struct cursor in)
{
    for (int i = 0; i < 4 && cursor_left(&in); i++) {
        struct perf_event_header header = perf_record_header(&in);
        cursor_skip(&in, header.size - HEADER_SIZE);
        if (in.failed || !is_plausible(header) || header.size % sizeof(uint32_t))
            return false;
    }
    return true;
}

// A cursor over at least `size` bytes of the data, if so many are left.
static struct error *peek(struct perf_stream *stream, size_t size, struct cursor *out)
{
    struct perf_file *file = stream->file;
    TRY(input_file_peek(file->input, size, out));
    out->size = MIN(out->size, file->data_end - MIN(file->data_end, file->input->offset));
    return NULL;
}

static struct error *step_over_damage(struct perf_stream *stream)
{
    note_damage(stream, "is damaged");
    struct cursor in;
    do {
        input_file_skip(stream->file->input, 1);
        TRY(peek(stream, 4 * RECORD_SIZE_LIMIT, &in));
    } while (!looks_like_records(in));
    return NULL;
}

static void end(struct perf_stream *stream, bool is_inside_record)
{
    struct perf_file *file = stream->file;
    bool is_early = file->data_end != UINT64_MAX && file->input->offset < file->data_end;
    if (is_inside_record || is_early || stream->unpacked.count)
        note_damage(stream, "is cut short");
    stream->has_ended = true;
}

static struct error *read_record(struct perf_stream *stream)
{
    struct cursor in;
    TRY(peek(stream, HEADER_SIZE, &in));
    struct perf_event_header header = perf_record_header(&in);
    if (!in.failed && !is_plausible(header))
        return step_over_damage(stream);
    TRY(peek(stream, MAX(header.size, HEADER_SIZE), &in));
    struct bytes record = cursor_bytes(&in, MAX(header.size, HEADER_SIZE));
    if (in.failed) {
        end(stream, in.size > 0);
        return NULL;
    }

    struct cursor body = cursor_over(record.data + HEADER_SIZE, record.size - HEADER_SIZE);
    uint64_t payload = 0; // bytes after the record that its size leaves out
    if (header.type == USER_RECORD_COMPRESSED)
        TRY(unpack(stream, cursor_bytes(&body, body.size)));
    else if (header.type == USER_RECORD_COMPRESSED2)
        TRY(unpack(stream, cursor_bytes(&body, cursor_u64(&body))));
    else if (header.type == USER_RECORD_AUX_TRACE)
        payload = cursor_u64(&body);
    else if (header.type == USER_RECORD_TRACING_DATA)
        payload = cursor_u32(&body);
    else
        take_record(stream, header, record);
    if (body.failed)
        note_damage(stream, "has a damaged record");
    stream->has_aux_trace |= header.type == USER_RECORD_AUX_TRACE;
    input_file_skip(stream->file->input, record.size);
    return payload ? perf_file_skip(stream->file, payload) : NULL;
}

static int compare_entries(const void *left, const void *right)
{
    const struct perf_batch_entry *a = left;
    const struct perf_batch_entry *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

// Hands over all that is held, and takes back what is not settled yet.
static void release(struct perf_stream *stream, struct perf_batch *batch)
{
    struct perf_batch *held = &stream->held;
    struct perf_batch spent = *batch;
    *batch = *held;
    *held = spent;
    held->bytes.count = held->entries.count = 0;
    vector_sort(&batch->entries, compare_entries);

    size_t count = batch->entries.count;
    size_t settled = count;
    size_t kept = 0;
    size_t keep_limit = batch->bytes.count < HELD_LIMIT ? HELD_LIMIT : HELD_LIMIT / 2;
    while (!stream->has_ended && settled && kept < keep_limit &&
           batch->entries.items[settled - 1].time > stream->settled_time)
        kept += batch->entries.items[--settled].size;

    for (size_t i = settled; i < count; i++) {
        struct perf_batch_entry entry = batch->entries.items[i];
        buffer_bytes(&held->bytes, batch->bytes.items + entry.start, entry.size);
        entry.start = (uint32_t)(held->bytes.count - entry.size);
        vector_push(&held->entries, entry);
    }
    batch->entries.count = settled;
    stream->carried = held->bytes.count;
}

static bool has_batch(const struct perf_stream *stream)
{
    size_t size = stream->held.bytes.count;
    // A pipe may be live, and its reader should not wait for a batch to fill.
    size_t wanted = stream->file->is_pipe_form ? 0 : stream->carried + BATCH_SIZE;
    return stream->has_ended || size >= HELD_LIMIT || (stream->has_new_round && size >= wanted);
}

struct error *perf_stream_next(struct perf_stream *stream, struct perf_batch *batch)
{
    do {
        stream->has_new_round = false;
        TRY(read_record(stream));
    } while (!has_batch(stream));
    release(stream, batch);
    return NULL;
}

void perf_batch_deinit(struct perf_batch *batch)
{
    vector_deinit(&batch->bytes);
    vector_deinit(&batch->entries);
}

void perf_stream_deinit(struct perf_stream *stream)
{
    ZSTD_freeDStream(stream->zstd);
    vector_deinit(&stream->unpacked);
    vector_deinit(&stream->damage);
    perf_batch_deinit(&stream->held);
}
