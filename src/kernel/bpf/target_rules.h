// What kernel/bpf_target.c tells target.bpf.h, before the program is loaded.
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define TARGET_MAX_CPUS 8192

enum target_match {
    MATCH_THREADS,   // whose ids are in target_seeds
    MATCH_PROCESSES, // likewise
    MATCH_CGROUP,
    MATCH_ALL,
};

struct target_rules {
    enum target_match match;
    __u32 pid_namespace; // its inode
    __s32 ignored_pid;   // or -1
    bool waits_for_exec;
    bool follows_children;
    bool has_all_cpus;
    __u64 cpus[TARGET_MAX_CPUS / 64];
};
