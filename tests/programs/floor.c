// floor COMMAND...: the least that timing faults with their stacks can cost. It has the kernel
// write a sample at each entry, and one with 16 KiB of stack at each completion, and throws them
// away.
#include <linux/perf_event.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "plant.h"

#define CPU_LIMIT 1024

static int open_event(uint64_t config, int cpu, size_t ring_size)
{
    bool is_entry = config == PERF_COUNT_SW_PAGE_FAULTS;
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attributes),
        .config = config,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
                       (is_entry ? 0 : PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER),
        .sample_regs_user = is_entry ? 0 : 0x1ff,
        .sample_stack_user = is_entry ? 0 : 16 << 10,
        .disabled = 1,
        .enable_on_exec = 1,
        .inherit = 1,
        .exclude_kernel = 1,
        .watermark = 1,
        .wakeup_watermark = (uint32_t)ring_size / 4,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    require(fd >= 0, "perf_event_open");
    return fd;
}

int main(int count, char **arguments)
{
    static struct pollfd waits[CPU_LIMIT];
    int cpus = get_nprocs();
    require(cpus <= CPU_LIMIT, "too many CPUs");
    size_t ring_size = (size_t)4 << 20;
    while (ring_size * (size_t)cpus > (size_t)4 << 20)
        ring_size /= 2;

    for (int cpu = 0; cpu < cpus; cpu++) {
        int fd = open_event(PERF_COUNT_SW_PAGE_FAULTS, cpu, ring_size);
        // Mapped read-only, the ring is overwritten. So no sample is ever skipped for lack of room,
        // which would make the floor lower than any profiler could be.
        void *ring = mmap(NULL, page_size() + ring_size, PROT_READ, MAP_SHARED, fd, 0);
        require(ring != MAP_FAILED, "mmap");
        for (int config = PERF_COUNT_SW_PAGE_FAULTS_MIN; config <= PERF_COUNT_SW_PAGE_FAULTS_MAJ;
             config++)
            require(ioctl(open_event(config, cpu, ring_size), PERF_EVENT_IOC_SET_OUTPUT, fd) == 0,
                    "ioctl");
        waits[cpu] = (struct pollfd){fd, POLLIN};
    }
    if (fork() == 0)
        require(execvp(arguments[1], arguments + 1) == 0, arguments[1]);
    int status;
    while (waitpid(-1, &status, WNOHANG) == 0)
        poll(waits, (nfds_t)cpus, 10);
    return WEXITSTATUS(status);
}
