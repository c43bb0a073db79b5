// thicket FAULTS: first touches, each at the end of its own path through two functions.
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "plant.h"

#define TURNS 20

static void turn_left(volatile char *page, uint32_t path, int turns);
static void turn_right(volatile char *page, uint32_t path, int turns);

// Each writes after its call, which keeps its frame on the stack.
static FRAME void turn_left(volatile char *page, uint32_t path, int turns)
{
    if (turns)
        (path >> 31 ? turn_left : turn_right)(page, path << 1, turns - 1);
    *page = 'l';
}

static FRAME void turn_right(volatile char *page, uint32_t path, int turns)
{
    if (turns)
        (path >> 31 ? turn_left : turn_right)(page, path << 1, turns - 1);
    *page = 'r';
}

int main(int count, char **arguments)
{
    size_t size = (size_t)getpagesize();
    char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (count != 2 || page == MAP_FAILED)
        return 1;
    for (uint32_t left = (uint32_t)strtoul(arguments[1], NULL, 10); left; left--) {
        turn_right(page, left * 2654435761U, TURNS);
        madvise(page, size, MADV_DONTNEED);
    }
    return 0;
}
