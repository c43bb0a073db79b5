// For other toolchains, which the tests run themselves. It faults in a leaf of its own and in one
// of libc, if it has a libc. Neither leaf has a frame.
#define PAGES 8
#define STRIDE 65536
#if __has_attribute(noipa)
#define FRAME __attribute__((noipa))
#else
#define FRAME __attribute__((noinline))
#endif

static char pages[2 * PAGES + 1][STRIDE];

static FRAME void touch(char *page)
{
    *(volatile char *)page = 1;
}

static FRAME void inner(__SIZE_TYPE__ size)
{
    for (int i = 1; i <= PAGES; i++) {
        touch(pages[i]);
#if __STDC_HOSTED__
        __builtin_memset(pages[PAGES + i], 1, size);
#endif
    }
}

static FRAME void outer(void)
{
    inner(1);
}

FRAME int main(void)
{
    outer();
    return 0;
}

#if !__STDC_HOSTED__
// For 32-bit x86.
__asm__(".text\n"
        ".globl _start\n"
        ".type _start, @function\n"
        "_start: xor %ebp, %ebp\n"
        "call main\n"
        "mov %eax, %ebx\n"
        "mov $1, %eax\n"
        "int $0x80\n"
        ".size _start, . - _start");
#endif
