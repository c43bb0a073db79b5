#include "model/lines.h"

#include "base/memory.h"

struct lines {
    struct source_place place;
};

struct source_places lines_of_frame(struct tables *tables, frame_id frame)
{
    if (!tables->lines)
        tables->lines = NEW(struct lines);
    tables->lines->place = (struct source_place){.function = tables->frames.items[frame].function};
    return (struct source_places){&tables->lines->place, 1};
}
