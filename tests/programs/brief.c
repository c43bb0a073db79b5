// brief [MILLISECONDS]: plants faults, and ends 50 ms after it started unless told otherwise.
#include "plant.h"

static FRAME void touch(void)
{
    struct region region = region_anonymous("brief", 8, 0);
    write_pages(&region);
}

int main(int count, char **arguments)
{
    uint64_t end = now() + (count > 1 ? parse_number(arguments[1]) : 50) * 1000000;
    touch();
    uint64_t touched = now();
    if (touched < end)
        sleep_microseconds((end - touched) / 1000);
    return 0;
}
