// Plants faults on pages that it has sent to swap.
#include <sys/mman.h>

#include "plant.h"

int main(void)
{
    // Far apart, so that reading one back does not bring in the next.
    const size_t count = 24, spacing = 64;
    struct region region = region_anonymous("swap", count * spacing, 0);
    region.count = count;
    region.stride *= spacing;
    for (size_t i = 0; i < count; i++)
        region.start[i * region.stride] = 1;
    require(madvise(region.start, count * region.stride, MADV_PAGEOUT) == 0, "madvise");

    // Until the writes have ended and the pages are reclaimed, they are still in the swap cache.
    sleep_microseconds(300000);
    read_pages(&region);
    return 0;
}
