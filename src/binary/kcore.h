// The running kernel's memory, which /proc/kcore shows to root in the form of an ELF core file.
#pragma once

#include <stdint.h>

#include "base/error.h"

MUST_USE struct error *kcore_copy(uint64_t address, void *buffer, size_t size);
