// Turns reports of system calls into populated faults and releases.
#pragma once

#include "decode/decoder.h"
#include "model/tasks.h"

MUST_USE struct error *calls_populate(struct decoder *decoder, struct task *task, source_id source,
                                      const struct sample *sample);
MUST_USE struct error *calls_release(struct decoder *decoder, struct task *task, source_id source,
                                     const struct sample *sample);

// A fork is reported as it begins, and becomes a release once it has made a process.
void calls_begin_fork(struct decoder *decoder, struct task *task, source_id source,
                      const struct sample *sample);
void calls_abandon_fork(struct task *task);
MUST_USE struct error *calls_complete_fork(struct decoder *decoder, struct task *parent);
