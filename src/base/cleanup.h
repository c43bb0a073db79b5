// Scoped cleanup: a variable declared with one of these is released when it goes out of scope.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define AUTO_FREE __attribute__((cleanup(cleanup_free)))
#define AUTO_CLOSE __attribute__((cleanup(cleanup_close)))
#define AUTO_FCLOSE __attribute__((cleanup(cleanup_fclose)))

// After DEFINE_AUTO(thing), `AUTO(thing) struct thing *x` ends with thing_free(x) unless NULL.
#define AUTO(type) __attribute__((cleanup(type##_cleanup)))
#define DEFINE_AUTO(type)                                  \
    static inline void type##_cleanup(struct type **owner) \
    {                                                      \
        if (*owner)                                        \
            type##_free(*owner);                           \
    }

// `AUTO_DEINIT(thing) struct thing x` ends with thing_deinit(&x).
#define AUTO_DEINIT(type) __attribute__((cleanup(type##_deinit)))

// Moves a pointer or a descriptor out of a scoped variable.
#define TAKE(pointer)                           \
    ({                                          \
        __typeof__(pointer) taken_ = (pointer); \
        (pointer) = NULL;                       \
        taken_;                                 \
    })

static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

static inline void cleanup_free(void *owner)
{
    free(*(void **)owner);
}

static inline void cleanup_close(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

static inline void cleanup_fclose(FILE **file)
{
    if (*file)
        fclose(*file);
}
