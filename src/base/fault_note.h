// What the kernel can tell of one fault beyond perf's records. kernel/bpf/faults.bpf.c writes it.
#pragma once

#include "base/bpf_report.h"

// Each is a kernel function that the fault went through.
enum fault_sign {
    SIGN_SWAP = 1 << 0,
    SIGN_USERFAULT = 1 << 1,
    SIGN_NUMA = 1 << 2,
    SIGN_PROTECTED = 1 << 3, // a write to a page that was mapped read-only
    SIGN_ZERO_PAGE = 1 << 4, // and that page was the shared one of zeros
    SIGN_NEW_PAGE = 1 << 5,  // a private page was made
    SIGN_FILE_COPY = 1 << 6, // and it was for a mapping of a file
    SIGN_DIRTIED = 1 << 7,   // a shared page was made writable
};

// As enum wait_cause.
enum noted_wait {
    NOTED_NOTHING,
    NOTED_DISK,
    NOTED_MMAP_LOCK,
    NOTED_RECLAIM,
    NOTED_COMPACTION,
    NOTED_WAIT_COUNT,
};

// It comes just before the fault's completion, and only if there is something to say.
struct fault_note {
    struct report report;
    __u64 address;
    __u64 start;
    __u64 duration;
    __u64 blocked;
    __u64 preempted;
    __u16 signs;
    __u8 wait;
    __u8 was_present; // a page was mapped there at entry
    __u32 unused;
};
