// report --map.
#pragma once

#include "cli/reader.h"

// `is_plain` rules out colour, which only a terminal gets anyway.
MUST_USE struct error *report_map(struct reader_settings *settings,
                                  const struct invocation *invocation, bool is_plain);
