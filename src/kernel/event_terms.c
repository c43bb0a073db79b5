#include "kernel/event_terms.h"

size_t event_terms_span(const char *terms, char stop)
{
    size_t length = 0;
    for (bool is_quoted = false; terms[length] && (is_quoted || terms[length] != stop); length++)
        is_quoted ^= terms[length] == '\'';
    return length;
}
