// Uses libpfprof's regions and marks, in ways whose results are known.
#include <errno.h>
#include <pfprof.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "plant.h"

static void set_up(const char *events, unsigned names)
{
    errno = -pfprof_regions_setup(events, names);
    require(errno == 0, pfprof_last_error());
}

static void print_json(void)
{
    require(pfprof_regions_print(stdout, PFPROF_JSON) == 0, "print");
}

// Takes exactly `pages` faults, in a region.
static void touch(const char *name, size_t pages)
{
    struct region region = region_anonymous(name, pages, 0);
    PFPROF_REGION(name);
    for (size_t i = 0; i < pages; i++)
        ((volatile char *)region.start)[i * region.stride] = 1;
}

static void nested(void)
{
    set_up("page-faults,major-faults", 0);
    touch("warm-up", 1);
    uint64_t start = now();
    pfprof_region_begin("outer");
    for (size_t pages = 1; pages <= 100; pages++)
        touch("touch", pages);
    pfprof_region_begin("sleep");
    sleep_microseconds(20000);
    pfprof_region_end();
    pfprof_region_end();
    uint64_t elapsed = now() - start;
    print_json();
    printf("{\"elapsed\": %lu}\n", elapsed);
}

static long faults_of_new_names(char first)
{
    char name[] = {first, 0};
    faults_so_far();
    long before = faults_so_far();
    for (int i = 0; i < 16; i++, name[0]++)
        pfprof_region_begin(name);
    for (int i = 0; i < 16; i++)
        pfprof_region_end();
    return faults_so_far() - before;
}

// A fork costs the program its own stack pages, so it takes those back first.
static __attribute__((noinline)) void warm_stack(void)
{
    volatile char room[16384];
    for (size_t i = 0; i < sizeof(room); i++)
        room[i] = 0;
}

static void quiet(void)
{
    set_up("page-faults", 0);
    warm_stack();
    long first = faults_of_new_names('a');
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    warm_stack();
    long after_fork = faults_of_new_names('A');
    print_json();
    printf("{\"first\": %ld, \"after_fork\": %ld}\n", first, after_fork);
}

static void *work(void *pages)
{
    pthread_setname_np(pthread_self(), "worker");
    touch("warm-up", 1);
    for (int i = 0; i < 10; i++)
        touch("work", *(size_t *)pages);
    return NULL;
}

static void *spin(void *should_stop)
{
    while (!__atomic_load_n((bool *)should_stop, __ATOMIC_RELAXED)) {
        PFPROF_REGION("spin");
    }
    return NULL;
}

static void threads(void)
{
    set_up("page-faults", 4);
    size_t pages[] = {1, 2, 3, 4};
    bool should_stop = false;
    pthread_t spinner;
    pthread_t workers[4];
    pthread_create(&spinner, NULL, spin, &should_stop);
    for (size_t i = 0; i < 4; i++)
        pthread_create(&workers[i], NULL, work, &pages[i]);
    for (int i = 0; i < 50; i++)
        print_json();
    for (size_t i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
    __atomic_store_n(&should_stop, true, __ATOMIC_RELAXED);
    pthread_join(spinner, NULL);
    print_json();
}

static void forks(void)
{
    set_up("page-faults", 0);
    require(pfprof_regions_print_at_exit("regions.json", PFPROF_JSON) == 0, "print at exit");
    pfprof_region_begin("parent");
    if (fork() == 0) {
        require(pfprof_region_end() == -EINVAL, "end the parent's region");
        touch("warm-up", 1);
        touch("child", 7);
        exit(0);
    }
    if (fork() == 0)
        exit(0);
    for (int status; wait(&status) > 0;)
        require(status == 0, "run a child");
    pfprof_region_end();
}

static void misuse(void)
{
    require(pfprof_region_end() == -EINVAL, "end nothing");
    require(pfprof_regions_setup("no-such-event", 0) == -EINVAL, "refuse an event");
    set_up(NULL, 3);
    require(pfprof_regions_setup(NULL, 0) == -EBUSY, "set up twice");
    char long_name[PFPROF_REGION_NAME_MAX + 2] = "";
    memset(long_name, 'x', PFPROF_REGION_NAME_MAX + 1);

    pfprof_region_begin("a\"\\\n\x1b[2J\xff\xc3\xa9");
    require(pfprof_region_begin(long_name) == -ENAMETOOLONG, "refuse a long name");
    require(pfprof_region_begin(NULL) == -EINVAL, "refuse no name");
    for (int depth = 3; depth < PFPROF_REGION_DEPTH_MAX; depth++)
        require(pfprof_region_begin("deep") == 0, "nest");
    require(pfprof_region_begin("deep") == -EOVERFLOW, "refuse to nest deeper");
    for (int depth = 0; depth <= PFPROF_REGION_DEPTH_MAX; depth++)
        pfprof_region_end();
    pfprof_region_begin("left open");
    require(pfprof_region_begin("fourth") == -ENOSPC, "refuse a fourth name");
    require(pfprof_region_end() == -ECANCELED, "end what was refused");
    print_json();
    pfprof_regions_print_at_exit(NULL, PFPROF_TABLE);
}

static void mark(const char *name)
{
    errno = EDOM;
    require(pfprof_mark(name) == 0 && errno == EDOM, "mark");
}

static void marks(void)
{
    struct region early = region_anonymous("early", 10, 0);
    struct region middle = region_anonymous("middle", 20, 0);
    struct region late = region_anonymous("late", 30, 0);
    write_pages(&early);
    mark("warm");
    write_pages(&middle);
    mark("done");
    mark("warm");
    mark("odd\n\x1b (deleted)");
    write_pages(&late);
}

// Prints the nanoseconds that each takes, as the best of many short batches.
static void cost(void)
{
    enum {
        BATCHES = 500,
        CALLS = 2000
    };
    set_up(getenv("EVENTS"), 0);
    uint64_t best[2] = {UINT64_MAX, UINT64_MAX};
    for (int batch = 0; batch < 2 * BATCHES; batch++) {
        struct timespec time;
        uint64_t start = now();
        for (int i = 0; i < CALLS && batch % 2 == 0; i++) {
            pfprof_region_begin("an empty region");
            pfprof_region_end();
        }
        for (int i = 0; i < CALLS && batch % 2 == 1; i++) {
            clock_gettime(CLOCK_MONOTONIC, &time);
            clock_gettime(CLOCK_MONOTONIC, &time);
        }
        uint64_t elapsed = now() - start;
        if (elapsed < best[batch % 2])
            best[batch % 2] = elapsed;
    }
    printf("{\"region\": %.2f, \"clocks\": %.2f}\n", (double)best[0] / CALLS,
           (double)best[1] / CALLS);
}

// Each outer region holds nothing but the cost of measuring.
static void hollow(void)
{
    set_up(getenv("EVENTS"), 0);
    for (int round = 0; round < 200; round++) {
        PFPROF_REGION("outer");
        for (int i = 0; i < 100; i++) {
            PFPROF_REGION("inner");
        }
    }
    print_json();
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {
        {"nested", nested}, {"quiet", quiet}, {"threads", threads}, {"forks", forks},
        {"misuse", misuse}, {"marks", marks}, {"cost", cost},       {"hollow", hollow},
    };
    RUN_SCENARIO(scenarios, arguments);
    return 0;
}
