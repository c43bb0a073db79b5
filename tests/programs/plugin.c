// Built twice, with the same code at the same offsets, but another NAME and another frame SIZE.
#include "plant.h"

void enter(void (*work)(const char *), const char *name);

static FRAME void NAME(void (*work)(const char *), const char *name)
{
    char padding[SIZE];
    __asm__ volatile("" : : "r"(padding) : "memory");
    work(name);
}

__attribute__((visibility("default"))) void enter(void (*work)(const char *), const char *name)
{
    NAME(work, name);
}
