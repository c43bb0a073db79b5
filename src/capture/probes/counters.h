// The counters that are read at each hit of a probe.
#pragma once

#include "kernel/events.h"
#include "kernel/target.h"

// Page faults, and then the `wanted` lists of events. With none, cycles and instructions where the
// PMU has them. Each is fitted to the user's rights.
MUST_USE struct error *counters_choose(const char *const *wanted, size_t count,
                                       const struct target *target, struct event_list *out);
