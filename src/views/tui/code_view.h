// A function's instructions, where the two ends of a span are marked.
#pragma once

#include "views/tui/navigator.h"

// What the view needs from binaries. The command fills it in.
struct code_reader {
    struct error *(*list)(struct code_reader *reader, const struct function_key *function,
                          struct annotation *out);
};

// Pushes the view over `from`, or says why it cannot.
void code_view_open(struct view *from, const struct function_key *function);
