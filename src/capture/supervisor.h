// The life of a run: the command that it starts, and the signals and timeout that end it.
#pragma once

#include "kernel/child.h"

struct supervisor {
    struct inheritance inheritance;
    int signal_fd;
    struct child child;
    uint64_t deadline;     // 0 for none
    int stop_signal;       // that asked us to stop, or 0
    bool is_from_terminal; // so the command has had it too
};

// Takes over the signals that end a run, and starts `command`, if any, without releasing it. Call
// it before starting threads. It needs supervisor_deinit() even if this fails.
MUST_USE struct error *supervisor_init(struct supervisor *supervisor, char **command,
                                       bool takes_standard_output, bool unblocks_signals,
                                       int output);
void supervisor_deinit(struct supervisor *supervisor);

// Waits until `fd`, which may be -1, is readable, a signal comes, or the time is up.
void supervisor_wait(struct supervisor *supervisor, int fd, int milliseconds);

// Whether the command has exited, or we were told to stop, or the deadline has passed.
bool supervisor_is_done(const struct supervisor *supervisor);

// Ends the command if it still runs, and returns its exit status; 0 if there is none.
int supervisor_finish(struct supervisor *supervisor);
