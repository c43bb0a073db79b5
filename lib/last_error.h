// The line that pfprof_last_error() gives.
#pragma once

#include "base/macros.h"

// Sets the calling thread's line, and returns -code.
PRINTF_LIKE(2, 3) __attribute__((cold)) int last_error_set(int code, const char *format, ...);
