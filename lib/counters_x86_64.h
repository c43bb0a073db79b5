// Reading the PMU from user space on x86-64.
#pragma once

#include <stdint.h>

#define CPU_COUNTER_INSTRUCTION "rdpmc"
#define CPU_USER_ACCESS_CONFIG1 0 // mapping the event is all that it takes

// The fence keeps rdpmc from running ahead of the code that it measures.
__attribute__((always_inline)) static inline uint64_t cpu_read_counter(uint32_t number)
{
    uint32_t low, high;
    __asm__ volatile("lfence; rdpmc" : "=a"(low), "=d"(high) : "c"(number) : "memory");
    return (uint64_t)high << 32 | low;
}

__attribute__((always_inline)) static inline uint64_t cpu_read_clock(void)
{
    return __builtin_ia32_rdtsc();
}
