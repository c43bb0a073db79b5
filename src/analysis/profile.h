// The fold behind a report. An event costs one lookup, which adds it to the bucket of all those
// with the same stack and ids. Stacks are walked and names looked at later, once for each bucket.
#pragma once

#include "analysis/filter.h"
#include "analysis/ledger.h"
#include "analysis/sort_keys.h"
#include "analysis/weight.h"

// The fields before the weight are the key, less the ids that the order does not use.
struct bucket {
    source_id source;
    stack_id stack;
    uint32_t ids[SORT_KEY_LIMIT]; // 0 for keys of frames
    struct weight weight;
};

struct profile {
    struct sink sink; // ids must last for as long as the profile does
    struct tables *tables;
    struct sort_order order;
    struct ledger ledger;
    struct filter filter;
    struct sink matched;

    bool needs_stacks;
    struct weights_by_id sources;
    VECTOR(struct bucket) buckets;
    struct intern_index bucket_index;
};

// `tables` and `filter` must outlast the profile.
void profile_init(struct profile *profile, struct tables *tables, const struct sort_order *order,
                  const struct filter_settings *filter);
void profile_deinit(struct profile *profile);

// What the source's events that passed the filter add up to.
struct weight profile_total(const struct profile *profile, source_id source);
