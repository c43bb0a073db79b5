#include "kernel/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

#include "base/cleanup.h"
#include "base/memory.h"

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

struct directory directory_list(int at, const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    AUTO_FREE char *path = memory_vformat(path_format, arguments);
    va_end(arguments);
    struct dirent **items = NULL;
    int count = scandirat(at, path, &items, is_visible, versionsort);
    return (struct directory){items, (size_t)MAX(count, 0)};
}

const char *directory_name(const struct directory *directory, size_t index)
{
    return directory->items[index]->d_name;
}

void directory_deinit(struct directory *directory)
{
    for (size_t i = 0; i < directory->count; i++)
        free(directory->items[i]);
    free(directory->items);
}

char *directory_read(int at, const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    AUTO_FREE char *path = memory_vformat(path_format, arguments);
    va_end(arguments);
    AUTO_CLOSE int fd = openat(at, path, O_RDONLY | O_CLOEXEC);
    AUTO_FCLOSE FILE *file = fd < 0 ? NULL : fdopen(take_fd(&fd), "r");
    if (!file)
        return NULL;
    AUTO_FREE char *text = NULL;
    size_t capacity = 0;
    errno = ENODATA;
    return getdelim(&text, &capacity, '\0', file) < 0 ? NULL : TAKE(text);
}
