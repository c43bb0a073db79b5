// The ways to group a profile. Each key turns an event, or each frame of its stack, into a label.
#pragma once

#include "model/event.h"
#include "model/tables.h"

#define SORT_KEY_LIMIT 8

// A name, and for code whether it is the kernel's. Equal labels share a row.
typedef uint32_t label;

#define LABEL_IN_KERNEL (UINT32_C(1) << 31)

static inline const char *label_text(const struct tables *tables, label value)
{
    return tables_string(tables, value & ~LABEL_IN_KERNEL);
}

struct sort_key {
    const char *name;
    const char *title;
    bool shows_mode; // perf's [k] or [.] goes before its labels

    // A small number that is quick to get, and stands for a label. NULL for a key of frames.
    uint32_t (*id_of)(const struct tables *tables, const struct event *event);

    // From that number, or from a frame_id. It is called once for each, with the frames named.
    label (*label_of)(struct tables *tables, uint32_t id);
};

struct sort_order {
    const struct sort_key *keys[SORT_KEY_LIMIT];
    size_t count;
};

// Appends the keys of a list such as "comm,sym" that it lacks. The start of a name will do.
MUST_USE struct error *sort_order_parse(struct sort_order *order, const char *text);

bool sort_order_has_frames(const struct sort_order *order);
