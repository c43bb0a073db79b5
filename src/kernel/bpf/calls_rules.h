// What kernel/calls.c tells calls.bpf.c about this architecture, so that one bytecode serves all.
#pragma once

#include <linux/types.h>

#define CALL_NUMBER_LIMIT 512
#define CALL_ARGUMENTS 3

enum call_shape {
    SHAPE_OTHER,
    SHAPE_TRANSFER, // (descriptor, buffer, size)
    SHAPE_FORK,
    SHAPE_CLONE,
    SHAPE_CLONE3,
    // The rest wait for nothing but memory.
    SHAPE_MEMORY, // whose arguments do not say where
    SHAPE_RANGE,  // (address, size)
    SHAPE_MMAP,
    SHAPE_MUNMAP,
    SHAPE_BRK,
    SHAPE_MADVISE,
    SHAPE_MREMAP,
};

// Offsets are into the registers that the kernel saved.
struct calls_rules {
    __u8 shapes[CALL_NUMBER_LIMIT];
    __u32 argument_offsets[CALL_ARGUMENTS];
    __u32 mode_offset;
    __u64 mode_mask; // a 64-bit task has `native_mode` in these bits; others have other numbers
    __u64 native_mode;
    __u64 page_size;
    __u64 slower_than; // if not 0, only populating is reported, and with a stack only if slower
};
