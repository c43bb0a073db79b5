#include "formats/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/memory.h"

#define READ_AHEAD (128 * KIB)

struct error *input_file_init(struct input_file *file, const char *path)
{
    bool is_standard = strcmp(path, "-") == 0;
    *file = (struct input_file){.name = memory_string(is_standard ? "standard input" : path)};
    file->fd = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                           : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (file->fd < 0)
        return error_from_errno("cannot open %s", file->name);
    if (isatty(file->fd))
        return error_new("cannot read a recording from %s: it is a terminal", file->name);
    return NULL;
}

static struct error *fill(struct input_file *file, size_t size)
{
    struct buffer *held = &file->held;
    // Waiting until half is spent bounds how often any byte is moved.
    if (file->next > held->count / 2) {
        held->count -= file->next;
        memmove(held->items, held->items + file->next, held->count);
        file->next = 0;
    }
    size_t end = file->next + size;
    vector_reserve(held, end + READ_AHEAD);
    while (held->count < end && !file->has_ended) {
        ssize_t got = read(file->fd, held->items + held->count, end + READ_AHEAD - held->count);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return error_from_errno("cannot read %s", file->name);
        held->count += (size_t)got;
        file->has_ended = got == 0;
    }
    return NULL;
}

struct error *input_file_peek(struct input_file *file, size_t size, struct cursor *out)
{
    if (file->held.count - file->next < size && !file->has_ended)
        TRY(fill(file, size));
    *out = cursor_over(file->held.items + file->next, file->held.count - file->next);
    return NULL;
}

void input_file_skip(struct input_file *file, size_t size)
{
    file->next += size;
    file->offset += size;
}

void input_file_deinit(struct input_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    vector_deinit(&file->held);
    free(file->name);
}
