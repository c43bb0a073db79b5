// A file is written through a mapped window. Its blocks are allocated first, so that a full disk
// is an error and not SIGBUS, and its pages are populated by madvise, which raises no fault event
// for a system-wide run to record. Whatever stops that, write() takes over: it either works or
// gives the true reason.
#include "formats/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/memory.h"

#define WINDOW_SIZE (256 * KIB)

static struct error *write_failure(const struct output_file *file)
{
    if (errno == EFBIG)
        return error_from_errno("cannot write %s past the file size limit (ulimit -f)", file->path);
    return error_from_errno("cannot write %s", file->path);
}

// The descriptor of ours that `path` stands for, or -1. These are the only links that we follow.
static int named_descriptor(const char *path)
{
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    static const char prefix[] = "/dev/fd/";
    if (strncmp(path, prefix, strlen(prefix)) != 0)
        return -1;
    char *end;
    long number = strtol(path + strlen(prefix), &end, 10);
    return !*end && number > 0 && number <= INT_MAX ? (int)number : -1;
}

static struct error *share_descriptor(struct output_file *file, int fd)
{
    if (fd == STDOUT_FILENO) {
        free(file->path);
        file->path = memory_string("standard output");
    }
    file->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return file->fd < 0 ? write_failure(file) : NULL;
}

static struct error *open_stream(struct output_file *file, bool is_fifo)
{
    // Without O_NONBLOCK, opening a FIFO waits for a reader.
    file->fd = open(file->path, O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
    if (file->fd < 0 && is_fifo && errno == ENXIO)
        return error_new("cannot write %s: it is a FIFO that nothing reads", file->path);
    struct stat status;
    if (file->fd < 0 || fstat(file->fd, &status) < 0 || fcntl(file->fd, F_SETFL, 0) < 0)
        return write_failure(file);
    if (!S_ISFIFO(status.st_mode) && !S_ISCHR(status.st_mode))
        return error_new("cannot write %s: it was replaced while being opened", file->path);
    return NULL;
}

// Permission bits do not tell whether a file can be made, least of all to root.
static struct error *try_directory(struct output_file *file)
{
    AUTO_FREE char *trial = memory_format("%s.XXXXXX", file->path);
    AUTO_CLOSE int fd = mkostemp(trial, O_CLOEXEC);
    if (fd < 0)
        return write_failure(file);
    unlink(trial);
    file->is_file = true;
    return NULL;
}

static struct error *examine_path(struct output_file *file)
{
    struct stat status;
    if (lstat(file->path, &status) < 0)
        return errno == ENOENT ? try_directory(file) : write_failure(file);
    switch (status.st_mode & S_IFMT) {
    case S_IFREG:
        return try_directory(file);
    case S_IFIFO:
    case S_IFCHR:
        return open_stream(file, S_ISFIFO(status.st_mode));
    case S_IFLNK:
        return error_new("cannot write %s: it is a symbolic link; name its target instead",
                         file->path);
    case S_IFDIR:
        return error_new("cannot write %s: it is a directory", file->path);
    default:
        return error_new("cannot write %s: it is a block device or a socket", file->path);
    }
}

struct error *output_file_init(struct output_file *file, const char *path)
{
    *file = (struct output_file){.path = memory_string(path), .fd = -1};
    if (!*path)
        return error_usage("the output file's name is empty");
    int named = named_descriptor(path);
    TRY(named >= 0 ? share_descriptor(file, named) : examine_path(file));
    if (file->fd >= 0 && isatty(file->fd))
        return error_new("cannot write a recording to %s: it is a terminal", file->path);
    return NULL;
}

static struct error *create_file(struct output_file *file)
{
    AUTO_FREE char *old = memory_format("%s.old", file->path);
    if (!file->spares_existing && rename(file->path, old) < 0 && errno != ENOENT)
        return error_from_errno("cannot keep %s as %s", file->path, old);
    // O_EXCL follows no link, should one have appeared since.
    file->fd = open(file->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file->fd < 0)
        return write_failure(file);
    file->is_mapped = true;
    return NULL;
}

static void unmap_window(struct output_file *file)
{
    if (file->window)
        munmap(file->window, WINDOW_SIZE);
    file->window = NULL;
}

static bool map_window(struct output_file *file)
{
    if (fallocate(file->fd, 0, (off_t)file->size, WINDOW_SIZE) < 0)
        return false;
    void *window =
        mmap(NULL, WINDOW_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, (off_t)file->size);
    file->window = window == MAP_FAILED ? NULL : window;
    return file->window;
}

// Gives back the unused end of the window. False, with errno set, on failure.
static bool stop_mapping(struct output_file *file)
{
    if (!file->is_mapped)
        return true;
    file->is_mapped = false;
    unmap_window(file);
    return ftruncate(file->fd, (off_t)file->size) == 0 &&
           lseek(file->fd, (off_t)file->size, SEEK_SET) >= 0;
}

// Returns how many bytes it took, as write() does.
static ssize_t write_window(struct output_file *file, const uint8_t *bytes, size_t size)
{
    size_t start = file->size % WINDOW_SIZE;
    size_t slack = start % (size_t)getpagesize();
    size = MIN(size, WINDOW_SIZE - start);
    // Pages are populated only now, since writeback protects those that have waited.
    if ((!file->window && !map_window(file)) ||
        madvise(file->window + start - slack, slack + size, MADV_POPULATE_WRITE) < 0)
        return stop_mapping(file) ? 0 : -1;
    memcpy(file->window + start, bytes, size);
    if (start + size == WINDOW_SIZE)
        unmap_window(file);
    return (ssize_t)size;
}

static struct error *write_all(struct output_file *file, const uint8_t *bytes, size_t size)
{
    while (size) {
        ssize_t taken =
            file->is_mapped ? write_window(file, bytes, size) : write(file->fd, bytes, size);
        if (taken < 0 && errno == EINTR)
            continue;
        if (taken < 0)
            return write_failure(file);
        bytes += taken;
        size -= (size_t)taken;
        file->size += (size_t)taken;
    }
    return NULL;
}

struct error *output_file_write(struct output_file *file, const void *bytes, size_t size)
{
    if (file->fd < 0)
        TRY(create_file(file));

    // The kernel sends these two to the thread that writes. Holding them back here, and not
    // ignoring them, leaves the profiled command's own dispositions as they were.
    sigset_t held;
    sigset_t before;
    sigemptyset(&held);
    sigaddset(&held, SIGXFSZ);
    sigaddset(&held, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    struct error *error = write_all(file, bytes, size);
    while (sigtimedwait(&held, NULL, &(struct timespec){0}) > 0)
        continue;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

struct error *output_file_close(struct output_file *file)
{
    if (file->fd < 0)
        return NULL;
    struct error *error = stop_mapping(file) ? NULL : write_failure(file);
    if (close(take_fd(&file->fd)) < 0 && !error)
        return write_failure(file);
    return error;
}

void output_file_deinit(struct output_file *file)
{
    error_free(output_file_close(file));
    free(file->path);
}
