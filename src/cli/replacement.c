#include "cli/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/memory.h"

static bool names_descriptor(const char *path)
{
    return !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0 ||
           strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0;
}

static mode_t usual_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

struct error *replacement_open(struct replacement *file, const char *path)
{
    if (names_descriptor(path))
        return output_open(path, stdout, &file->output);
    if (!*path)
        return error_usage("the output file's name is empty");
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists ? !S_ISREG(old.st_mode) : errno != ENOENT)
        return output_open(path, NULL, &file->output);

    file->target = exists ? realpath(path, NULL) : memory_string(path);
    if (!file->target || (exists && access(path, W_OK) != 0))
        return error_from_errno("cannot write %s", path);
    AUTO_FREE char *draft = memory_format("%s.XXXXXX", file->target);
    AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return error_from_errno("cannot write %s", path);
    file->draft = TAKE(draft);
    fchmod(fd, exists ? old.st_mode & ACCESSPERMS : usual_mode());
    FILE *stream = fdopen(fd, "w");
    if (!stream)
        return error_from_errno("cannot write %s", path);
    take_fd(&fd);
    file->output = (struct output){stream, path};
    return NULL;
}

struct error *replacement_commit(struct replacement *file)
{
    TRY(output_close(&file->output));
    if (file->draft && rename(file->draft, file->target) != 0)
        return error_from_errno("cannot write %s", file->target);
    free(TAKE(file->draft));
    return NULL;
}

void replacement_deinit(struct replacement *file)
{
    output_deinit(&file->output);
    if (file->draft)
        unlink(file->draft);
    free(file->draft);
    free(file->target);
}
