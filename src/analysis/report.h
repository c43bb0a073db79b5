// One source of a profile as ranked rows.
#pragma once

#include "analysis/profile.h"

struct report_settings {
    bool omits_children; // callers get no rows of their own, and rows are ranked by self
    bool weighs_count;   // even where there are times
};

struct report_row {
    label labels[SORT_KEY_LIMIT];
    struct weight self;
    uint64_t self_amount;     // these two are in the report's measure
    uint64_t children_amount; // self, and all that it called
    size_t last_bucket;       // plus one; so that recursion counts once
};

struct report {
    const struct tables *tables;
    const struct sort_order *order;
    const char *event;
    struct weight total;
    uint64_t total_amount;
    bool weighs_time; // and not the period
    bool shows_children;
    VECTOR(struct report_row) rows;
};

// The frames must have been named, and the profile must outlast the report.
struct report report_build(const struct profile *profile, source_id source,
                           const struct report_settings *settings);
void report_deinit(struct report *report);
