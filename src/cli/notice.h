// What pfprof says on standard error while it goes on working.
#pragma once

#include "base/macros.h"

// One line, escaped for a terminal.
void notice_print(const char *format, ...) PRINTF_LIKE(1, 2);

// The same, as the callback that lower layers take.
void notice_relay(void *context, const char *line);
