// Passes through functions a known number of times, for `pfprof delta`: passes SCENARIO [COUNT].
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "passes.h"
#include "plant.h"

#define THREADS 8
#define PAGES_A_PASS 3
#define DEPTH 5

static size_t count;
static volatile size_t effect;

// A function of that many instructions of 4 bytes each, and a return.
#ifdef __aarch64__
#define STEP "add x0, x0, #1"
#else
#define STEP "add $1, %rdi"
#endif
#define STEPS(number)                                                                        \
    void steps_##number(void);                                                               \
    __asm__(".pushsection .text\n.balign 16\n.globl steps_" #number "\n.type steps_" #number \
            ", %function\nsteps_" #number ":\n.cfi_startproc\n.rept " #number "\n" STEP      \
            "\n.endr\nret\n.cfi_endproc\n.size steps_" #number ", . - steps_" #number        \
            "\n.popsection")

STEPS(10);
STEPS(100);
STEPS(1000);

static void run_steps(void)
{
    for (size_t i = 0; i < count; i++) {
        steps_10();
        steps_100();
        steps_1000();
    }
}

FRAME static void plain(void)
{
    effect++;
}

static void run_plain(void)
{
    for (size_t i = 0; i < count; i++)
        plain();
}

// Another file has a function of this name.
FRAME static void namesake(void)
{
    effect += 2;
}

static void run_namesakes(void)
{
    namesake();
    call_other_namesake();
}

// Moves to `cpu` between its faults.
FRAME static void touch(volatile char *pages, size_t stride, const cpu_set_t *cpu)
{
    pages[0] = 1;
    sched_setaffinity(0, sizeof(*cpu), cpu);
    for (size_t page = 1; page < PAGES_A_PASS; page++)
        pages[page * stride] = 1;
}

static void *migrate(void *argument)
{
    const struct region *region = argument;
    cpu_set_t allowed, next;
    require(sched_getaffinity(0, sizeof(allowed), &allowed) == 0, "sched_getaffinity");
    descend(8, read_pages, &(struct region){"stack"}); // so that no pass has to grow it
    for (size_t i = 0, cpu = 0; i < count; i++) {
        do
            cpu = (cpu + 1) % CPU_SETSIZE;
        while (!CPU_ISSET(cpu, &allowed));
        CPU_ZERO(&next);
        CPU_SET(cpu, &next);
        touch(region->start + i * PAGES_A_PASS * region->stride, region->stride, &next);
    }
    return NULL;
}

static void run_threads(void)
{
    pthread_t threads[THREADS];
    struct region regions[THREADS];
    cpu_set_t allowed;
    require(sched_getaffinity(0, sizeof(allowed), &allowed) == 0 &&
                sched_setaffinity(0, sizeof(allowed), &allowed) == 0,
            "paging in sched_setaffinity");
    for (size_t i = 0; i < THREADS; i++)
        regions[i] = region_anonymous("pages", count * PAGES_A_PASS, 0);
    for (size_t i = 0; i < THREADS; i++)
        require(pthread_create(&threads[i], NULL, migrate, &regions[i]) == 0, "pthread_create");
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void run_child(bool does_exec)
{
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        char text[24];
        snprintf(text, sizeof(text), "%zu", count);
        if (does_exec)
            require(execl("/proc/self/exe", "passes", "plain", text, NULL) == 0, "exec");
        run_plain();
        _exit(0);
    }
    int status;
    require(waitpid(child, &status, 0) == child && status == 0, "the child's run");
    run_plain();
}

static void run_fork(void)
{
    run_child(false);
}

static void run_exec(void)
{
    run_child(true);
}

// Makes its passes for each line of input, and answers each.
static void run_served(void)
{
    puts("ready");
    fflush(stdout);
    for (char line[16]; fgets(line, sizeof(line), stdin); fflush(stdout)) {
        run_plain();
        printf("%zu\n", effect);
    }
}

static void run_library(void)
{
    for (size_t i = 0; i < count; i++)
        effect += (size_t)getppid();
}

// Each level sleeps before it descends, so the outermost takes DEPTH sleeps.
FRAME static void recurse(size_t depth) // NOLINT(misc-no-recursion)
{
    sleep_microseconds(1000);
    if (depth > 1)
        recurse(depth - 1);
    effect++;
}

static void run_recursion(void)
{
    for (size_t i = 0; i < count; i++)
        recurse(DEPTH);
}

static void run_exits(void)
{
    for (size_t i = 0; i < count; i++) {
        effect += leave_early(i);
        effect += call_tail(i);
    }
}

FRAME static void jump_if(bool condition, jmp_buf back)
{
    if (condition)
        longjmp(back, 1);
    effect++;
}

// Every other call never returns, and a sleep follows it. The last is one of those.
static void run_longjmp(void)
{
    for (volatile size_t i = 0; i < count; i++) {
        jmp_buf back;
        if (setjmp(back))
            sleep_microseconds(20000);
        else
            jump_if(i % 2, back);
    }
}

FRAME static void nap(void)
{
    sleep_microseconds(5000); // the nap starts
    effect++;                 // the nap is over
}

static void run_naps(void)
{
    for (size_t i = 0; i < count; i++)
        nap();
}

static void run_failure(void)
{
    run_plain();
    printf("%zu\n", effect);
    exit(7);
}

static void run_crash(void)
{
    run_plain();
    raise(SIGTERM);
}

int main(int argument_count, char **arguments)
{
    static const struct scenario scenarios[] = {
        {"steps", run_steps},     {"plain", run_plain},     {"namesakes", run_namesakes},
        {"threads", run_threads}, {"fork", run_fork},       {"exec", run_exec},
        {"served", run_served},   {"library", run_library}, {"recursion", run_recursion},
        {"exits", run_exits},     {"longjmp", run_longjmp}, {"naps", run_naps},
        {"failure", run_failure}, {"crash", run_crash},
    };
    count = argument_count > 2 ? parse_number(arguments[2]) : 1;
    RUN_SCENARIO(scenarios, arguments);
    return 0;
}
