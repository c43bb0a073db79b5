#include "binary/locator.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"

struct locator {
    struct locator_settings settings;
    locator_notice *notice;
    void *context;
};

struct locator *locator_new(const struct locator_settings *settings, locator_notice *notice,
                            void *context)
{
    struct locator *locator = NEW(struct locator);
    *locator = (struct locator){*settings, notice, context};
    return locator;
}

void locator_free(struct locator *locator)
{
    free(locator);
}

static bool has_build_id(struct binary *binary, const char *wanted)
{
    struct bytes id = binary_build_id(binary);
    if (strlen(wanted) != 2 * id.size)
        return false;
    for (size_t i = 0; i < id.size; i++) {
        char digits[3];
        snprintf(digits, sizeof(digits), "%02x", id.data[i]);
        if (memcmp(digits, wanted + 2 * i, 2) != 0)
            return false;
    }
    return true;
}

struct binary *locator_open(struct locator *locator, const char *path, const char *build_id)
{
    const char *root = locator->settings.symfs;
    AUTO_FREE char *local = memory_format("%s%s", root ? root : "", path);
    int fd = file_open_regular(local);
    struct binary *binary = fd < 0 ? NULL : binary_from_fd(fd, local);
    if (binary && (!build_id || has_build_id(binary, build_id)))
        return binary;
    binary_free(binary);
    AUTO_FREE char *line = memory_format("%s is missing, or is not the one recorded", path);
    locator->notice(locator->context, line);
    return NULL;
}

struct binary *locator_open_kernel(struct locator *locator, const struct kernel_identity *kernel)
{
    const char *path = locator->settings.kallsyms;
    return binary_from_kallsyms(path ? path : "/proc/kallsyms");
}

struct binary *locator_open_jit(struct locator *locator, int pid)
{
    return NULL;
}
