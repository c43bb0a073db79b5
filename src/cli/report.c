#include "analysis/report.h"
#include "cli/reader.h"
#include "views/json/report.h"
#include "views/text/report.h"

#define DEFAULT_ORDER "comm,dso,symbol"

struct settings {
    struct reader_settings reader;
    struct sort_order order;
    struct report_settings report;
    bool shows_samples;
    bool is_stdio;
};

#define AT(member) offsetof(struct settings, member)

// One report for each event that has samples, or a single empty one.
static void write_reports(const struct profile *profile, const struct settings *settings,
                          const struct outputs *outputs)
{
    AUTO_VECTOR VECTOR(struct report) reports = {0};
    for (source_id source = 0; source < profile->sources.count; source++) {
        if (profile_total(profile, source).samples)
            vector_push(&reports, report_build(profile, source, &settings->report));
    }
    if (!reports.count)
        vector_push(&reports, report_build(profile, 0, &settings->report));

    if (outputs->json.stream)
        report_print_json(reports.items, reports.count, outputs->json.stream);
    vector_each (report, &reports) {
        if (outputs->text.stream) {
            report_print(report, settings->shows_samples, outputs->text.stream);
            fputc('\n', outputs->text.stream);
        }
        report_deinit(report);
    }
}

static struct error *read_and_report(struct settings *settings, struct invocation *invocation)
{
    TRY(reader_prepare(&settings->reader, invocation));
    if (!settings->order.count)
        TRY(sort_order_parse(&settings->order, DEFAULT_ORDER));

    AUTO(tables) struct tables *tables = tables_new();
    AUTO_DEINIT(profile) struct profile profile;
    profile_init(&profile, tables, &settings->order, &settings->reader.filter);
    TRY(reader_read(&settings->reader, tables, &profile.sink));
    reader_warn_of_losses(&profile.ledger);

    AUTO_DEINIT(outputs) struct outputs outputs = {0};
    TRY(outputs_open(&settings->reader.json, NULL, stdout, &outputs));
    write_reports(&profile, settings, &outputs);
    return outputs_close(&outputs);
}

static struct error *run(void *untyped, struct invocation *invocation)
{
    struct settings *settings = untyped;
    struct error *error = read_and_report(settings, invocation);
    filter_options_release(&settings->reader.filter);
    return error;
}

static struct error *option_sort(const char *text, void *member)
{
    return sort_order_parse(member, text);
}

static struct error *option_unset(const char *text, void *member)
{
    *(bool *)member = false;
    return NULL;
}

static struct error *option_weight(const char *text, void *member)
{
    if (strcmp(text, "time") != 0 && strcmp(text, "count") != 0)
        return error_usage("'%s' is not time or count", text);
    *(bool *)member = strcmp(text, "count") == 0;
    return NULL;
}

static const struct option_row rows[] = {
    {'s', "sort", "KEY,...",
     "group by comm, dso, symbol, kind or file (default: " DEFAULT_ORDER ")", option_sort,
     AT(order)},
    {0, "children", NULL, "rank code by its own cost and its callees' (the default)", option_unset,
     AT(report.omits_children)},
    {0, "no-children", NULL, "rank code by its own cost alone", option_flag,
     AT(report.omits_children)},
    {0, "weight", "time|count", "what faults are ranked by (default: time)", option_weight,
     AT(report.weighs_count)},
    {'n', "show-nr-samples", NULL, "add a column with the number of samples", option_flag,
     AT(shows_samples)},
    {'c', "comms", "NAME,...", "only threads with these names", option_text,
     AT(reader.filter.comms)},
    {0, "stdio", NULL, "print plain text", option_flag, AT(is_stdio)},
    {0},
};

static const struct option_group options = {"Options", rows};

const struct command report_command = {
    .name = "report",
    .summary = "Ranks a recording by function, binary, thread, kind of fault or file",
    .usage = "[OPTIONS]",
    .examples = "pfprof report --sort symbol --no-children\n"
                "pfprof report --sort file,kind -n\n"
                "pfprof report -i build.data --sort comm --weight count --json\n",
    .settings_size = sizeof(struct settings),
    .groups = {{&options, 0}, {&reader_options, AT(reader)}, {&filter_options, AT(reader.filter)}},
    .refused = "-b --branch-stack -C --cpu -d --dsos -D --dump-raw-trace -F --fields -f --force "
               "-g --call-graph -G --inverted -I --show-info -k --vmlinux -M --disassembler-style "
               "-m --modules -p --parent -q --quiet -S --symbols -t --field-separator -T --threads "
               "-U --hide-unresolved -v --verbose -w --column-widths -x --exclude-other "
               "--branch-history --demangle --no-demangle --group --header --header-only "
               "--hierarchy --ignore-callees --inline --no-inline --itrace --max-stack "
               "--mem-mode --mmaps --percent-limit --percentage --show-total-period --stats "
               "--symbol-filter --tasks --time --tui",
    .run = run,
};
