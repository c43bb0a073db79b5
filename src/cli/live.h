// What the commands that watch a running program have in common.
#pragma once

#include <stdio.h>

#include "capture/settings.h"
#include "cli/command.h"
#include "model/event.h"
#include "model/tables.h"

extern const struct option_group target_options; // into a struct target_settings
option_parser option_call_graph;                 // struct stack_settings
option_parser option_ring_size;                  // size_t: bytes, rounded up to a power of two

// Whether the user named anything to watch. The operands are the command.
bool live_has_target(const struct target_settings *target, const struct invocation *invocation);

// Where our own text goes: standard error when a command has standard output.
FILE *live_stream(const struct invocation *invocation);

// Sends the target's events to `sink` until the run ends, and sets the invocation's status. The
// origin and sources of `tables` are filled in before the first event, and its frames are named
// by the time this returns.
MUST_USE struct error *live_capture(const struct capture_settings *settings,
                                    struct invocation *invocation, struct tables *tables,
                                    struct sink *sink);

// The same, into a recording at `path`, or at pfprof.data if that is NULL. `*written` gets the
// path to read it back from. Where there is none, as with a pipe, it gets NULL, and `if_unreadable`
// (which may be NULL) is sent the events as they come.
MUST_USE struct error *live_record(const struct capture_settings *settings,
                                   struct invocation *invocation, const char *path,
                                   struct tables *tables, struct sink *if_unreadable,
                                   const char **written);
