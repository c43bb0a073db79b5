// hidden SCENARIO: takes faults that raise no perf event.
#include <sys/mman.h>
#include <sys/prctl.h>

#include "plant.h"

// Within the usual locked-memory limit of 8 MiB.
#define SIZE ((size_t)6 << 20)

static void plant_populate(void)
{
    long before = faults_so_far();
    struct region region = region_anonymous("hidden", SIZE / page_size(), MAP_POPULATE);
    region_print(&region, faults_so_far() - before);
}

static void plant_mlock(void)
{
    struct region region = region_anonymous("hidden", SIZE / page_size(), 0);
    long before = faults_so_far();
    require_or_skip(mlock(region.start, SIZE) == 0, "mlock");
    region_print(&region, faults_so_far() - before);
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {
        {"populate", plant_populate},
        {"mlock", plant_mlock},
    };
    require(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0, "PR_SET_THP_DISABLE");
    RUN_SCENARIO(scenarios, arguments);
    return 0;
}
