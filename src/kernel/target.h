// Which tasks and CPUs a run watches.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/ids.h"

struct target_settings {
    struct id_list pids;
    struct id_list tids;
    struct id_list cpus;
    const char *cgroup;
    bool is_system_wide;
    uint64_t timeout; // 0 for none
};
