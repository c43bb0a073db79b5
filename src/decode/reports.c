#include "decode/reports.h"

#include "base/bpf_report.h"

static struct report header_of(const struct sample *sample)
{
    struct cursor in = cursor_over(sample->raw.data, sample->raw.size);
    struct report report = {.tag = cursor_u32(&in)};
    report.has_stack = cursor_u32(&in);
    return report;
}

bool reports_has_stack(const struct sample *sample)
{
    return header_of(sample).has_stack;
}

struct error *reports_take(struct decoder *decoder, struct task *task, source_id source,
                           const struct sample *sample)
{
    switch (header_of(sample).tag) {
    default:
        return NULL;
    }
}
