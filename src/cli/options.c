#include "cli/options.h"

#include <ctype.h>
#include <errno.h>

#include "base/units.h"

struct error *option_flag(const char *text, void *member)
{
    *(bool *)member = true;
    return NULL;
}

struct error *option_text(const char *text, void *member)
{
    *(const char **)member = text;
    return NULL;
}

struct error *option_number(const char *text, void *member)
{
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end)
        return error_usage("'%s' is not a whole number", text);
    if (errno)
        return error_usage("%s is too large", text);
    *(uint64_t *)member = number;
    return NULL;
}

struct error *option_duration(const char *text, void *member)
{
    return units_parse_duration(text, member);
}

struct error *option_ids(const char *text, void *member)
{
    return id_list_parse(member, text);
}
