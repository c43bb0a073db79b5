#include "cli/event_options.h"

#include "kernel/events.h"

struct error *option_events(const char *text, void *member)
{
    return event_list_parse(member, text);
}
