#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"

static struct error *error_make(enum error_class class, const char *format, va_list arguments)
{
    struct error *error = NEW(struct error);
    error->class = class;
    error->message = memory_vformat(format, arguments);
    return error;
}

struct error *error_new(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct error *error = error_make(ERROR_FAILURE, format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct error *error = error_make(ERROR_USAGE, format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_from_errno(const char *format, ...)
{
    int code = errno;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *action = memory_vformat(format, arguments);
    va_end(arguments);

    struct error *error = error_new("%s: %s", action, strerror(code));
    error->code = code;
    return error;
}

struct error *error_context(struct error *error, const char *format, ...)
{
    if (!error)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *context = memory_vformat(format, arguments);
    va_end(arguments);

    AUTO_FREE char *cause = error->message;
    error->message = memory_format("%s: %s", context, cause);
    return error;
}

struct error *error_first(struct error *first, struct error *second)
{
    if (!first)
        return second;
    error_free(second);
    return first;
}

void error_free(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}
