// Regions from C++. It is also built with PFPROF_DISABLE, and then without the library.
#include <pfprof.h>

static void fail()
{
    PFPROF_REGION("thrown through");
    throw 1;
}

int main()
{
    int evaluated = 0;
    pfprof_regions_setup(nullptr, 0);
    pfprof_mark("start");
    pfprof_region_begin(++evaluated ? "outer" : "");
    try {
        fail();
    } catch (int) {
        PFPROF_REGION("caught");
    }
    pfprof_region_end();
    printf("%d\n", evaluated);
    return pfprof_regions_print(stdout, PFPROF_JSON);
}
