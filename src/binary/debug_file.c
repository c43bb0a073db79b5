#include "binary/debug_file.h"

#include <zlib.h>

#include "base/file.h"
#include "base/memory.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define MAX_BUILD_ID_SIZE 64
#define MAX_CHECKSUMMED_SIZE (4 * GIB)

// What the right debug file must have.
struct identity {
    struct bytes build_id;
    uint32_t checksum;
};

static bool has_identity(struct elf_file *file, const struct identity *wanted)
{
    if (wanted->build_id.size) {
        struct bytes id = elf_file_build_id(file);
        return id.size == wanted->build_id.size &&
               memcmp(id.data, wanted->build_id.data, id.size) == 0;
    }
    AUTO_FREE uint8_t *buffer = NEW_ARRAY(uint8_t, MIB);
    uLong checksum = 0;
    for (size_t at = 0, size;
         at < MAX_CHECKSUMMED_SIZE && (size = elf_file_copy(file, at, buffer, MIB)); at += size)
        checksum = crc32_z(checksum, buffer, size);
    return checksum == wanted->checksum;
}

static struct elf_file *open_matching(const char *path, const struct identity *wanted)
{
    int fd = file_open_regular(path);
    if (fd < 0)
        return NULL;
    AUTO(elf_file) struct elf_file *file = elf_file_from_fd(fd);
    struct elf_section symbols;
    if (!file || !elf_file_section_of_type(file, SHT_SYMTAB, &symbols))
        return NULL;
    return has_identity(file, wanted) ? TAKE(file) : NULL;
}

static struct elf_file *open_by_build_id(const struct identity *wanted)
{
    struct bytes id = wanted->build_id;
    if (id.size < 2 || id.size > MAX_BUILD_ID_SIZE)
        return NULL;
    char digits[2 * MAX_BUILD_ID_SIZE + 1];
    for (size_t i = 0; i < id.size; i++)
        snprintf(digits + 2 * i, 3, "%02x", id.data[i]);
    AUTO_FREE char *path =
        memory_format(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", digits, digits + 2);
    return open_matching(path, wanted);
}

static struct elf_file *open_by_link(struct elf_file *file, const char *path,
                                     struct identity *wanted)
{
    static const struct {
        const char *root;
        const char *subfolder;
    } places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_FOLDER, ""}};

    struct elf_section section;
    if (!elf_file_section_named(file, ".gnu_debuglink", &section))
        return NULL;
    struct bytes link = elf_section_bytes(&section);
    struct cursor in = cursor_over(link.data, link.size);
    const char *name = cursor_string(&in);
    cursor_seek(&in, roundup(in.offset, 4));
    wanted->checksum = cursor_u32(&in);
    if (in.failed || strchr(name, '/'))
        return NULL;

    int folder_length = (int)(basename(path) - path);
    struct elf_file *found = NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(places) && !found; i++) {
        AUTO_FREE char *candidate = memory_format("%s%.*s%s%s", places[i].root, folder_length, path,
                                                  places[i].subfolder, name);
        found = open_matching(candidate, wanted);
    }
    return found;
}

struct elf_file *debug_file_open(struct elf_file *file, const char *path)
{
    struct identity wanted = {.build_id = elf_file_build_id(file)};
    struct elf_file *found = open_by_build_id(&wanted);
    return found ? found : open_by_link(file, path, &wanted);
}
