#include "capture/plan.h"

#include "base/memory.h"
#include "binary/unwind.h"

static const uint32_t DEFAULT_STACK_BYTES = 16 * KIB;

// On some kernels, 6.12 among them, all listeners to a software event report the id of whichever
// fired first, and that may be another profiler's. So each of the three events also carries one
// word, after the address, that tells them apart: a field whose value is fixed for such events.
static const struct fault_event {
    enum channel_role role;
    uint64_t config;
    uint64_t tag_field;
} fault_events[] = {
    {CHANNEL_FAULT_ENTRY, PERF_COUNT_SW_PAGE_FAULTS, PERF_SAMPLE_WEIGHT},       // always 0
    {CHANNEL_MINOR_FAULT, PERF_COUNT_SW_PAGE_FAULTS_MIN, PERF_SAMPLE_PERIOD},   // always 1
    {CHANNEL_MAJOR_FAULT, PERF_COUNT_SW_PAGE_FAULTS_MAJ, PERF_SAMPLE_DATA_SRC}, // always more
};

static struct perf_event_attr fault_attributes(uint64_t config, const struct features *features)
{
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof(struct perf_event_attr),
                                    .config = config,
                                    .sample_period = 1,
                                    .sample_type = PLAN_SAMPLE_PREFIX | PERF_SAMPLE_ADDR,
                                    .read_format = features->has_lost_counts ? PERF_FORMAT_LOST : 0,
                                    .exclude_kernel = !features->sees_kernel,
                                    .exclude_hv = 1,
                                    .sample_id_all = 1,
                                    .use_clockid = 1,
                                    .clockid = CLOCK_MONOTONIC};
}

static void ask_for_stacks(struct perf_event_attr *attributes, enum call_graph mode, uint32_t bytes)
{
    if (mode == CALL_GRAPH_FP || !attributes->exclude_kernel) {
        attributes->sample_type |= PERF_SAMPLE_CALLCHAIN;
        attributes->exclude_callchain_kernel = attributes->exclude_kernel;
        attributes->exclude_callchain_user = mode != CALL_GRAPH_FP;
    }
    if (mode == CALL_GRAPH_DWARF) {
        attributes->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attributes->sample_regs_user = unwind_register_mask(ARCH_HOST);
        attributes->sample_stack_user = bytes ? bytes : DEFAULT_STACK_BYTES;
    }
}

static void ask_for_context(struct perf_event_attr *attributes)
{
    attributes->mmap = attributes->mmap2 = attributes->mmap_data = 1;
    attributes->comm = attributes->comm_exec = attributes->task = 1;
    attributes->context_switch = 1;
}

static source_id add_source(struct tables *tables, const char *name, bool is_faults,
                            const struct perf_event_attr *attributes)
{
    struct bytes copy = {memory_copy(attributes, sizeof(*attributes)), sizeof(*attributes)};
    vector_push(&tables->sources, (struct source){memory_string(name), is_faults, copy});
    return (source_id)tables->sources.count - 1;
}

void plan_init(struct plan *plan, const struct capture_settings *settings,
               const struct features *features, struct tables *tables)
{
    const struct stack_settings *stacks = &settings->stacks;
    *plan = (struct plan){.call_graph = stacks->is_chosen ? stacks->mode : CALL_GRAPH_DWARF};
    struct perf_event_attr entry = fault_attributes(PERF_COUNT_SW_PAGE_FAULTS, features);
    source_id source = add_source(tables, "page-faults", true, &entry);

    // The event that is opened first fires last. So the stacks come first: their copy is then
    // made after the completion has been timed, and does not count as part of the fault.
    for (size_t i = 1; plan->call_graph != CALL_GRAPH_NONE && i < ARRAY_LENGTH(fault_events); i++) {
        struct channel channel = {fault_attributes(fault_events[i].config, features),
                                  fault_events[i].role, source};
        ask_for_stacks(&channel.attributes, plan->call_graph, stacks->bytes);
        vector_push(&plan->events, (struct planned_event){channel, LANE_STACKS});
    }
    // Completions before entries, which are enabled in this order and disabled in the reverse: an
    // entry must never seem to have failed because nothing was listening for its end.
    for (size_t i = ARRAY_LENGTH(fault_events); i-- > 0;) {
        struct channel channel = {fault_attributes(fault_events[i].config, features),
                                  fault_events[i].role, source};
        channel.attributes.sample_type |= fault_events[i].tag_field;
        channel.attributes.sample_type |= features->has_page_sizes ? PERF_SAMPLE_DATA_PAGE_SIZE : 0;
        if (channel.role == CHANNEL_MAJOR_FAULT)
            ask_for_context(&channel.attributes);
        vector_push(&plan->events, (struct planned_event){channel, LANE_MAIN});
    }
    if (plan->events.items[0].lane == LANE_STACKS)
        plan->stack_layout = &plan->events.items[0].channel.attributes;
}

void plan_deinit(struct plan *plan)
{
    vector_deinit(&plan->events);
}

const struct channel *plan_recognize(const struct plan *plan, struct bytes record)
{
    struct cursor in = cursor_over(record.data, record.size);
    cursor_seek(&in, 6 * sizeof(uint64_t)); // the header, the prefix and the address
    uint64_t tag = cursor_u64(&in);
    enum channel_role role = fault_events[MIN(tag, ARRAY_LENGTH(fault_events) - 1)].role;
    vector_each (event, &plan->events) {
        if (event->lane == LANE_MAIN && event->channel.role == role)
            return &event->channel;
    }
    return NULL;
}

uint64_t plan_records_stood_for(struct bytes record)
{
    struct cursor in = cursor_over(record.data, record.size);
    if (cursor_u32(&in) != PERF_RECORD_LOST)
        return 1;
    cursor_seek(&in, 2 * sizeof(uint64_t));
    return cursor_u64(&in);
}
