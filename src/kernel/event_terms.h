// The terms between an event's slashes, as in "cpu/event=0x3c,period=1000,name=mine/".
#pragma once

#include "kernel/events.h"

// The length of `terms` up to the first `stop` that is outside single quotes.
size_t event_terms_span(const char *terms, char stop);
