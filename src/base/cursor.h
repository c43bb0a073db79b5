// The one reader for bytes that come from outside. A read past the end gives 0 or NULL and sets
// `failed`, which stays set: read a whole structure, then check once. Numbers are little-endian.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// Bytes that someone else owns.
struct bytes {
    const uint8_t *data;
    size_t size;
};

struct cursor {
    const uint8_t *data;
    size_t size;
    size_t offset;
    bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
    return (struct cursor){.data = data, .size = size};
}

static inline size_t cursor_left(const struct cursor *in)
{
    return in->size - in->offset;
}

static inline void cursor_fail(struct cursor *in)
{
    in->failed = true;
    in->offset = in->size;
}

static inline void cursor_seek(struct cursor *in, uint64_t offset)
{
    if (in->failed || offset > in->size)
        cursor_fail(in);
    else
        in->offset = offset;
}

// Steps over `size` bytes and returns them. Empty if fewer are left.
static inline struct bytes cursor_bytes(struct cursor *in, uint64_t size)
{
    if (__builtin_expect(size > cursor_left(in), 0)) {
        cursor_fail(in);
        return (struct bytes){0};
    }
    struct bytes bytes = {size ? in->data + in->offset : NULL, size};
    in->offset += size;
    return bytes;
}

// The same for `count` items, where the product may overflow.
static inline struct bytes cursor_array(struct cursor *in, uint64_t count, size_t item_size)
{
    uint64_t size;
    return cursor_bytes(in, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

static inline void cursor_skip(struct cursor *in, uint64_t size)
{
    cursor_bytes(in, size);
}

// A cursor over the next `size` bytes, which `in` steps over.
static inline struct cursor cursor_split(struct cursor *in, uint64_t size)
{
    struct bytes part = cursor_bytes(in, size);
    return (struct cursor){.data = part.data, .size = part.size, .failed = in->failed};
}

// An unsigned number of 1 to 8 bytes.
static inline uint64_t cursor_uint(struct cursor *in, size_t size)
{
    uint64_t value = 0;
    if (__builtin_expect(size > cursor_left(in), 0)) {
        cursor_fail(in);
        return 0;
    }
    memcpy(&value, in->data + in->offset, size);
    in->offset += size;
    return value;
}

static inline uint8_t cursor_u8(struct cursor *in)
{
    return (uint8_t)cursor_uint(in, 1);
}

static inline uint16_t cursor_u16(struct cursor *in)
{
    return (uint16_t)cursor_uint(in, 2);
}

static inline uint32_t cursor_u32(struct cursor *in)
{
    return (uint32_t)cursor_uint(in, 4);
}

static inline uint64_t cursor_u64(struct cursor *in)
{
    return cursor_uint(in, 8);
}

static inline uint64_t cursor_uleb(struct cursor *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(in);
    return 0;
}

static inline int64_t cursor_sleb(struct cursor *in)
{
    size_t start = in->offset;
    uint64_t value = cursor_uleb(in);
    size_t bits = 7 * (in->offset - start);
    if (!in->failed && bits < 64 && (value >> (bits - 1) & 1))
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

// A NUL-terminated string. "" if the terminator is missing.
static inline const char *cursor_string(struct cursor *in)
{
    const uint8_t *end = cursor_left(in) ? memchr(in->data + in->offset, 0, cursor_left(in)) : NULL;
    if (!end) {
        cursor_fail(in);
        return "";
    }
    const char *text = (const char *)in->data + in->offset;
    in->offset = (size_t)(end - in->data) + 1;
    return text;
}
