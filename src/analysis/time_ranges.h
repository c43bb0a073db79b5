// perf's --time: stretches of a recording, by its clock or as shares of its length.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vector.h"

struct time_range {
    uint64_t first;
    uint64_t last;
    bool is_share; // the two are billionths of the length, until they are resolved
};

// An empty list holds every time.
struct time_ranges {
    struct time_range *items;
    size_t count;
    size_t capacity;
};

// From seconds, as in "12.5,13 20,", or from shares, as in "10%/2,50%-75%".
MUST_USE struct error *time_ranges_parse(struct time_ranges *ranges, const char *text);

// Turns shares into times, given those of the first and last samples.
void time_ranges_resolve(struct time_ranges *ranges, uint64_t first, uint64_t last);

bool time_ranges_hold(const struct time_ranges *ranges, uint64_t time);
