#include <unistd.h>

#include "passes.h"
#include "plant.h"

static volatile size_t effect;

FRAME size_t leave_early(size_t turn)
{
    if (turn % 3 == 0)
        return 1;
    effect += (size_t)getpid();
    if (turn % 3 == 1)
        return 2;
    return (size_t)getppid() + effect;
}

FRAME static size_t even_tail(size_t turn)
{
    return effect + turn;
}

FRAME static size_t odd_tail(size_t turn)
{
    return effect - turn;
}

FRAME size_t call_tail(size_t turn)
{
    effect++;
    return turn % 2 ? odd_tail(turn) : even_tail(turn);
}

FRAME static void namesake(void)
{
    effect += 3;
}

void call_other_namesake(void)
{
    namesake();
}
