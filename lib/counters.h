// What a set of counters is made of. counters.c opens one, and counters_read.c reads it.
#pragma once

#include "counters_page.h"
#include "pfprof.h"

#undef pfprof_counters_open // the header's wrapper is for callers

struct counter {
    control_page *page; // NULL for PFPROF_METHOD_SYSCALL
    enum pfprof_method method;
    int fd;
};

// This is on a page that a forked child finds zeroed. That tells the child, at no cost to a read,
// that it has none of the kernel's pages. It also spares the parent a copy-on-write fault here.
struct ownership {
    uint64_t thread;
    uint64_t highest[PFPROF_COUNTERS_MAX]; // of each estimate so far
};

struct pfprof_counters {
    struct ownership *owner;
    size_t page_size;
    size_t count;
    struct counter each[PFPROF_COUNTERS_MAX];
};

// Gives a newly opened set to the calling thread, and touches all that a read of it can touch.
int counters_claim(struct pfprof_counters *counters);
