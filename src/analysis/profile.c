#include "analysis/profile.h"

static struct error *take_matched(struct sink *sink, const struct event *event)
{
    struct profile *profile = CONTAINER_OF(sink, struct profile, matched);
    if (event->type != EVENT_FAULT && event->type != EVENT_SAMPLE)
        return NULL;
    const struct sort_order *order = &profile->order;
    struct bucket key = {
        .source = (source_id)event->source,
        .stack = profile->needs_stacks ? (stack_id)event->stack : STACK_LEAF_ONLY,
    };
    for (size_t i = 0; i < order->count; i++) {
        if (order->keys[i]->id_of)
            key.ids[i] = order->keys[i]->id_of(profile->tables, event);
    }
    size_t key_size = offsetof(struct bucket, ids) + order->count * sizeof(key.ids[0]);
    uint32_t id = intern_push(&profile->bucket_index, &profile->buckets, &key, key_size);

    struct weight weight = weight_of(event);
    weight_add(&profile->buckets.items[id].weight, &weight);
    weight_add(vector_slot(&profile->sources, event->source), &weight);
    return NULL;
}

static struct error *take(struct sink *sink, const struct event *event)
{
    struct profile *profile = CONTAINER_OF(sink, struct profile, sink);
    ledger_note(&profile->ledger, event);
    return sink_take(&profile->filter.sink, event);
}

void profile_init(struct profile *profile, struct tables *tables, const struct sort_order *order,
                  const struct filter_settings *filter)
{
    *profile = (struct profile){
        .sink = {take},
        .matched = {take_matched},
        .tables = tables,
        .order = *order,
        .needs_stacks = sort_order_has_frames(order),
    };
    filter_init(&profile->filter, filter, tables, &profile->matched);
}

void profile_deinit(struct profile *profile)
{
    filter_deinit(&profile->filter);
    vector_deinit(&profile->sources);
    vector_deinit(&profile->buckets);
    intern_index_deinit(&profile->bucket_index);
}

struct weight profile_total(const struct profile *profile, source_id source)
{
    return source < profile->sources.count ? profile->sources.items[source] : (struct weight){0};
}
