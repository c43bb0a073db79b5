#include "cli/replacement.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/destination.h"
#include "base/memory.h"

static mode_t usual_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

struct error *replacement_open(struct replacement *file, const char *path)
{
    if (!path || strcmp(path, "-") == 0)
        return output_open(path, stdout, &file->output);
    int fd;
    TRY(destination_open_stream(path, &fd));
    if (fd >= 0)
        return output_adopt(fd, path, &file->output);

    struct stat old;
    bool exists = lstat(path, &old) == 0 && S_ISREG(old.st_mode);
    if (exists && access(path, W_OK) != 0)
        return error_from_errno("cannot write %s", path);
    AUTO_FREE char *draft = memory_format("%s.XXXXXX", path);
    fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return error_from_errno("cannot write %s", path);
    file->target = memory_string(path);
    file->draft = TAKE(draft);
    fchmod(fd, exists ? old.st_mode & ACCESSPERMS : usual_mode());
    return output_adopt(fd, path, &file->output);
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
