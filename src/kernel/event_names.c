#include "kernel/event_names.h"

#include <string.h>

#include "base/memory.h"
#include "kernel/generic_events.h"

struct error *event_names_resolve(struct event_list *list, const struct event_words *words,
                                  const struct event_roots *roots)
{
    struct event_spec event = {.attributes.size = sizeof event.attributes, .scale = 1};
    if (words->terms || !generic_event_find(words->name, strlen(words->name), &event.attributes))
        return error_usage("'%s' is not an event", words->text);
    event.name = memory_string(words->text);
    vector_push(list, event);
    return NULL;
}
