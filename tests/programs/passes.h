// The functions of `passes` that its main file must not see into.
#pragma once

#include <stddef.h>

// Leaves by one of three ways, according to `turn`.
size_t leave_early(size_t turn);

// Ends in a jump to another function, which is a different one for odd and even turns.
size_t call_tail(size_t turn);

void call_other_namesake(void);
