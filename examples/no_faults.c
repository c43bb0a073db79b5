// Proves that a loop takes no page faults, as a real-time thread or a test of one would.
// The same loop runs twice: over fresh memory, where it does fault, and then over the same again.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <pfprof.h>

enum {
    SAMPLES = 1 << 18
};

static void fill_with_ramp(volatile float *samples)
{
    for (int i = 0; i < SAMPLES; i++)
        samples[i] = (float)i / SAMPLES;
}

static int count_faults(struct pfprof_counters *counters, float *samples, uint64_t *faults)
{
    uint64_t before = 0, after = 0;
    int status = pfprof_counters_read(counters, &before);
    fill_with_ramp(samples);
    if (status == 0)
        status = pfprof_counters_read(counters, &after);
    *faults = after - before;
    return status;
}

int main(void)
{
    static float samples[SAMPLES];
    struct pfprof_counters *counters;
    uint64_t cold, warm;
    if (pfprof_counters_open("page-faults", &counters) != 0 ||
        count_faults(counters, samples, &cold) != 0 ||
        count_faults(counters, samples, &warm) != 0) {
        fprintf(stderr, "%s\n", pfprof_last_error());
        return EXIT_FAILURE;
    }
    pfprof_counters_close(counters);

    printf("fresh memory:   %" PRIu64 " faults\n", cold);
    printf("touched memory: %" PRIu64 " faults\n", warm);
    return warm == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
