#include "analysis/marks.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"

#define NAMES_IN_ERROR 12

void marks_note(struct marks *marks, const struct tables *tables, const struct event *event)
{
    if (event->type != EVENT_MARK)
        return;
    string_id id = strings_intern(&marks->names, tables_string(tables, event->name));
    if (!id) // its name was in a damaged part of the recording
        return;
    struct mark *mark = vector_slot(&marks->list, id - 1);
    if (mark->count++)
        return;
    mark->name = strings_get(&marks->names, id);
    mark->time = clock_elapsed(tables->origin.start_time, event->time);
    mark->pid = tables->threads.items[event->thread].pid;
    mark->tid = tables->threads.items[event->thread].tid;
}

void marks_deinit(struct marks *marks)
{
    strings_deinit(&marks->names);
    vector_deinit(&marks->list);
}

const struct mark *marks_find(const struct marks *marks, const char *name)
{
    vector_each (mark, &marks->list) {
        if (strcmp(mark->name, name) == 0)
            return mark;
    }
    return NULL;
}

struct error *marks_require(const struct marks *marks, const char *name)
{
    if (!name || marks_find(marks, name))
        return NULL;
    if (!marks->list.count)
        return error_new("no such mark: '%s'; the program made none. It has to call "
                         "pfprof_mark(), with PFPROF_MARKS=1 set unless pfprof starts it",
                         name);
    AUTO_FREE char *names = memory_string("");
    for (size_t i = 0; i < MIN(marks->list.count, NAMES_IN_ERROR); i++) {
        AUTO_FREE char *before = names;
        names = memory_format("%s%s'%s'", before, i ? ", " : "", marks->list.items[i].name);
    }
    return error_new("no such mark: '%s'; the program made %s%s", name, names,
                     marks->list.count > NAMES_IN_ERROR ? " and more" : "");
}
