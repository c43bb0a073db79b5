// Uses libpfprof's counters as a program would, and prints what it saw as one JSON object.
// Usage: counting SCENE EVENTS. It is linked to the shared library, and bound lazily.
#include <errno.h>
#include <inttypes.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <pfprof.h>

enum {
    PAGES = 1000,
    THREADS = 4,
    ROUNDS = 200
};

static const char *events;

static void require(int is_true, const char *what)
{
    if (!is_true) {
        fprintf(stderr, "%s: %s\n", what, pfprof_last_error());
        exit(1);
    }
}

static struct pfprof_counters *open_events(void)
{
    struct pfprof_counters *counters;
    int status = pfprof_counters_open(events, &counters);
    require(status == 0, strerrorname_np(-status));
    return counters;
}

static uint64_t read_first(struct pfprof_counters *counters)
{
    uint64_t values[PFPROF_COUNTERS_MAX];
    require(pfprof_counters_read(counters, values) == 0, "read");
    return values[0];
}

static const char *method_of(const struct pfprof_counters *counters)
{
    return pfprof_method_name(pfprof_counters_method(counters, 0));
}

static long rusage_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

static char *fresh_pages(size_t pages)
{
    size_t size = pages * getpagesize();
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(start != MAP_FAILED, "mmap");
    madvise(start, size, MADV_NOHUGEPAGE);
    return start;
}

// Touches fresh pages, and gives how many of the touches moved the count by exactly 1.
static size_t count_touches(struct pfprof_counters *counters, size_t pages)
{
    size_t exact = 0, page_size = getpagesize();
    volatile char *start = fresh_pages(pages);
    for (size_t i = 0; i < pages; i++) {
        uint64_t before = read_first(counters);
        start[i * page_size] = 1;
        exact += read_first(counters) - before == 1;
    }
    return exact;
}

static void first(void)
{
    uint64_t values[PFPROF_COUNTERS_MAX] = {0};
    rusage_faults();
    struct pfprof_counters *counters = open_events();
    long before = rusage_faults();
    int status = pfprof_counters_read(counters, values);
    long faults = rusage_faults() - before;
    printf("{\"status\": %d, \"faults\": %ld, \"method\": \"%s\"}\n", status, faults,
           method_of(counters));
}

static void exact(void)
{
    struct pfprof_counters *counters = open_events();
    count_touches(counters, 1);
    long witness = rusage_faults();
    uint64_t before = read_first(counters);
    size_t touches = count_touches(counters, PAGES);
    uint64_t counted = read_first(counters) - before;
    witness = rusage_faults() - witness;
    printf("{\"exact\": %zu, \"counted\": %" PRIu64 ", \"rusage\": %ld, \"method\": \"%s\"}\n",
           touches, counted, witness, method_of(counters));
}

// With the descriptors shut, a read that used one would fail. Strict mode kills for any other call.
static void without_system_calls(void)
{
    struct pfprof_counters *counters = open_events();
    volatile char *page = fresh_pages(1);
    closefrom(3);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
        fputs("a seccomp filter is in place already, so only read() is ruled out\n", stderr);
    uint64_t before = read_first(counters);
    *page = 1;
    uint64_t counted = read_first(counters) - before;
    char line[64];
    int length = snprintf(line, sizeof(line), "{\"counted\": %" PRIu64 "}\n", counted);
    syscall(SYS_exit, write(STDOUT_FILENO, line, length) != length);
}

// Takes all the locked memory that the rings may have.
static void crowded(void)
{
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0});
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    while (pfprof_counters_method(open_events(), 0) == PFPROF_METHOD_RING)
        continue;
    exact();
}

static void forked(void)
{
    struct pfprof_counters *inherited = open_events();
    if (fork() == 0) {
        uint64_t values[PFPROF_COUNTERS_MAX];
        int before = pfprof_counters_read(inherited, values);
        // These are likely to land where the inherited set's pages were.
        struct pfprof_counters *own = open_events();
        int after = pfprof_counters_read(inherited, values);
        pfprof_counters_close(inherited);
        count_touches(own, 1);
        printf("{\"before\": %d, \"after\": %d, \"error\": \"%s\", \"child\": %zu, ", before, after,
               pfprof_last_error(), count_touches(own, PAGES));
        exit(0);
    }
    int status;
    require(wait(&status) > 0 && status == 0, "child");
    count_touches(inherited, 1);
    printf("\"parent\": %zu}\n", count_touches(inherited, PAGES));
}

static void *open_and_leave(void *unused)
{
    return open_events();
}

static void *read_as_stranger(void *counters)
{
    uint64_t values[PFPROF_COUNTERS_MAX];
    pfprof_counters_close(open_events());
    return (void *)(intptr_t)pfprof_counters_read(counters, values);
}

static void *count_own(void *unused)
{
    struct pfprof_counters *counters = open_events();
    count_touches(counters, 1);
    size_t touches = count_touches(counters, PAGES);
    pfprof_counters_close(counters);
    return (void *)touches;
}

static pthread_t start_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, function, argument) == 0, "pthread_create");
    return thread;
}

static intptr_t join(pthread_t thread)
{
    void *result;
    pthread_join(thread, &result);
    return (intptr_t)result;
}

