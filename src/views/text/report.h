#pragma once

#include <stdio.h>

#include "analysis/report.h"

// A flat table. As in perf's, every line but the rows is blank or starts with '#'.
void report_print(const struct report *report, bool shows_samples, FILE *out);
