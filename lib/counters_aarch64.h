// Reading the PMU from user space on aarch64, which kernel.perf_user_access=1 allows.
#pragma once

#include <stdint.h>

#define CPU_COUNTER_INSTRUCTION "mrs"
// Bit 1 asks for user access. Bit 0 would ask for 64 bits as well, which most PMUs before Armv8.5
// then refuse, and the kernel extends a narrow counter anyway.
#define CPU_USER_ACCESS_CONFIG1 2

// The barrier keeps mrs from running ahead of the code that it measures.
#define READ_REGISTER(name, value) __asm__ volatile("isb; mrs %0, " name : "=r"(value)::"memory")

// A register's name is part of the instruction, so each needs one of its own.
__attribute__((always_inline)) static inline uint64_t cpu_read_counter(uint32_t number)
{
    uint64_t value = 0;
    // clang-format off
#define COUNTER(n, name) case n: READ_REGISTER(name, value); break;
#define EVENT(n) COUNTER(n, "pmevcntr" #n "_el0")
    switch (number) {
    EVENT(0)  EVENT(1)  EVENT(2)  EVENT(3)  EVENT(4)  EVENT(5)  EVENT(6)  EVENT(7)
    EVENT(8)  EVENT(9)  EVENT(10) EVENT(11) EVENT(12) EVENT(13) EVENT(14) EVENT(15)
    EVENT(16) EVENT(17) EVENT(18) EVENT(19) EVENT(20) EVENT(21) EVENT(22) EVENT(23)
    EVENT(24) EVENT(25) EVENT(26) EVENT(27) EVENT(28) EVENT(29) EVENT(30)
    COUNTER(31, "pmccntr_el0")
    COUNTER(32, "s3_3_c9_c4_0") // pmicntr_el0, a name that older assemblers lack
    }
#undef EVENT
#undef COUNTER
    // clang-format on
    return value;
}

__attribute__((always_inline)) static inline uint64_t cpu_read_clock(void)
{
    uint64_t value;
    READ_REGISTER("cntvct_el0", value);
    return value;
}
