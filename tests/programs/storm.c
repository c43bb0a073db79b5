// storm THREADS FAULTS DEPTH: first touches as fast as they come, under DEPTH frames of 1 KiB.
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "plant.h"

#define THREAD_LIMIT 64
#define ROUND_PAGES 4096

struct share {
    size_t faults;
    size_t depth;
};

static FRAME void *rage(void *argument)
{
    const struct share *share = argument;
    struct region region = region_anonymous("storm", ROUND_PAGES, 0);
    region.is_burst = true;
    for (size_t left = share->faults; left > 0; left -= region.count) {
        region.count = MIN(left, ROUND_PAGES);
        descend(share->depth, write_pages, &region);
        require(madvise(region.start, region.count * region.stride, MADV_DONTNEED) == 0, "madvise");
    }
    return NULL;
}

int main(int count, char **arguments)
{
    size_t thread_count = parse_number(arguments[1]);
    require(thread_count > 0 && thread_count <= THREAD_LIMIT, "bad number of threads");
    struct share share = {parse_number(arguments[2]) / thread_count, parse_number(arguments[3])};

    uint64_t start = now();
    pthread_t threads[THREAD_LIMIT];
    for (size_t i = 1; i < thread_count; i++)
        require(pthread_create(&threads[i], NULL, rage, &share) == 0, "pthread_create");
    rage(&share);
    for (size_t i = 1; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    printf("{\"name\": \"clock\", \"elapsed_ns\": %" PRIu64 "}\n", now() - start);
    return 0;
}
