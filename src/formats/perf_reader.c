// While one batch of records is decoded, a second thread reads, unpacks and sorts the next.
#include <pthread.h>
#include <sys/utsname.h>

#include "base/memory.h"
#include "formats/input_format.h"
#include "formats/perf_stream.h"

#define CACHE_LINE 64
#define PREFETCH_LIMIT (4 * KIB)

struct perf_reader {
    struct perf_file file;
    struct decoder_settings settings;
    uint64_t now;

    // These belong to the second thread while it runs.
    struct perf_stream stream;
    struct perf_batch next;
    struct error *error;
};

static struct error *reader_open(struct input_file *input, struct tables *tables, void **out)
{
    struct perf_reader *reader = NEW(struct perf_reader);
    *out = reader;
    reader->file = (struct perf_file){.input = input, .tables = tables};
    reader->stream.file = &reader->file;
    TRY(perf_header_read(&reader->file));
    reader->settings = perf_events_describe(&reader->file.events, tables);

    // Where the file does not say, it is most likely from a machine like this one.
    struct origin *origin = &tables->origin;
    struct utsname here;
    if (!origin->machine && uname(&here) == 0)
        origin->machine = memory_string(here.machine);
    if (!origin->page_size)
        origin->page_size = (uint64_t)getpagesize();
    return NULL;
}

static void advance(struct perf_reader *reader, uint64_t time)
{
    struct origin *origin = &reader->file.tables->origin;
    if (time && !reader->now) {
        origin->start_time = time;
        if (reader->file.unix_time_offset)
            origin->start_unix_time = time + reader->file.unix_time_offset;
    }
    reader->now = MAX(reader->now, time);
}

static struct error *decode_record(struct perf_reader *reader, const struct perf_batch_entry *entry,
                                   struct bytes record)
{
    struct perf_file *file = &reader->file;
    const struct channel *channel = &file->events.all.items[entry->event].channel;
    struct cursor in = cursor_over(record.data, record.size);
    uint32_t type = perf_record_header(&in).type;
    struct sample sample;
    bool is_sound = true;

    if (type == PERF_RECORD_SAMPLE) {
        sample_parse(&channel->attributes, record, &sample);
        advance(reader, sample.time);
        if (sample.in_kernel)
            replay_need_kernel(&file->replay);
        return decoder_sample(file->replay.decoder, channel, &sample);
    }
    if (type == USER_RECORD_BUILD_ID) {
        is_sound = perf_feature_take(file, FEATURE_BUILD_ID, cursor_over(record.data, record.size));
    } else {
        sample_parse_trailer(&channel->attributes, record, &sample);
        sample.time = entry->time;
        advance(reader, sample.time);
        TRY(decoder_record(file->replay.decoder, record, &sample, &is_sound));
    }
    if (!is_sound)
        perf_file_damaged(file, "has a damaged record", entry->file_offset);
    return NULL;
}

static struct bytes record_of(const struct perf_batch *batch, const struct perf_batch_entry *entry)
{
    return (struct bytes){batch->bytes.items + entry->start, entry->size};
}

// Another CPU wrote the batch, and an unwinder would wait for each line of a stack in turn.
static void prefetch(struct bytes record)
{
    for (size_t at = 0; at < MIN(record.size, PREFETCH_LIMIT); at += CACHE_LINE)
        __builtin_prefetch(record.data + at);
}

static struct error *decode_batch(struct perf_reader *reader, const struct perf_batch *batch)
{
    vector_each (entry, &batch->entries) {
        if (entry != vector_last(&batch->entries))
            prefetch(record_of(batch, entry + 1));
        TRY(decode_record(reader, entry, record_of(batch, entry)));
    }
    return reader->now ? decoder_tick(reader->file.replay.decoder, reader->now) : NULL;
}

static void *fetch(void *context)
{
    struct perf_reader *reader = context;
    reader->error = perf_stream_next(&reader->stream, &reader->next);
    return NULL;
}

// A pipe gets no second thread, which could wait on it for ever after the sink has failed.
static struct error *decode_and_fetch(struct perf_reader *reader, const struct perf_batch *batch)
{
    pthread_t thread;
    if (lseek(reader->file.input->fd, 0, SEEK_CUR) < 0 ||
        pthread_create(&thread, NULL, fetch, reader) != 0) {
        TRY(decode_batch(reader, batch));
        return perf_stream_next(&reader->stream, &reader->next);
    }
    struct error *error = decode_batch(reader, batch);
    pthread_join(thread, NULL);
    return error_first(error, TAKE(reader->error));
}

static struct error *reader_read(void *context, struct sink *sink)
{
    struct perf_reader *reader = context;
    struct perf_file *file = &reader->file;
    replay_start(&file->replay, reader->settings, file->tables, sink);

    AUTO_DEINIT(perf_batch) struct perf_batch batch = {0};
    while (!reader->stream.has_ended) {
        TRY(decode_and_fetch(reader, &batch));
        struct perf_batch spent = batch;
        batch = reader->next;
        reader->next = spent;
    }
    TRY(decode_batch(reader, &batch));

    vector_each (damage, &reader->stream.damage)
        perf_file_damaged(file, damage->what, damage->offset);
    if (reader->stream.has_aux_trace)
        vector_push(&file->tables->origin.warnings,
                    memory_format("%s holds an AUX trace, such as Intel PT, which is not decoded; "
                                  "'perf inject --itrace' turns it into samples",
                                  file->input->name));
    return decoder_finish(file->replay.decoder, reader->now);
}

static void reader_free(void *context)
{
    struct perf_reader *reader = context;
    perf_batch_deinit(&reader->next);
    perf_stream_deinit(&reader->stream);
    replay_deinit(&reader->file.replay);
    perf_events_deinit(&reader->file.events);
    free(reader);
}

const struct input_format perf_data_format = {PERF_MAGIC, reader_open, reader_read, reader_free};
