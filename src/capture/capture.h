// A live run: opens events on a target, and sends what happens to a sink.
#pragma once

#include "capture/settings.h"
#include "model/event.h"
#include "model/tables.h"

struct capture;

// Starts watching, and starts `command`, which ends with NULL and may be empty. Fills in the
// origin and sources of `tables`. The settings must outlast the capture.
MUST_USE struct error *capture_start(const struct capture_settings *settings, char **command,
                                     struct tables *tables, struct sink *sink,
                                     struct capture **out);

// Waits a few milliseconds at most, and sends the events that have come.
MUST_USE struct error *capture_step(struct capture *capture);

// Whether the target has exited, or a signal or the timeout has ended the run.
bool capture_is_done(struct capture *capture);

// Stops watching, sends the remaining events, the totals and the last tick, and names the frames.
MUST_USE struct error *capture_stop(struct capture *capture);

// Ends the command if it still runs, frees the capture, and returns the command's exit status.
int capture_close(struct capture *capture);
