#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/mark_protocol.h"
#include "pfprof_regions.h"

static bool marks_are_wanted(void)
{
    static int answer; // 0 until asked. Threads that race store the same.
    int known = __atomic_load_n(&answer, __ATOMIC_RELAXED);
    if (!known) {
        const char *value = getenv(MARK_VARIABLE);
        known = value && *value && strcmp(value, "0") != 0 ? 1 : -1;
        __atomic_store_n(&answer, known, __ATOMIC_RELAXED);
    }
    return known > 0;
}

static int map_briefly(int fd, int protection)
{
    void *page = mmap(NULL, 1, protection, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return -errno;
    munmap(page, 1);
    return 0;
}

static int send_mark(const char *name)
{
    if (!name || !*name)
        return -EINVAL;
    if (strlen(name) > PFPROF_MARK_NAME_MAX)
        return -ENAMETOOLONG;
    char label[sizeof(MARK_PREFIX) + PFPROF_MARK_NAME_MAX];
    stpcpy(stpcpy(label, MARK_PREFIX), name);
    int fd = memfd_create(label, MFD_CLOEXEC);
    if (fd < 0)
        return -errno;

    // Every recorder asks for executable mappings, and only some for the rest. The file is empty,
    // so nothing can run from it, but a security policy may still say no.
    int result = map_briefly(fd, PROT_READ | PROT_EXEC);
    if (result < 0)
        result = map_briefly(fd, PROT_READ);
    close(fd);
    return result;
}

int pfprof_mark(const char *name)
{
    if (!marks_are_wanted())
        return 0;
    int saved = errno;
    int result = send_mark(name);
    errno = saved;
    return result;
}
