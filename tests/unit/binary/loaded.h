// Finds the file behind an address of the test's own process.
#pragma once

#include <fcntl.h>
#include <link.h>

#include "binary/binary.h"

struct loaded {
    uintptr_t address;
    const char *path; // NULL if no file holds the address
    uint64_t offset;
    uintptr_t bias;
};

static inline int match_segment(struct dl_phdr_info *object, size_t size, void *context)
{
    struct loaded *place = context;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        uint64_t within = place->address - object->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && within < segment->p_filesz) {
            place->path = object->dlpi_name[0] ? object->dlpi_name : "/proc/self/exe";
            place->offset = segment->p_offset + within;
            place->bias = object->dlpi_addr;
            return 1;
        }
    }
    return 0;
}

static inline struct loaded loaded_at(uintptr_t address)
{
    struct loaded place = {.address = address};
    dl_iterate_phdr(match_segment, &place);
    return place;
}

static inline struct binary *loaded_open(struct loaded place)
{
    return binary_from_fd(open(place.path, O_RDONLY | O_CLOEXEC), place.path);
}
