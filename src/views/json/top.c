#include "views/json/top.h"

#include "views/json/json.h"

static void write_rates(struct json *json, const struct recent *recent, const struct amount *amount)
{
    bool is_faults = recent_is_faults(recent);
    json_open_object(json, "per_second");
    json_number(json, "samples", recent_rate(recent, amount->samples));
    json_number(json, "period", recent_rate(recent, amount->period));
    json_measure(json, "major", recent_rate(recent, amount->major), is_faults);
    json_measure(json, "time_ns", recent_rate(recent, amount->time), is_faults);
    json_close_object(json);
}

void json_write_top(const struct recent *recent, const struct top_style *style, FILE *out)
{
    const struct tables *tables = recent->tables;
    AUTO_DEINIT(json) struct json json = json_start_line(out);
    json_open_object(&json, NULL);
    json_string(&json, "event", tables->sources.items[recent->source].name);
    json_number(&json, "time_ns", clock_elapsed(tables->origin.start_time, recent->refresh_time));
    json_number(&json, "samples", recent->samples);
    json_number(&json, "lost", recent->lost);
    write_rates(&json, recent, &recent->total);
    json_open_array(&json, "rows");
    for (size_t i = 0, count = top_count_rows(recent, style); i < count; i++) {
        const struct recent_row *row = recent->groups[style->grouping].rows.items[i];
        json_open_object(&json, NULL);
        json_string(&json, groupings[style->grouping].key, row->name);
        json_string(&json, groupings[style->grouping].detail_key, row->detail);
        json_percent(&json, "self_percent", recent_percent(recent, &row->amount));
        write_rates(&json, recent, &row->amount);
        json_close_object(&json);
    }
    json_close_array(&json);
    json_close_object(&json);
    fputc('\n', out);
}
