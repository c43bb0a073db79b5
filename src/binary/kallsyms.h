#pragma once

#include "binary/symbols.h"

// Reads a file in the form of /proc/kallsyms. Adds nothing if it cannot be read, or if the kernel
// hides its addresses from us.
void kallsyms_load(const char *path, struct symbols *out);
