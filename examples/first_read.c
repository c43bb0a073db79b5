// What the first read of a counter costs: by the usual recipe, by libpfprof, and once both are
// warm.
//
// The usual recipe opens an event, maps its control page, and reads that. Before Linux 6.14 or so
// the page is only mapped when it is first touched, so the first measurement includes a page fault.
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <pfprof.h>

struct cost {
    long faults;
    double nanoseconds;
};

// By the kernel's own books, so that neither reader is its own witness.
static long faults_so_far(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

static long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static struct cost measure(void (*reader)(void *), void *source, int times)
{
    long faults = faults_so_far();
    long long start = now();
    for (int i = 0; i < times; i++)
        reader(source);
    long long elapsed = now() - start;
    faults = faults_so_far() - faults;
    return (struct cost){faults, (double)elapsed / times};
}

static void read_nothing(void *source)
{
}

// Each read in user space starts so, before it gets to rdpmc.
static void read_naively(void *source)
{
    const volatile struct perf_event_mmap_page *page = source;
    (void)page->lock;
}

static void read_with_library(void *source)
{
    uint64_t value;
    pfprof_counters_read(source, &value);
}

static void *open_naively(void)
{
    struct perf_event_attr attributes = {.size = sizeof(attributes),
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_PAGE_FAULTS,
                                         .exclude_kernel = 1};
    int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
    return fd < 0 ? MAP_FAILED : mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
}

static void print(const char *label, struct cost cost)
{
    printf("%-24s %6ld %10.1f\n", label, cost.faults, cost.nanoseconds);
}

int main(int argc, char **argv)
{
    const char *event = argc > 1 ? argv[1] : "page-faults";
    measure(read_nothing, NULL, 1); // the measuring has first-time costs of its own
    struct cost nothing = measure(read_nothing, NULL, 1);

    struct pfprof_counters *counters;
    if (pfprof_counters_open(event, &counters) != 0) {
        fprintf(stderr, "%s\n", pfprof_last_error());
        return 1;
    }
    if (pfprof_counters_count(counters) != 1) {
        fprintf(stderr, "usage: first_read [EVENT]\n");
        return 2;
    }
    struct cost first = measure(read_with_library, counters, 1);
    struct cost steady = measure(read_with_library, counters, 100000);

    void *page = open_naively();
    if (page == MAP_FAILED) {
        perror("cannot map a control page");
        return 1;
    }
    struct cost naive = measure(read_naively, page, 1);

    printf("%s, read by %s\n", event, pfprof_method_name(pfprof_counters_method(counters, 0)));
    printf("%-24s %6s %10s\n", "", "faults", "ns");
    print("timing nothing", nothing);
    print("naive first read", naive);
    print("libpfprof first read", first);
    print("libpfprof steady read", steady);
    pfprof_counters_close(counters);
    return 0;
}
