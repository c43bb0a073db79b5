// exact SCENARIO: plants faults whose kind, or whose wait, only the kernel's insides can tell.
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plant.h"

#define COUNT 48

// The child has let go of the pages, which are still write-protected.
static FRAME void plant_reuse(void)
{
    struct region region = region_anonymous("reuse", COUNT, MAP_POPULATE);
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0)
        _exit(0);
    waitpid(child, NULL, 0);
    write_pages(&region);
}

static FRAME void plant_after_read(void)
{
    struct region region = region_anonymous("after-read", COUNT, 0);
    require(madvise(region.start, COUNT * region.stride, MADV_POPULATE_READ) == 0, "madvise");
    write_pages(&region);
}

static void write_to_file(const char *name, int flags)
{
    int fd = file_create("planted.bin", region_file_size(COUNT));
    struct region region = region_of_file(name, COUNT, fd, flags);
    write_pages(&region);
}

static FRAME void plant_private_write(void)
{
    write_to_file("private-write", MAP_PRIVATE);
}

static FRAME void plant_shared_write(void)
{
    write_to_file("shared-write", MAP_SHARED);
}

// Pages that are being written out stay in the swap cache, until something needs their memory.
static FRAME void plant_swap_cache(void)
{
    struct region region = region_anonymous("swap-cache", COUNT, MAP_POPULATE);
    require(madvise(region.start, COUNT * region.stride, MADV_PAGEOUT) == 0, "madvise");
    read_pages(&region);
}

// MAP_POPULATE would act before huge pages are ruled out.
static char *fill_small_pages(size_t pages)
{
    char *start = region_anonymous("ballast", pages, 0).start;
    require(madvise(start, pages * page_size(), MADV_POPULATE_WRITE) == 0, "madvise");
    return start;
}

static void *fork_until(void *is_done)
{
    while (!atomic_load((atomic_bool *)is_done)) {
        if (fork() == 0)
            _exit(0);
        wait(NULL);
    }
    return NULL;
}

// fork() holds the lock, and that of every mapping, while it copies the page tables.
static FRAME void plant_mmap_lock(void)
{
    struct region region = region_anonymous("mmap-lock", COUNT, 0);
    fill_small_pages(8192);
    atomic_bool is_done = false;
    pthread_t thread;
    require(pthread_create(&thread, NULL, fork_until, &is_done) == 0, "pthread_create");
    for (size_t i = 0; i < region.count; i++) {
        ((volatile char *)region.start)[i * region.stride] = 1;
        sleep_microseconds(200);
    }
    atomic_store(&is_done, true);
    pthread_join(thread, NULL);
    region_print(&region, 0);
}

// In a cgroup of 32 MiB, the file's pages have to make way.
static FRAME void plant_reclaim(void)
{
    const size_t size = 24 << 20;
    file_create("planted.bin", size);
    struct region region = region_anonymous("reclaim", size / page_size(), 0);
    write_pages(&region);
}

// For guests only: takes nearly all of the machine's memory, and gives half back in small pieces.
static FRAME void plant_compaction(void)
{
    const size_t spare = 48 << 20, piece = 128 << 10;
    struct sysinfo machine;
    require(sysinfo(&machine) == 0 && machine.freeram > spare, "sysinfo");
    require_or_skip(machine.totalram < (size_t)2 << 30, "this machine is too large to fill");
    size_t pieces = (machine.freeram - spare) / piece;
    char *ballast = fill_small_pages(pieces * piece / page_size());
    for (size_t i = 0; i < pieces; i++)
        require(madvise(ballast + i * piece, piece / 2, MADV_DONTNEED) == 0, "madvise");
    struct region region = region_huge("compaction", COUNT);
    write_pages(&region);
}

static void move_to(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    require(sched_setaffinity(0, sizeof(set), &set) == 0, "sched_setaffinity");
}

// Where CPUs 0 and 1 are on different nodes. The kernel scans a task after a second of its CPU
// time.
static FRAME void plant_numa(void)
{
    move_to(0);
    struct region region = region_anonymous("numa", COUNT, MAP_POPULATE);
    move_to(1);
    uint64_t deadline = now() + UINT64_C(20000000000);
    for (long faults = 0; faults < COUNT / 2 && now() < deadline;) {
        for (uint64_t until = now() + 200000000; now() < until;)
            continue;
        long before = faults_so_far();
        for (size_t i = 0; i < COUNT; i++)
            (void)((volatile char *)region.start)[i * region.stride];
        faults = faults_so_far() - before;
    }
    region_print(&region, 0);
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {
        {"reuse", plant_reuse},
        {"after-read", plant_after_read},
        {"private-write", plant_private_write},
        {"shared-write", plant_shared_write},
        {"swap-cache", plant_swap_cache},
        {"mmap-lock", plant_mmap_lock},
        {"reclaim", plant_reclaim},
        {"compaction", plant_compaction},
        {"numa", plant_numa},
    };
    RUN_SCENARIO(scenarios, arguments);
    return 0;
}
