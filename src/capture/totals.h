// Sends the kernel's own counts for a live run's target: at its end, at marks, and as it goes.
#pragma once

#include "decode/decoder.h"
#include "kernel/child.h"
#include "kernel/target.h"
#include "model/event.h"
#include "model/tables.h"

// A process of the target, with the children that it has reaped, or else one of its threads.
struct counted_task {
    int id;
    int parent;            // or 0, if it was there before the run
    bool has_exited;       // as far as the stream has come
    bool is_gone;          // by the time of the pending reading
    struct totals pending; // from that reading
    struct totals settled; // from the last one that the stream has passed
};

// The counts that one process brought along.
struct counted_mark {
    int pid;
    uint64_t start;
    uint64_t end;
    struct totals totals;
};

// Set the first six fields, and zero the rest.
struct totals_sender {
    const struct target *target;
    struct child *child;
    const struct tables *tables;
    struct sink *sink;
    bool is_traced;     // which spoils a command's totals. It may be set at any time.
    bool wants_interim; // and not only the final totals

    const struct decoder *decoder;
    bool has_baseline;
    struct totals baseline;
    VECTOR(struct counted_task) tasks; // parents come before their children
    struct event pending;              // a reading that waits for the stream to reach its time
    bool is_pending_whole;             // no process came or went while it was taken
    struct totals pending_reaped;      // by us, as for a task
    struct totals settled_reaped;
    VECTOR(struct counted_mark) marks; // that wait for the counts of other processes
    uint64_t next_reading;
};

// Call it once the events are enabled, or the command has run exec.
void totals_begin(struct totals_sender *sender, const struct decoder *decoder);

// Takes a reading if one is due. They get at most a hundredth of our time.
void totals_step(struct totals_sender *sender);

// Passes on a decoded event, with any totals that belong before or after it.
MUST_USE struct error *totals_pass(struct totals_sender *sender, const struct event *event);

// The final totals, to be read before the events are disabled. False if there are none.
bool totals_read_final(struct totals_sender *sender, struct event *out);

void totals_deinit(struct totals_sender *sender);
