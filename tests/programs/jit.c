// jit MAP: makes code that faults, as a JIT compiler would, and appends its name to the file MAP.
// The second function is listed long after the first has run.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "plant.h"

// Writes a zero byte to its argument, and returns.
#if defined(__x86_64__)
static const uint8_t store[] = {0xc6, 0x07, 0x00, 0xc3};
#else
static const uint32_t store[] = {0x3900001f, 0xd65f03c0};
#endif

static void compile_and_run(FILE *map, const char *name)
{
    char *code = mmap(NULL, page_size(), PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require_or_skip(code != MAP_FAILED, "map writable code");
    memcpy(code, store, sizeof(store));
    __builtin___clear_cache(code, code + sizeof(store));
    fprintf(map, "%p %zx made %s\n", (void *)code, sizeof(store), name);
    fflush(map);

    struct region region = region_anonymous(name, 1, 0);
    long before = faults_so_far();
    ((void (*)(char *))code)(region.start);
    region_print(&region, faults_so_far() - before);
    sleep_microseconds(700000);
}

int main(int count, char **arguments)
{
    FILE *map = fopen(arguments[1], "a");
    require(map, "open the map");
    compile_and_run(map, "first");
    compile_and_run(map, "second");
    return fclose(map);
}
