#pragma once

#include "binary/elf_file.h"

// Finds the separate debug file of `file`, which lies at `path`, in the places where gdb looks.
// NULL unless its build ID matches, or for a file without one, its checksum.
struct elf_file *debug_file_open(struct elf_file *file, const char *path);
