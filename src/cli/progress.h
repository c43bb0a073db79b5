// A bar on the terminal, for reading that takes over a second.
#pragma once

#include "formats/input.h"

// As input_read(). The bar is gone when it returns.
MUST_USE struct error *progress_read(struct input *input, struct sink *sink);
