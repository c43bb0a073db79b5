#include "analysis/findings/suspects.h"

#include "analysis/names.h"

void suspects_add(struct suspects *suspects, stack_id stack, uint64_t faults, uint64_t time)
{
    suspects->faults += faults;
    suspects->time += time;
    sums_add(&suspects->time_by_stack, stack, time);
}

void suspects_deinit(struct suspects *suspects)
{
    map_deinit(&suspects->time_by_stack);
}

struct finding suspects_finding(const struct suspects *suspects, const char *id, const char *noun)
{
    return (struct finding){
        .id = id,
        .noun = noun,
        .faults = suspects->faults,
        .time = suspects->time,
        .stack = (stack_id)sums_largest(&suspects->time_by_stack),
    };
}

struct finding suspects_file_finding(const struct suspects *suspects, const struct tables *tables,
                                     file_id file, const char *id, const char *noun)
{
    struct finding finding = suspects_finding(suspects, id, noun);
    finding.subject = memory_string(names_file(tables, file));
    finding_add_text(&finding, "file", tables_string(tables, tables->files.items[file].path));
    return finding;
}

uint64_t sums_largest(const struct map *sums)
{
    struct map_entry largest = {0};
    map_each (entry, sums) {
        if (entry->value > largest.value)
            largest = *entry;
    }
    return largest.key;
}
