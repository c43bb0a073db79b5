#include "views/text/report.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "views/text/table.h"

static void print_heading(const struct report *report, FILE *out)
{
    AUTO_FREE char *event = text_escape(report->event ? report->event : "[unknown]");
    fprintf(out, "# Samples: %" PRIu64 " of event '%s'\n", report->total.samples, event);
    fprintf(out, "# Event count (approx.): %" PRIu64 "\n", report->total.period);
    if (report->total.timed)
        fprintf(out, "# Time in faults: %s; percentages are of %s\n",
                units_duration(report->total.time).text,
                report->weighs_time ? "that time" : "the count");
    fputs("#\n", out);
}

static void add_columns(struct table *table, const struct report *report, bool shows_samples)
{
    table_column(table, report->shows_children ? "# Children" : "# Overhead", COLUMN_NUMBER);
    if (report->shows_children)
        table_column(table, "Self", COLUMN_NUMBER);
    if (shows_samples)
        table_column(table, "Samples", COLUMN_NUMBER);
    if (report->weighs_time)
        table_column(table, report->shows_children ? "Self Time" : "Time", COLUMN_NUMBER);
    for (size_t i = 0; i < report->order->count; i++)
        table_column(table, report->order->keys[i]->title, COLUMN_NAME);
}

static void add_row(struct table *table, const struct report *report, const struct report_row *row,
                    bool shows_samples)
{
    if (report->shows_children)
        table_cell(table, "%.2f%%", units_percent(row->children_amount, report->total_amount));
    table_cell(table, "%.2f%%", units_percent(row->self_amount, report->total_amount));
    if (shows_samples)
        table_cell(table, "%" PRIu64, row->self.samples);
    if (report->weighs_time)
        table_cell(table, "%s", row->self.timed ? units_duration(row->self.time).text : "-");
    for (size_t i = 0; i < report->order->count; i++) {
        const char *mode = row->labels[i] & LABEL_IN_KERNEL ? "[k] " : "[.] ";
        table_cell(table, "%s%s", report->order->keys[i]->shows_mode ? mode : "",
                   label_text(report->tables, row->labels[i]));
    }
}

void report_print(const struct report *report, bool shows_samples, FILE *out)
{
    print_heading(report, out);
    AUTO_DEINIT(table) struct table table = {0};
    add_columns(&table, report, shows_samples);
    vector_each (row, &report->rows)
        add_row(&table, report, row, shows_samples);
    table_print(&table, out);
}
