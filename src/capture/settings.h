// What a live run is asked to do. Zeroed settings are the defaults.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "kernel/target.h"
#include "model/origin.h"

struct stack_settings {
    bool is_chosen; // otherwise DWARF
    enum call_graph mode;
    uint32_t bytes; // of stack to copy for DWARF; 0 for the default
};

struct capture_settings {
    struct target_settings target;
    struct stack_settings stacks;
    bool keeps_ids; // one segment however large, for a sink that cannot let go of ids
};
