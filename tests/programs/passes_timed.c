// passes-timed NANOSECONDS COUNT: calls `timed`, which takes about that long. In between it calls
// a twin that nothing probes, and prints the median of what that took by its own clock.
#include <stdio.h>
#include <stdlib.h>

#include "plant.h"

static inline __attribute__((always_inline)) uint64_t spin(uint64_t length)
{
    uint64_t start = now(), end;
    do
        end = now();
    while (end - start < length);
    return end;
}

FRAME static uint64_t timed(uint64_t length)
{
    return spin(length);
}

FRAME static uint64_t twin(uint64_t length)
{
    return spin(length);
}

static int compare(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

int main(int argument_count, char **arguments)
{
    uint64_t length = parse_number(arguments[1]);
    size_t count = parse_number(arguments[2]);
    int64_t *lengths = calloc(count, sizeof(*lengths));
    require(lengths != NULL, "calloc");
    for (size_t i = 0; i < count; i++) {
        timed(length);
        twin(0);
        uint64_t before = now(), start = now();
        twin(length);
        lengths[i] = (int64_t)(now() - start) - (int64_t)(start - before);
    }
    qsort(lengths, count, sizeof(*lengths), compare);
    printf("%lld\n", (long long)lengths[count / 2]);
    free(lengths);
    return 0;
}
