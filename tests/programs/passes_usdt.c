// Goes from one static probe to another 100 times.
#include <sys/sdt.h>
#include <unistd.h>

int main(void)
{
    for (int turn = 0; turn < 100; turn++) {
        DTRACE_PROBE(shop, begin);
        usleep(100);
        DTRACE_PROBE(shop, end);
    }
    return 0;
}
