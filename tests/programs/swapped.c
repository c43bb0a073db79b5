// swapped RECLAIM: plants faults on pages that it has sent to swap, through the memory.reclaim
// file of its cgroup.
#include <fcntl.h>
#include <stdio.h>

#include "plant.h"

int main(int argument_count, char **arguments)
{
    // Far apart, so that reading one back does not bring in the next.
    const size_t count = 24, spacing = 64;
    struct region region = region_anonymous("swap", count * spacing, 0);
    region.count = count;
    region.stride *= spacing;
    for (size_t i = 0; i < count; i++)
        region.start[i * region.stride] = 1;

    // One round writes the pages out, and a later one frees them. Each fails for asking too much.
    int reclaim = open(arguments[1], O_WRONLY);
    require(reclaim >= 0, arguments[1]);
    for (int round = 0; round < 4; round++) {
        dprintf(reclaim, "1G");
        sleep_microseconds(100000);
    }
    read_pages(&region);
    return 0;
}
