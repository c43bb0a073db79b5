// Calls a function 100 times, of which every fourth ends in an exception that unwinds through it.
#include <cstdio>
#include <stdexcept>
#include <string>

extern "C" {
#include "plant.h"
}

namespace shop
{

FRAME void check(int turn)
{
    if (turn % 4 == 0)
        throw std::runtime_error("refused");
}

FRAME size_t order(int turn)
{
    std::string label(100, 'x');
    check(turn);
    return label.size();
}

} // namespace shop

int main()
{
    int caught = 0;
    for (int turn = 0; turn < 100; turn++) {
        try {
            shop::order(turn);
        } catch (const std::runtime_error &) {
            caught++;
        }
    }
    std::printf("%d\n", caught);
}
