#pragma once

#include <string.h>

// The machine that a recording was made on, which need not be the one that reads it.
enum arch {
    ARCH_OTHER,
    ARCH_X86_64,
    ARCH_AARCH64,
};

#if defined(__x86_64__)
#define ARCH_HOST ARCH_X86_64
#define BY_HOST(x86_64, aarch64) (x86_64)
#elif defined(__aarch64__)
#define ARCH_HOST ARCH_AARCH64
#define BY_HOST(x86_64, aarch64) (aarch64)
#else
#error "pfprof runs on x86-64 and aarch64"
#endif

// From the name that `uname -m` prints.
static inline enum arch arch_from_name(const char *name)
{
    if (strcmp(name, "x86_64") == 0)
        return ARCH_X86_64;
    return strcmp(name, "aarch64") == 0 || strcmp(name, "arm64") == 0 ? ARCH_AARCH64 : ARCH_OTHER;
}
