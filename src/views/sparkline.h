// A share, as one column of text.
#pragma once

#include <langinfo.h>
#include <stdbool.h>
#include <string.h>

#include "base/macros.h"

static inline bool sparkline_has_utf8(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

// `share` is from 0 to 1, and only 0 is blank.
static inline const char *sparkline_bar(double share, bool has_utf8)
{
    static const char *const bars[][2] = {{"_", "▁"}, {".", "▂"}, {"-", "▃"}, {":", "▄"},
                                          {"=", "▅"}, {"+", "▆"}, {"*", "▇"}, {"#", "█"}};
    const size_t count = ARRAY_LENGTH(bars);
    return share > 0 ? bars[(size_t)MIN(share * (double)count, (double)count - 1)][has_utf8] : " ";
}
