// Plants faults under a C++ name.
extern "C" {
#include "plant.h"
}

namespace garden
{
template <typename Seed> struct Bed {
    FRAME void sow(Seed pages)
    {
        region planted = region_anonymous("stack", pages, 0);
        write_pages(&planted);
    }
};
} // namespace garden

int main()
{
    garden::Bed<int>().sow(16);
}
