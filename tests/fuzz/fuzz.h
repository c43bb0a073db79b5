#pragma once

#include "base/cursor.h"

// libFuzzer calls this with each input.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Its own mutations, and the call that takes their place where a target defines it.
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

// Reads `file`, in either format, into the summary, a report, a script and one export. There is no
// locator, so nothing that the file names is opened.
void show_file(struct bytes file);
