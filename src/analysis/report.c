#include "analysis/report.h"

struct builder {
    struct report *report;
    struct tables *tables;
    struct intern_index index;
    VECTOR(label) labels[SORT_KEY_LIMIT]; // for each key, by id; 0 until it is asked for
    bool has_callers;
};

static uint64_t amount_of(const struct report *report, const struct weight *weight)
{
    return report->weighs_time ? weight->time : weight->period;
}

static struct report_row *row_of(struct builder *builder, const struct bucket *bucket,
                                 frame_id frame)
{
    const struct sort_order *order = builder->report->order;
    struct report_row key = {0};
    for (size_t i = 0; i < order->count; i++) {
        uint32_t id = order->keys[i]->id_of ? bucket->ids[i] : frame;
        label *known = vector_slot(&builder->labels[i], id);
        if (!*known)
            *known = order->keys[i]->label_of(builder->tables, id);
        key.labels[i] = *known;
    }
    uint32_t id =
        intern_push(&builder->index, &builder->report->rows, &key, order->count * sizeof(label));
    return &builder->report->rows.items[id];
}

static void add_bucket(struct builder *builder, const struct bucket *bucket, size_t number)
{
    const struct stack *stacks = builder->tables->stacks.items;
    uint64_t amount = amount_of(builder->report, &bucket->weight);
    struct report_row *leaf = row_of(builder, bucket, stacks[bucket->stack].frame);
    weight_add(&leaf->self, &bucket->weight);
    leaf->self_amount += amount;
    leaf->children_amount += amount;
    leaf->last_bucket = number;

    for (stack_id at = stacks[bucket->stack].parent; !stack_is_root(at); at = stacks[at].parent) {
        struct report_row *caller = row_of(builder, bucket, stacks[at].frame);
        if (caller->last_bucket != number)
            caller->children_amount += amount;
        caller->last_bucket = number;
        builder->has_callers = true;
    }
}

static void remove_mere_callers(struct report *report)
{
    size_t kept = 0;
    vector_each (row, &report->rows) {
        if (row->self.samples)
            report->rows.items[kept++] = *row;
    }
    report->rows.count = kept;
}

static int compare_rows(const void *left_row, const void *right_row, void *untyped)
{
    const struct report *report = untyped;
    const struct report_row *left = left_row;
    const struct report_row *right = right_row;
    int order = 0;
    if (report->shows_children)
        order = compare_descending(left->children_amount, right->children_amount);
    if (!order)
        order = compare_descending(left->self_amount, right->self_amount);
    for (size_t i = 0; !order && i < report->order->count; i++)
        order = strcmp(label_text(report->tables, left->labels[i]),
                       label_text(report->tables, right->labels[i]));
    return order;
}

struct report report_build(const struct profile *profile, source_id source,
                           const struct report_settings *settings)
{
    struct tables *tables = profile->tables;
    struct report report = {
        .tables = tables,
        .order = &profile->order,
        .event = source < tables->sources.count ? tables->sources.items[source].name : NULL,
        .total = profile_total(profile, source),
    };
    report.weighs_time = report.total.timed && !settings->weighs_count;
    report.total_amount = amount_of(&report, &report.total);

    struct builder builder = {.report = &report, .tables = tables};
    for (size_t i = 0; i < profile->buckets.count; i++) {
        if (profile->buckets.items[i].source == source)
            add_bucket(&builder, &profile->buckets.items[i], i + 1);
    }
    intern_index_deinit(&builder.index);
    for (size_t i = 0; i < SORT_KEY_LIMIT; i++)
        vector_deinit(&builder.labels[i]);

    report.shows_children = builder.has_callers && !settings->omits_children;
    if (!report.shows_children)
        remove_mere_callers(&report);
    if (report.rows.count)
        qsort_r(report.rows.items, report.rows.count, sizeof(struct report_row), compare_rows,
                &report);
    return report;
}

void report_deinit(struct report *report)
{
    vector_deinit(&report->rows);
}
