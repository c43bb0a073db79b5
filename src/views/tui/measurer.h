// The few calls that the views need in order to measure spans in a target.
#pragma once

#include "views/tui/session.h"

// Either `function`, or both of `from` and `to`, as delta takes them.
struct span_order {
    const char *from;
    const char *to;
    const char *function;
    const char *binary; // NULL to search the target's files
};

enum measurer_state {
    MEASURER_READY,       // a target runs, or a recording's process still lives
    MEASURER_NEEDS_RERUN, // it has gone, but its command can be run again
    MEASURER_NO_TARGET,
};

struct found_function {
    char *name; // both are owned
    char *path; // NULL for the kernel
    uint64_t start;
};

typedef VECTOR(struct found_function) found_functions;

struct measurer {
    // Of the run that measures, which for a recording is not the session's. NULL before the first
    // span.
    const struct tables *tables;
    const struct spans *spans;

    enum measurer_state (*state)(struct measurer *measurer);

    // The target, as the words that end a command line: "-p 4711" or "-- ./server 'a b'".
    const char *(*target_words)(struct measurer *measurer);

    // Attaches or runs the command again first, if it has to.
    struct error *(*add)(struct measurer *measurer, const struct span_order *order, span_id *out);
    struct error *(*set_active)(struct measurer *measurer, span_id span, bool is_active);

    // The target's functions whose names hold `text`; or the kernel's, after "kernel:".
    struct error *(*search)(struct measurer *measurer, const char *text, found_functions *out);

    VECTOR(struct measured_span) measured; // what the views have added, for span_list.h
};