static void threads(void)
{
    intptr_t stranger = join(start_thread(read_as_stranger, open_events()));
    // The second thread gets the first one's stack, and so its pthread_t.
    void *orphan = (void *)join(start_thread(open_and_leave, NULL));
    intptr_t successor = join(start_thread(read_as_stranger, orphan)), touches = 0;
    pfprof_counters_close(orphan);
    pthread_t all[THREADS];
    for (int i = 0; i < THREADS; i++)
        all[i] = start_thread(count_own, NULL);
    for (int i = 0; i < THREADS; i++)
        touches += join(all[i]);
    printf("{\"stranger\": %td, \"successor\": %td, \"exact\": %td, \"own_error\": \"%s\"}\n",
           stranger, successor, touches, pfprof_last_error());
}

static int count_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    require(maps != NULL, "maps");
    int lines = 0;
    for (int byte; (byte = getc(maps)) != EOF;)
        lines += byte == '\n';
    fclose(maps);
    return lines;
}

// A leak of descriptors runs into the limit.
static void reopen(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16});
    int mappings = count_mappings();
    for (int i = 0; i < ROUNDS; i++) {
        struct pfprof_counters *counters;
        require(pfprof_counters_open("faults,faults,nonsense", &counters) == -EINVAL, "open");
        pfprof_counters_close(open_events());
    }
    printf("{\"leaked\": %d}\n", count_mappings() - mappings);
}

static void sleeps(void)
{
    struct pfprof_counters *counters = open_events();
    struct rusage start, end;
    getrusage(RUSAGE_THREAD, &start);
    uint64_t before = read_first(counters);
    for (int i = 0; i < 20; i++)
        usleep(1000);
    uint64_t counted = read_first(counters) - before;
    getrusage(RUSAGE_THREAD, &end);
    printf("{\"counted\": %" PRIu64 ", \"rusage\": %ld, \"method\": \"%s\"}\n", counted,
           end.ru_nvcsw + end.ru_nivcsw - start.ru_nvcsw - start.ru_nivcsw, method_of(counters));
}

__attribute__((noinline)) static void no_nops(void)
{
    __asm__ volatile("");
}

__attribute__((noinline)) static void thousand_nops(void)
{
    __asm__ volatile(".rept 1000\n nop\n .endr");
}

// The least, since an interrupt can add to a count or force a retry.
__attribute__((noinline)) static uint64_t least_count(struct pfprof_counters *counters,
                                                      void (*volatile work)(void))
{
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < ROUNDS; i++) {
        uint64_t before = read_first(counters);
        work();
        uint64_t counted = read_first(counters) - before;
        least = MIN(least, counted);
    }
    return least;
}

// Also asks the kernel, between two reads of ours, now and then after a context switch.
static void hardware(void)
{
    int fd = dup(STDIN_FILENO), agreed = 0; // the event will get the lowest free descriptor
    close(fd);
    struct pfprof_counters *counters = open_events();
    uint64_t nops = least_count(counters, thousand_nops) - least_count(counters, no_nops);
    for (int i = 0; i < ROUNDS; i++) {
        if (i % 20 == 0)
            usleep(100);
        uint64_t before = read_first(counters), kernel[3];
        require(read(fd, kernel, sizeof(kernel)) > 0, "read()");
        agreed += before < kernel[0] && kernel[0] < read_first(counters);
    }
    printf("{\"nops\": %" PRIu64 ", \"disagreed\": %d, \"method\": \"%s\"}\n", nops,
           ROUNDS - agreed, method_of(counters));
}

// For more `instructions` events than the PMU has counters: each estimate, as a share of the truth.
static void shared(void)
{
    enum {
        CALLS = 400000
    };
    struct pfprof_counters *counters = open_events();
    uint64_t before[PFPROF_COUNTERS_MAX], after[PFPROF_COUNTERS_MAX];
    while (pfprof_counters_read(counters, before) == -ENODATA)
        thousand_nops();
    for (int i = 0; i < CALLS; i++)
        thousand_nops();
    require(pfprof_counters_read(counters, after) == 0, "read");
    double least = 1e9, most = 0;
    size_t count = pfprof_counters_count(counters), direct = 0;
    for (size_t i = 0; i < count; i++) {
        double share = (double)(after[i] - before[i]) / (CALLS * 1000.0);
        least = MIN(least, share);
        most = MAX(most, share);
        direct += pfprof_counters_method(counters, i) == PFPROF_METHOD_REGISTER;
    }
    printf("{\"least\": %f, \"most\": %f, \"direct\": %zu}\n", least, most, direct);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"first", first},     {"exact", exact},   {"no-calls", without_system_calls},
        {"crowded", crowded}, {"fork", forked},   {"threads", threads},
        {"reopen", reopen},   {"sleeps", sleeps}, {"hardware", hardware},
        {"shared", shared},
    };
    for (size_t i = 0; argc == 3 && i < sizeof(scenes) / sizeof(*scenes); i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            events = argv[2];
            scenes[i].play();
            return 0;
        }
    }
    fputs("usage: counting SCENE EVENTS\n", stderr);
    return 2;
}
