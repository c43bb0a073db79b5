// Times one way of reading a counter, for the benchmarks, and prints nanoseconds.
// Usage: read-cost none|pfprof|read|papi faults|instructions read|fault
// With `fault` it times a first touch of a page instead, while the counter is open.
#include <linux/perf_event.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <papi.h>
#include <pfprof.h>

enum {
    BATCH = 1000,
    ROUNDS = 40,
    STATUS_SKIP = 77
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void require(bool is_true, const char *why_not)
{
    if (!is_true) {
        fprintf(stderr, "%s\n", why_not);
        exit(STATUS_SKIP);
    }
}

// By the fastest batch, which is the least disturbed. A macro, so that no indirect call is added to
// what takes only a few nanoseconds.
#define RETURN_COST_OF(succeeds)                       \
    do {                                               \
        double least = INFINITY;                       \
        for (int round = 0; round < ROUNDS; round++) { \
            double start = now();                      \
            for (int i = 0; i < BATCH; i++)            \
                require(succeeds, "a read failed");    \
            double cost = (now() - start) / BATCH;     \
            least = MIN(least, cost);                  \
        }                                              \
        return least;                                  \
    } while (0)

static double with_pfprof(bool is_faults)
{
    struct pfprof_counters *counters;
    int status = pfprof_counters_open(is_faults ? "page-faults" : "instructions", &counters);
    require(status == 0, pfprof_last_error());
    uint64_t value;
    RETURN_COST_OF(pfprof_counters_read(counters, &value) == 0);
}

static double with_read(bool is_faults)
{
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = is_faults ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE,
        .config = is_faults ? PERF_COUNT_SW_PAGE_FAULTS : PERF_COUNT_HW_INSTRUCTIONS,
        .exclude_kernel = 1};
    int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
    require(fd >= 0, "cannot open the event");
    uint64_t value;
    RETURN_COST_OF(read(fd, &value, sizeof(value)) > 0);
}

static double with_papi(bool is_faults)
{
    require(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT, "PAPI does not start");
    int set = PAPI_NULL, status = PAPI_create_eventset(&set);
    if (status == PAPI_OK)
        status = PAPI_add_named_event(set, is_faults ? "perf::PAGE-FAULTS" : "PAPI_TOT_INS");
    if (status == PAPI_OK)
        status = PAPI_start(set);
    const PAPI_component_info_t *perf = PAPI_get_component_info(0);
    if (status != PAPI_OK)
        fprintf(stderr, "PAPI: ");
    require(status == PAPI_OK, perf->disabled ? perf->disabled_reason : PAPI_strerror(status));
    long long value;
    RETURN_COST_OF(PAPI_read(set, &value) == PAPI_OK);
}

static double fault_cost(void)
{
    size_t page_size = getpagesize(), size = BATCH * page_size;
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(start != MAP_FAILED, "out of memory");
    madvise(start, size, MADV_NOHUGEPAGE);
    double least = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        madvise(start, size, MADV_DONTNEED);
        double began = now();
        for (size_t at = 0; at < size; at += page_size)
            ((volatile char *)start)[at] = 1;
        double cost = (now() - began) / BATCH;
        least = MIN(least, cost);
    }
    return least;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    bool is_faults = strcmp(argv[2], "faults") == 0;
    double cost = 0;
    if (strcmp(argv[1], "pfprof") == 0)
        cost = with_pfprof(is_faults);
    else if (strcmp(argv[1], "read") == 0)
        cost = with_read(is_faults);
    else if (strcmp(argv[1], "papi") == 0)
        cost = with_papi(is_faults);
    printf("%.2f\n", strcmp(argv[3], "fault") == 0 ? fault_cost() : cost);
    return 0;
}
