// The sentences of a summary. They are plain text, and fit in SUMMARY_WIDTH columns.
#pragma once

#include <stdio.h>

#include "analysis/summary.h"

#define SUMMARY_WIDTH 100

// The totals, where most of the time went, and whatever the figures leave out.
void verdict_print(const struct summary *summary, FILE *out);

// The command that shows more. `path` is the recording's.
void verdict_print_next(const struct summary *summary, const char *path, FILE *out);
