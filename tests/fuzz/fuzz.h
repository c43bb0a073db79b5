#pragma once

#include "base/cursor.h"

// libFuzzer calls this with each input.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Reads `file`, in either format, into the summary, a report, a script and one export. There is no
// locator, so nothing that the file names is opened.
void show_file(struct bytes file);
