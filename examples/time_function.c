// Times a function that takes well under a microsecond, and the loop around it.
//
//     cc -O2 time_function.c $(pkg-config --cflags --libs pfprof)
//     ./a.out [EVENTS]
#include <pfprof.h>
#include <stdint.h>
#include <stdio.h>

static __attribute__((noinline)) uint64_t hash(const volatile unsigned char *bytes, size_t size)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum = sum * 31 + bytes[i];
    return sum;
}

int main(int count, char **arguments)
{
    if (pfprof_regions_setup(count > 1 ? arguments[1] : "page-faults", 0) < 0) {
        fprintf(stderr, "time_function: %s\n", pfprof_last_error());
        return 1;
    }

    // Nothing has touched these pages, so one call in 16 faults: compare the median with p99.
    static unsigned char blocks[1000][256];
    uint64_t sum = 0;
    pfprof_region_begin("all blocks");
    for (size_t i = 0; i < 1000; i++) {
        PFPROF_REGION("hash");
        sum += hash(blocks[i], sizeof(blocks[i]));
    }
    pfprof_region_end();

    return pfprof_regions_print(stdout, PFPROF_TABLE) < 0 || sum != 0;
}
