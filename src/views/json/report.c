#include "views/json/report.h"

#include "base/units.h"
#include "views/json/json.h"

static void write_weight(struct json *json, const struct report *report,
                         const struct weight *weight)
{
    json_number(json, "samples", weight->samples);
    json_number(json, "period", weight->period);
    json_measure(json, "time_ns", weight->time, report->total.timed);
}

static void write_members(struct json *json, const struct report *report)
{
    json_string(json, "event", report->event);
    write_weight(json, report, &report->total);
    json_string(json, "weight", report->weighs_time ? "time" : "count");
    json_open_array(json, "rows");
    vector_each (row, &report->rows) {
        json_open_object(json, NULL);
        for (size_t i = 0; i < report->order->count; i++)
            json_string(json, report->order->keys[i]->name,
                        label_text(report->tables, row->labels[i]));
        write_weight(json, report, &row->self);
        json_percent(json, "self_percent", units_percent(row->self_amount, report->total_amount));
        json_percent(json, "children_percent",
                     units_percent(row->children_amount, report->total_amount));
        json_close_object(json);
    }
    json_close_array(json);
}

void report_print_json(const struct report *reports, size_t count, FILE *out)
{
    AUTO_DEINIT(json) struct json json = json_start(out);
    json_open_object(&json, NULL);
    json_bool(&json, "complete", !reports->tables->origin.is_incomplete);
    write_members(&json, reports);
    json_open_array(&json, "other_events");
    for (size_t i = 1; i < count; i++) {
        json_open_object(&json, NULL);
        write_members(&json, &reports[i]);
        json_close_object(&json);
    }
    json_close_array(&json);
    json_close_object(&json);
}
