// libpfprof: a thread reads its own performance counters, with no system call, and with a first
// read that is as good as its thousandth. Calls return 0 or -errno unless they say otherwise.
#ifndef PFPROF_H
#define PFPROF_H

#include <stddef.h>
#include <stdint.h>

#include "pfprof_regions.h"

#ifdef __cplusplus
extern "C" {
#endif

#define PFPROF_COUNTERS_MAX 32 // in one set

// A set of counters. It counts the thread that opened it, and only that thread can read it.
struct pfprof_counters;

enum pfprof_method {
    PFPROF_METHOD_SYSCALL,  // read()
    PFPROF_METHOD_RING,     // a load from the event's ring: faults, context switches, migrations
    PFPROF_METHOD_REGISTER, // rdpmc on x86-64, mrs on aarch64
};

// Starts counting `events`, which are perf's generic names, as in "cycles,page-faults". They count
// in user mode, unless a suffix such as ":uk" says otherwise. On failure `*out` is NULL.
int pfprof_counters_open(const char *events, struct pfprof_counters **out);

// Stores each event's count since it was opened, in the order named. A count never goes down.
//   -EPERM    another thread opened the set
//   -ESTALE   the set was opened before a fork, and this is the child
//   -ENODATA  an event is still waiting for its first turn on the PMU
int pfprof_counters_read(struct pfprof_counters *counters, uint64_t *values);

// Any thread may close a set, and so may a forked child. NULL is allowed.
void pfprof_counters_close(struct pfprof_counters *counters);

// How many values a read stores.
size_t pfprof_counters_count(const struct pfprof_counters *counters);

// The pfprof_method by which the event at `index` would be read now, or -errno. A hardware event
// needs a system call for as long as other events keep it off the PMU.
int pfprof_counters_method(const struct pfprof_counters *counters, size_t index);

// "read()", "ring", "rdpmc" or "mrs", and "unknown" for what is not a method.
const char *pfprof_method_name(int method);

// One line on why this thread's last failed call failed, and what to do. Empty if none has.
const char *pfprof_last_error(void);

// The dynamic linker may bind a call only when it is first made, which takes microseconds and can
// fault. The library cannot do that for its caller, so opening makes one read from this side.
static inline int pfprof_counters_open_bound(const char *events, struct pfprof_counters **out)
{
    uint64_t values[PFPROF_COUNTERS_MAX];
    int status = pfprof_counters_open(events, out);
    if (status == 0)
        pfprof_counters_read(*out, values);
    return status;
}
#define pfprof_counters_open(events, out) pfprof_counters_open_bound(events, out)

#ifdef __cplusplus
}
#endif

#include "pfprof_regions.h"

#endif
