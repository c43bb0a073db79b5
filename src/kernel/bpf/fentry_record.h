// What fentry.bpf.c puts in its ring.
#pragma once

#include <linux/types.h>

struct fentry_record {
    __u64 time;
    __u64 faults;
    __u64 blocked;
    __u64 preempted;
    __s32 pid;
    __s32 tid;
    __u64 is_exit;
};
