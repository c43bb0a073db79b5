// stacks SCENARIO [MICROSECONDS]: plants faults under call chains that are known. A pause before
// them lets the recorder empty its buffer, which large stack copies fill during start-up.
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "plant.h"

#define PAGES 16

// A signal handler and a comparison take no argument of ours.
static struct region region;

static FRAME void inner(void)
{
    write_pages(&region);
}

static FRAME void outer(void)
{
    inner();
}

static FRAME int compare(const void *left, const void *right)
{
    inner();
    return 0;
}

static FRAME void through_qsort(void)
{
    int pair[2] = {0};
    qsort(pair, 2, sizeof(*pair), compare);
}

static FRAME void into_memset(void)
{
    long before = faults_so_far();
    memset(region.start, 1, region.count * region.stride);
    region_print(&region, faults_so_far() - before);
}

static FRAME void on_signal(int number)
{
    inner();
}

static FRAME void through_signal(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    raise(SIGUSR1);
}

static FRAME void deep(void)
{
    descend(24, write_pages, &region);
}

static FRAME void into_kernel(void)
{
    size_t size = region.count * region.stride;
    int fd = open("/dev/zero", O_RDONLY);
    long before = faults_so_far();
    require(read(fd, region.start, size) == (ssize_t)size, "read");
    region_print(&region, faults_so_far() - before);
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {
        {"plain", outer},           {"qsort", through_qsort}, {"memset", into_memset},
        {"signal", through_signal}, {"deep", deep},           {"kernel", into_kernel},
    };
    region = region_anonymous("stack", PAGES, 0);
    if (count > 2)
        sleep_microseconds(parse_number(arguments[2]));
    RUN_SCENARIO(scenarios, arguments);
    return 0;
}
