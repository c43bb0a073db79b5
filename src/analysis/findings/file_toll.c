#include "analysis/findings/file_toll.h"

#include "analysis/names.h"

struct finding file_toll_finding(const struct file_toll *toll, const struct tables *tables,
                                 file_id file, const char *id, const char *noun)
{
    struct finding finding = {
        .id = id,
        .noun = noun,
        .subject = memory_string(names_file(tables, file)),
        .faults = toll->faults,
        .time = toll->time,
        .stack = toll->costliest,
    };
    finding_add_text(&finding, "file", tables_string(tables, tables->files.items[file].path));
    return finding;
}
