#include "cli/report_map.h"

#include <langinfo.h>
#include <string.h>

#include "base/text.h"
#include "views/json/file_map.h"
#include "views/text/file_map.h"

static bool may_use_colour(void)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(no_colour && no_colour[0]) && terminal &&
           strcmp(terminal, "dumb") != 0;
}

struct error *report_map(struct reader_settings *settings, const struct invocation *invocation,
                         bool is_plain)
{
    if (!settings->filter.file)
        return error_usage("--map needs --file NAME. For the names: pfprof report --sort file");
    TRY(reader_prepare(settings, invocation));
    AUTO(tables) struct tables *tables = tables_new();
    AUTO_DEINIT(file_maps) struct file_maps maps;
    file_maps_init(&maps, tables, &settings->filter);
    TRY(reader_read(settings, tables, &maps.sink));
    reader_warn_of_losses(&maps.ledger);
    file_maps_rank(&maps);
    if (!maps.files.count) {
        AUTO_FREE char *name = text_escape(settings->filter.file);
        reader_notice("nothing to map: no fault on a file named %s passes the filters", name);
    }

    AUTO_DEINIT(outputs) struct outputs outputs = {0};
    TRY(outputs_open(&settings->json, NULL, stdout, &outputs));
    struct map_style style = {
        .has_utf8 = strcmp(nl_langinfo(CODESET), "UTF-8") == 0,
        .has_colour = !is_plain && may_use_colour(),
    };
    if (outputs.text.stream)
        file_maps_print(&maps, style, outputs.text.stream);
    if (outputs.json.stream)
        file_maps_print_json(&maps, outputs.json.stream);
    return outputs_close(&outputs);
}
