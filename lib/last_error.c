#include "last_error.h"

#include <stdarg.h>
#include <stdio.h>

#include "pfprof.h"

// Small, since a library that is loaded by dlopen() has little thread-local space to draw on.
static _Thread_local char line[320];

int last_error_set(int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    // It may quote the caller's text, and has to stay one line.
    for (char *at = line; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = '?';
    }
    return -code;
}

const char *pfprof_last_error(void)
{
    return line;
}
