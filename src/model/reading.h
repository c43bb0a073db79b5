// What a counter has counted, and for how long.
#pragma once

#include <stdint.h>

// Laid out as the kernel's read() gives it.
struct reading {
    uint64_t value;
    uint64_t enabled; // the time for which it was wanted
    uint64_t running; // the part of that for which it had a place on the PMU
};

static inline void reading_add(struct reading *sum, const struct reading *more)
{
    sum->value += more->value;
    sum->enabled += more->enabled;
    sum->running += more->running;
}

static inline struct reading reading_since(const struct reading *now, const struct reading *then)
{
    return (struct reading){now->value - then->value, now->enabled - then->enabled,
                            now->running - then->running};
}
