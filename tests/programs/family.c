// family SCENARIO: faults in threads and processes that come and go, and in mappings that move.
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plant.h"

#define PAGES 32
#define MEMBERS 8

static FRAME void *work(void *name)
{
    struct region region = region_anonymous(name, PAGES, 0);
    write_pages(&region);
    return NULL;
}

static void plant_threads(void)
{
    pthread_t threads[MEMBERS];
    for (size_t i = 0; i < MEMBERS; i++)
        require(pthread_create(&threads[i], NULL, work, "thread") == 0, "pthread_create");
    for (size_t i = 0; i < MEMBERS; i++)
        pthread_join(threads[i], NULL);
}

static bool forked_child(void)
{
    pid_t child = fork();
    require(child >= 0, "fork");
    return child == 0;
}

static void plant_children(void)
{
    for (size_t i = 0; i < MEMBERS; i++) {
        if (forked_child()) {
            work("child");
            _exit(0);
        }
    }
    while (wait(NULL) > 0)
        continue;
}

// A grandchild faults once its parent has gone. The command outlives it, but cannot wait for it.
static void plant_orphan(void)
{
    int orphan_lives[2];
    require(pipe(orphan_lives) == 0, "pipe");
    if (forked_child()) {
        pid_t parent = getpid();
        if (forked_child()) {
            while (getppid() == parent)
                sleep_microseconds(1000);
            work("orphan");
            prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
            long before = faults_so_far();
            struct region hidden = region_anonymous("hidden", 1000, MAP_POPULATE);
            region_print(&hidden, faults_so_far() - before);
        }
        _exit(0);
    }
    close(orphan_lives[1]);
    char none;
    require(read(orphan_lives[0], &none, 1) == 0, "read");
    wait(NULL);
    sleep_microseconds(100000); // a process closes its files a little before it can be reaped
}

static void plant_exec(void)
{
    reserve(1); // leaves these addresses to the next program's region
    work("before-exec");
    execlp("kinds", "kinds", "anon", NULL);
    require(false, "exec");
}

static void plant_rename(void)
{
    work("before-rename");
    require(prctl(PR_SET_NAME, getenv("PLANTED_NAME")) == 0, "PR_SET_NAME");
    work("after-rename");
}

// The kernel sends no record for mremap, so the process waits for its maps to be read.
static void plant_mremap(void)
{
    size_t size = PAGES * page_size();
    int fd = memfd_create("moved", 0);
    require(fd >= 0 && ftruncate(fd, 2 * size) == 0, "memfd");
    char *first = mmap(NULL, page_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, size);
    require(first != MAP_FAILED, "mmap");

    char *never_mapped = reserve(1) + 64 * HUGE_PAGE;
    char *moved = mremap(first, page_size(), size, MREMAP_MAYMOVE | MREMAP_FIXED, never_mapped);
    require(moved != MAP_FAILED, "mremap");
    write_pages(&(struct region){"moved", moved, PAGES, page_size(), size});
    sleep_microseconds(1000000);
}

// As realloc does with a large block. The process is gone before anyone can read its maps.
static void plant_mremap_and_exit(void)
{
    struct region region = region_anonymous("grown", 1, 0);
    region.count = PAGES;
    region.start = mremap(region.start, page_size(), PAGES * page_size(), 0);
    require(region.start != MAP_FAILED, "mremap");
    write_pages(&region);
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {
        {"threads", plant_threads},
        {"children", plant_children},
        {"orphan", plant_orphan},
        {"exec", plant_exec},
        {"rename", plant_rename},
        {"mremap", plant_mremap},
        {"mremap-and-exit", plant_mremap_and_exit},
    };
    RUN_SCENARIO(scenarios, arguments);
    return 0;
}
