// A stand-in for an image server, for tests of the code view. Each thumbnail is drawn on a fresh
// canvas, and so takes one fault for each of its pages.
//
//     thumbs [COUNT]
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#define KEPT static __attribute__((noinline, used))

enum {
    PIXELS = 256 * 256,
    BYTES = PIXELS * sizeof(uint32_t),
};

volatile uint32_t last_checksum;

KEPT uint32_t *new_canvas(void)
{
    void *canvas = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (canvas == MAP_FAILED)
        abort();
    return canvas;
}

KEPT void encode(const uint32_t *canvas)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < PIXELS; i += 16)
        sum = sum * 31 + canvas[i];
    last_checksum = sum;
}

KEPT void render(uint32_t shade)
{
    uint32_t *canvas = new_canvas();
    for (size_t i = 0; i < PIXELS; i++)
        canvas[i] = shade + i;
    encode(canvas);
    munmap(canvas, BYTES);
}

int main(int argc, char **argv)
{
    uint64_t count = argc > 1 ? strtoull(argv[1], NULL, 10) : UINT64_MAX;
    for (uint64_t i = 0; i < count; i++)
        render((uint32_t)i);
    return 0;
}
