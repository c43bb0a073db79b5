// Runs regions against a clock of its own, on which each reading takes exactly 25 ns.
#include <pfprof.h>
#include <time.h>

static long nanoseconds;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved
int clock_gettime(clockid_t clock, struct timespec *time)
{
    nanoseconds += 25;
    *time = (struct timespec){.tv_nsec = nanoseconds};
    return 0;
}

int main(void)
{
    pfprof_region_begin("outer");
    nanoseconds += 1000;
    for (int i = 0; i < 10; i++) {
        PFPROF_REGION("middle");
        nanoseconds += 100;
        for (int j = 0; j < 3; j++) {
            PFPROF_REGION("inner");
            nanoseconds += 7;
        }
    }
    pfprof_region_end();
    return pfprof_regions_print(stdout, PFPROF_JSON);
}
