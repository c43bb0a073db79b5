// Writes events, and the table rows that they need, as a recording. docs/format.md has the format.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/event.h"
#include "model/tables.h"

struct recording_writer;

// Checks that `path` can be written; "-" is standard output. An existing file becomes PATH.old
// when the first event arrives, so a run that never starts leaves both as they were. The origin and
// sources in `tables` must be filled in by then.
MUST_USE struct error *recording_writer_open(const char *path, struct tables *tables,
                                             struct recording_writer **out);

// Makes an existing file an error, and leaves it where it is.
void recording_writer_spare_existing(struct recording_writer *writer);

// Ticks close a chunk at least twice a second.
struct sink *recording_writer_sink(struct recording_writer *writer);

// Writes what is left and the mark that the recording is complete.
MUST_USE struct error *recording_writer_finish(struct recording_writer *writer);

// Whether the path holds a regular file, which can be read back.
bool recording_writer_is_file(const struct recording_writer *writer);

uint64_t recording_writer_size(const struct recording_writer *writer);

// Without finishing first, what was written stays, and reads as incomplete.
void recording_writer_free(struct recording_writer *writer);
DEFINE_AUTO(recording_writer)
