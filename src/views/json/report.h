#pragma once

#include <stdio.h>

#include "analysis/report.h"

// The first report is the document, and any more are its "other_events".
void report_print_json(const struct report *reports, size_t count, FILE *out);
