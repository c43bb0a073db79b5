// The list of a view's keys.
#pragma once

#include "views/tui/navigator.h"

struct key_name {
    char text[12];
};

struct key_name help_view_key_name(int key);

// Bindings with no help are left out.
struct view *help_view_new(const struct binding *own, const struct binding *common);
