// calls SCENARIO: populates memory, gives it back or shares it, through system calls.
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plant.h"

enum {
    PAGES = 300
};

static size_t size_of(const struct region *region)
{
    return region->count * region->stride;
}

// The only function to make the call, so that all its faults are the call's.
static FRAME void fill(void (*call)(struct region *), struct region *region)
{
    long before = faults_so_far();
    call(region);
    region_print(region, faults_so_far() - before);
}

static FRAME void by_mmap(struct region *region)
{
    require(mmap(region->start, size_of(region), PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0) != MAP_FAILED,
            "mmap");
}

static FRAME void by_mlock(struct region *region)
{
    require_or_skip(mlock(region->start, size_of(region)) == 0, "mlock");
}

static FRAME void by_mlockall(struct region *region)
{
    (void)region;
    require_or_skip(mlockall(MCL_CURRENT) == 0, "mlockall");
}

static FRAME void by_madvise(struct region *region)
{
    require_or_skip(madvise(region->start, size_of(region), MADV_POPULATE_WRITE) == 0, "madvise");
}

// The source is pinned, which perf cannot see. The copy faults on the destination, which it can.
static FRAME void by_process_vm_readv(struct region *region)
{
    struct iovec from = {region->start, size_of(region) / 2};
    struct iovec to = {region->start + from.iov_len, from.iov_len};
    require_or_skip(process_vm_readv(getpid(), &to, 1, &from, 1, 0) > 0, "process_vm_readv");
}

static FRAME void by_direct_read(struct region *region)
{
    int fd = open("data", O_RDONLY | O_DIRECT);
    require_or_skip(fd >= 0 && read(fd, region->start, size_of(region)) > 0, "O_DIRECT");
}

static FRAME void by_read(struct region *region)
{
    require(read(open("data", O_RDONLY), region->start, size_of(region)) > 0, "read");
}

static FRAME void plant_populate(void)
{
    static const struct {
        const char *name;
        void (*call)(struct region *);
    } ways[] = {
        {"mmap", by_mmap},
        {"mlock", by_mlock},
        {"madvise", by_madvise},
        {"process_vm_readv", by_process_vm_readv},
        {"direct_read", by_direct_read},
        {"read", by_read},
        {"mlockall", by_mlockall},
    };
    file_create("data", PAGES * page_size());
    for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
        struct region region = region_anonymous(ways[i].name, PAGES, 0);
        fill(ways[i].call, &region);
    }
}

static FRAME void by_pinning(struct region *region)
{
    char *copy = region_anonymous("copy", region->count, MAP_POPULATE).start;
    struct iovec from = {region->start, size_of(region)};
    struct iovec to = {copy, from.iov_len};
    require_or_skip(process_vm_readv(getpid(), &to, 1, &from, 1, 0) > 0, "process_vm_readv");
}

// The kernel counts what mlock reads from disk as minor, and what is pinned as major.
static FRAME void plant_cold(void)
{
    size_t size = PAGES * page_size();
    int fd = file_create("data", size);
    require(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0, "fadvise");
    struct region region = {"cold", mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0), PAGES,
                            page_size()};
    require(region.start != MAP_FAILED && madvise(region.start, size, MADV_RANDOM) == 0, "mmap");
    fill(by_pinning, &region);
}

static FRAME void fork_and_wait(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    require(waitpid(child, NULL, 0) == child, "fork");
}

static void *do_nothing(void *argument)
{
    return argument;
}

static FRAME void plant_release(void)
{
    size_t page = page_size();
    struct region region = region_anonymous("released", 40, MAP_POPULATE);
    char *start = region.start;
    require(munmap(start, 2 * page - 1) == 0, "munmap");
    require(madvise(start + 2 * page, 3 * page, MADV_DONTNEED) == 0, "madvise");
    require(madvise(start + 5 * page, 4 * page, MADV_FREE) == 0, "madvise");
    require(mremap(start + 10 * page, 30 * page, 25 * page, 0) != MAP_FAILED, "mremap");
    require(sbrk((intptr_t)(6 * page)) && sbrk(-(intptr_t)(6 * page)), "sbrk");
    fork_and_wait();

    // None of these gives anything back.
    require(munmap(start + 1, page) != 0, "a misaligned munmap");
    require(madvise(start + 2 * page, page, MADV_WILLNEED) == 0, "madvise");
    require(mremap(start + 10 * page, 25 * page, 26 * page, 0) != MAP_FAILED, "mremap");
    pthread_t thread;
    require(pthread_create(&thread, NULL, do_nothing, NULL) == 0, "pthread_create");
    pthread_join(thread, NULL);
    require(system("exit") == 0, "system"); // NOLINT(cert-env33-c): it shares memory, as vfork does
    region_print(&region, 0);
}

static FRAME void plant_flood(void)
{
    struct region region = region_anonymous("flood", 1000, 0);
    char *unused = reserve(page_size());
    for (size_t i = 0; i < region.count; i++) {
        for (int call = 0; call < 1000; call++)
            munmap(unused, page_size());
        region.start[i * region.stride] = 1;
    }
    region_print(&region, (long)region.count);
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {
        {"populate", plant_populate},
        {"cold", plant_cold},
        {"release", plant_release},
        {"flood", plant_flood},
    };
    (void)count;
    RUN_SCENARIO(scenarios, arguments);
    return 0;
}
