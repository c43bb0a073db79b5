// cmocka, after the headers that it needs, and assertions about errors.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

#define assert_ok(call)                      \
    do {                                     \
        struct error *error_ = (call);       \
        if (error_)                          \
            fail_msg("%s", error_->message); \
    } while (0)

// The call fails, and its message holds `text`.
#define assert_fails_with(call, text)                                  \
    do {                                                               \
        struct error *error_ = (call);                                 \
        if (!error_ || !strstr(error_->message, text))                 \
            fail_msg("got: %s", error_ ? error_->message : "success"); \
        error_free(error_);                                            \
    } while (0)
