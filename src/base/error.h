// Errors are values. A call that can fail returns NULL or an error that its caller then owns.
#pragma once

#include "base/macros.h"

// What went wrong, as far as the exit status depends on it.
enum error_class {
    ERROR_FAILURE,
    ERROR_USAGE,
    ERROR_COMMAND_NOT_FOUND,
    ERROR_COMMAND_NOT_RUNNABLE,
};

struct error {
    enum error_class class;
    int code;      // the errno behind it, or 0
    char *message; // one line that names the cause, with no full stop
};

MUST_USE struct error *error_new(const char *format, ...) PRINTF_LIKE(1, 2);
MUST_USE struct error *error_usage(const char *format, ...) PRINTF_LIKE(1, 2);

// Appends ": " and the text of errno.
MUST_USE struct error *error_from_errno(const char *format, ...) PRINTF_LIKE(1, 2);

// Puts "CONTEXT: " before the message. NULL stays NULL.
MUST_USE struct error *error_context(struct error *error, const char *format, ...)
    PRINTF_LIKE(2, 3);

// Returns the first that is not NULL, and frees the other.
MUST_USE struct error *error_first(struct error *first, struct error *second);

void error_free(struct error *error);

// Returns from the calling function if `call` fails.
#define TRY(call)                      \
    do {                               \
        struct error *error_ = (call); \
        if (error_)                    \
            return error_;             \
    } while (0)
