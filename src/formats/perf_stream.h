// Gives the records of a perf.data file in batches, decompressed and in order of time.
#pragma once

#include <zstd.h>

#include "formats/perf_file.h"

struct perf_batch_entry {
    uint64_t time;        // 0 if it has none
    uint64_t file_offset; // of the record, or of the compressed one in which it ended
    uint32_t start;       // in the batch's bytes
    uint16_t size;
    uint16_t event; // an index
};

// Zeroed, it is empty.
struct perf_batch {
    struct buffer bytes;
    VECTOR(struct perf_batch_entry) entries;
};

// Needs only `file` set. It changes nothing there but the input, so that it can have a thread.
struct perf_stream {
    struct perf_file *file;
    bool has_ended;
    bool has_aux_trace;
    uint64_t lost; // records that the kernel has reported, and perf's totals have not repeated
    VECTOR(struct perf_damage {
        const char *what;
        uint64_t offset;
    })
    damage; // the first few

    ZSTD_DStream *zstd;
    struct buffer unpacked; // the start of a record that the next compressed one continues

    struct perf_batch held;
    size_t carried;        // how many of its bytes the last batch left behind
    uint64_t latest_time;  // of all records so far
    uint64_t round_time;   // the same when the last round ended
    uint64_t settled_time; // no record still to come is older
    bool has_new_round;
};

// Replaces what `batch` holds. The last one sets `has_ended`.
MUST_USE struct error *perf_stream_next(struct perf_stream *stream, struct perf_batch *batch);

void perf_stream_deinit(struct perf_stream *stream);
void perf_batch_deinit(struct perf_batch *batch);
