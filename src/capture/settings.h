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
    size_t ring_size; // of each CPU, in bytes; 0 to fit the locked-memory limit
    bool
        takes_standard_output; // for the recording, so the command gets standard error in its place
    bool keeps_ids;            // one segment however large, for a sink that cannot let go of ids
};
