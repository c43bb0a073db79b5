#include "formats/input.h"

#include <sys/stat.h>

#include "base/memory.h"
#include "formats/input_format.h"

#define MAGIC_SIZE 8

struct input {
    struct input_file file;
    const struct input_format *format;
    void *reader;
};

static const struct input_format *const formats[] = {&recording_format, &perf_data_format};

static struct error *choose_format(struct input *input)
{
    const char *name = input->file.name;
    struct cursor in;
    TRY(input_file_peek(&input->file, MAGIC_SIZE, &in));
    if (!cursor_left(&in))
        return error_new("%s is empty", name);

    // A file that ends inside a magic goes to that format, which says that it is cut short.
    struct bytes magic = cursor_bytes(&in, MIN(cursor_left(&in), MAGIC_SIZE));
    for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
        input->format = formats[i];
        if (memcmp(magic.data, input->format->magic, magic.size) == 0)
            return NULL;
    }
    if (memcmp(magic.data, "2ELIFREP", magic.size) == 0)
        return error_new(
            "%s is a perf.data file in big-endian byte order, which pfprof cannot read", name);
    return error_new("%s is not a recording", name);
}

struct error *input_open(const char *path, struct tables *tables, struct input **out)
{
    AUTO(input) struct input *input = NEW(struct input);
    TRY(input_file_init(&input->file, path));
    TRY(choose_format(input));
    TRY(input->format->open(&input->file, tables, &input->reader));
    *out = TAKE(input);
    return NULL;
}

struct error *input_read(struct input *input, struct sink *sink)
{
    return input->format->read(input->reader, sink);
}

double input_share_read(const struct input *input)
{
    // The kernel's offset, since a reader may be moving its own on another thread.
    off_t offset = lseek(input->file.fd, 0, SEEK_CUR);
    struct stat status;
    if (offset <= 0 || fstat(input->file.fd, &status) != 0)
        return 0;
    return (double)offset / (double)MAX(status.st_size, offset);
}

void input_free(struct input *input)
{
    if (input->reader)
        input->format->free(input->reader);
    input_file_deinit(&input->file);
    free(input);
}
