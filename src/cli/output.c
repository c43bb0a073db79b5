#include "cli/output.h"

#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/destination.h"

struct error *output_adopt(int fd, const char *path, struct output *out)
{
    AUTO_CLOSE int owned = fd;
    FILE *stream = fdopen(owned, "w");
    if (!stream)
        return error_from_errno("cannot write %s", path);
    take_fd(&owned);
    *out = (struct output){stream, path};
    return NULL;
}

static struct error *open_path(const char *path, int how, struct output *out)
{
    int fd;
    TRY(destination_open(path, how, &fd));
    return output_adopt(fd, path, out);
}

struct error *output_open(const char *path, FILE *otherwise, struct output *out)
{
    if (path && strcmp(path, "-") != 0)
        return open_path(path, O_TRUNC, out);
    *out = (struct output){path ? stdout : otherwise};
    return NULL;
}

struct error *output_append(const char *path, struct output *out)
{
    return open_path(path, O_APPEND, out);
}

struct error *output_close(struct output *output)
{
    const char *path = TAKE(output->path);
    if (!path)
        return NULL;
    bool has_failed = ferror(output->stream);
    if (fclose(output->stream) != 0 || has_failed)
        return error_from_errno("cannot write %s", path);
    return NULL;
}

void output_deinit(struct output *output)
{
    error_free(output_close(output));
}

struct error *option_json(const char *text, void *member)
{
    bool is_file = text && strcmp(text, "-") != 0;
    *(struct json_choice *)member = (struct json_choice){true, is_file ? text : NULL};
    return NULL;
}

struct error *outputs_open(const struct json_choice *json, const char *path, FILE *otherwise,
                           struct outputs *out)
{
    if (json->path)
        TRY(output_open(json->path, NULL, &out->json));
    return output_open(path, otherwise, json->is_wanted && !json->path ? &out->json : &out->text);
}

struct error *outputs_close(struct outputs *outputs)
{
    return error_first(output_close(&outputs->text), output_close(&outputs->json));
}

void outputs_deinit(struct outputs *outputs)
{
    output_deinit(&outputs->text);
    output_deinit(&outputs->json);
}
