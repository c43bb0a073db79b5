// An output that takes the place of the file at its path only once all of it is written.
#pragma once

#include "cli/output.h"

// Zeroed, it goes nowhere.
struct replacement {
    struct output output;
    char *target; // both NULL for a pipe or a device, which is written directly
    char *draft;
};

// With no path, or "-", it is standard output.
MUST_USE struct error *replacement_open(struct replacement *file, const char *path);
MUST_USE struct error *replacement_commit(struct replacement *file);

// Unless it was committed, the path is left as it was.
void replacement_deinit(struct replacement *file);
