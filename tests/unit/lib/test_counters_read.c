// pfprof_counters_read itself, on a hardware event whose control page is a fake and whose
// descriptor is a pipe. On x86-64 the real rdpmc runs: it traps, and the handler here plays the
// PMU.
#include <errno.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

#include "counters.h"
#include "unit.h"

static struct perf_event_mmap_page page;
static struct pfprof_counters *counters;
static int kernel_fd;

// Borrows a real set, for its owner, and swaps the event out.
static void open_fake(void)
{
    if (pfprof_counters_open("dummy", &counters) != 0) {
        print_message("# %s\n", pfprof_last_error());
        skip();
    }
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    close(counters->each[0].fd);
    counters->each[0] = (struct counter){&page, PFPROF_METHOD_REGISTER, ends[0]};
    kernel_fd = ends[1];
    page = (struct perf_event_mmap_page){.pmc_width = 48};
    page.cap_user_rdpmc = 1;
}

static int close_fake(void **state)
{
    if (counters) {
        counters->each[0].page = NULL;
        pfprof_counters_close(counters);
        close(kernel_fd);
    }
    return 0;
}

static int read_given(struct reading reading, uint64_t *value)
{
    assert_int_equal(write(kernel_fd, &reading, sizeof(reading)), sizeof(reading));
    return pfprof_counters_read(counters, value);
}

static void falls_back_while_off_the_pmu(void **state)
{
    open_fake();
    uint64_t value;
    assert_int_equal(pfprof_counters_method(counters, 0), PFPROF_METHOD_SYSCALL);
    assert_int_equal(read_given((struct reading){42, 900, 900}, &value), 0);
    assert_int_equal(value, 42);
}

static void an_estimate_never_falls(void **state)
{
    open_fake();
    uint64_t value;
    assert_int_equal(read_given((struct reading){100, 400, 100}, &value), 0);
    assert_int_equal(value, 400);
    assert_int_equal(read_given((struct reading){100, 600, 300}, &value), 0);
    assert_int_equal(value, 400);
    assert_int_equal(read_given((struct reading){400, 700, 400}, &value), 0);
    assert_int_equal(value, 700);
}

static void an_event_that_never_ran_has_no_value(void **state)
{
    open_fake();
    uint64_t value;
    assert_int_equal(read_given((struct reading){0, 400, 0}, &value), -ENODATA);
    assert_non_null(strstr(pfprof_last_error(), "turn on the PMU"));
}

#ifdef __x86_64__
enum {
    FIXED_COUNTER_1 = 1 << 30 | 1
};

static volatile struct {
    unsigned traps;
    uint32_t asked[2];
} pmu;

static void play_rdpmc(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (memcmp((const void *)registers[REG_RIP], "\x0f\x33", 2) != 0 || pmu.traps == 2) {
        signal(SIGSEGV, SIG_DFL);
        return;
    }
    pmu.asked[pmu.traps++] = (uint32_t)registers[REG_RCX];
    if (pmu.traps == 1) { // as if the thread had been switched out, and the event moved
        page.lock += 2;
        page.index = FIXED_COUNTER_1 + 1;
        page.offset = 1LL << 40;
    }
    registers[REG_RDX] = 0xfffe; // in 48 bits, -2^33 + 7
    registers[REG_RAX] = 7;
    registers[REG_RIP] += 2;
}

static void runs_the_real_instruction(void **state)
{
    open_fake();
    // No CPU has this counter, so it traps even where rdpmc is always allowed.
    page.index = 1000;
    struct sigaction action = {.sa_sigaction = play_rdpmc, .sa_flags = SA_SIGINFO}, before;
    sigaction(SIGSEGV, &action, &before);
    uint64_t value = 0;
    int status = pfprof_counters_read(counters, &value);
    sigaction(SIGSEGV, &before, NULL);

    assert_int_equal(status, 0);
    assert_int_equal(pmu.asked[0], 999);
    if (pmu.traps == 1) {
        print_message("# rdpmc is always allowed here, so a real counter answered\n");
        skip();
    }
    assert_int_equal(pmu.asked[1], FIXED_COUNTER_1);
    assert_int_equal(value, (1ULL << 40) - (1ULL << 33) + 7);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(falls_back_while_off_the_pmu, close_fake),
        cmocka_unit_test_teardown(an_estimate_never_falls, close_fake),
        cmocka_unit_test_teardown(an_event_that_never_ran_has_no_value, close_fake),
#ifdef __x86_64__
        cmocka_unit_test_teardown(runs_the_real_instruction, close_fake),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
