// What some of the faults on one file cost, and which stack paid most.
#pragma once

#include "analysis/findings/finding.h"
#include "base/map.h"

// Zeroed, it is empty.
struct file_toll {
    uint64_t faults;
    uint64_t time;
    struct map time_by_stack;
    stack_id costliest;
};

static inline void file_toll_add(struct file_toll *toll, const struct event *event)
{
    toll->faults++;
    toll->time += event_cost(event);
    uint64_t time = map_get(&toll->time_by_stack, event->stack) + MAX(event_cost(event), 1);
    map_put(&toll->time_by_stack, event->stack, time);
    if (time > map_get(&toll->time_by_stack, toll->costliest))
        toll->costliest = (stack_id)event->stack;
}

static inline void file_toll_deinit(struct file_toll *toll)
{
    map_deinit(&toll->time_by_stack);
}

// Starts a finding about the file.
struct finding file_toll_finding(const struct file_toll *toll, const struct tables *tables,
                                 file_id file, const char *id, const char *noun);
