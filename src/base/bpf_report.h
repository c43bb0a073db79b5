// What BPF programs send to the decoder. Each payload starts with a struct report.
#pragma once

#include <linux/types.h>

enum report_tag {
    REPORT_POPULATE,    // a struct populate_report
    REPORT_RELEASE,     // a struct release_report
    REPORT_FORK,        // a struct report: the thread is about to fork
    REPORT_FORK_FAILED, // likewise
    REPORT_FAULT,       // a struct fault_note
};

struct report {
    __u32 tag;
    __u32 has_stack; // one was sent just before
};

// Faults that one system call made, and that raised no perf event.
struct populate_report {
    struct report report;
    __u64 minors;
    __u64 majors;
    __u64 duration; // of the call, as are the next two
    __u64 blocked;
    __u64 preempted;
    __u64 address;        // 0 if not known
    __u64 waits_for_more; // than memory, as read() does
};

enum release_call {
    CALL_MUNMAP,
    CALL_BRK,
    CALL_MADVISE,
    CALL_MREMAP,
};

struct release_report {
    struct report report;
    __u64 address;
    __u64 size;
    __u32 call;       // a release_call
    __u32 unreported; // releases by this thread since its last report
};
