// unruly SCENARIO [COUNT]: processes that do what a profiler may not expect, or do a lot of it.
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plant.h"

#define PAGES 8

static FRAME void work(const char *name)
{
    struct region region = region_anonymous(name, PAGES, 0);
    write_pages(&region);
}

static FRAME void touch(char *page)
{
    *(volatile char *)page = 1;
}

static bool forked_child(void)
{
    pid_t child = fork();
    require(child >= 0, "fork");
    return child == 0;
}

static void reap(void)
{
    int status;
    require(wait(&status) > 0, "wait");
    if (status)
        exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
}

static void *become_kinds(void *unused)
{
    execlp("kinds", "kinds", "anon", NULL);
    _exit(EXIT_FAILURE);
}

static void plant_exec_in_thread(void)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, become_kinds, NULL) == 0, "pthread_create");
    pthread_join(thread, NULL);
}

// The daemon faults once its starter has gone, and again when its input ends.
static void plant_daemon(void)
{
    require(daemon(0, 1) == 0, "daemon");
    work("daemon");
    char none;
    require(read(STDIN_FILENO, &none, 1) == 0, "read");
    work("survivor");
}

// The child faults in its parent's memory, and on its parent's stack.
static void plant_vfork(void)
{
    reserve(1); // leaves these addresses to the next program's region
    struct region region = region_anonymous("borrowed", PAGES, 0);
    // NOLINTBEGIN(clang-analyzer-*fork)
    if (vfork() == 0) {
        write_pages(&region);
        become_kinds(NULL);
    }
    // NOLINTEND(clang-analyzer-*fork)
    reap();
    work("parent");
}

static void plant_identity(void)
{
    printf("{\"name\": \"identity\", \"pid\": %d, \"euid\": %u}\n", getpid(), geteuid());
    work("privileged");
}

static FRAME void visit_plugin(const char *path, const char *name)
{
    void *plugin = dlopen(path, RTLD_NOW);
    require(plugin, path);
    void (*enter)(void (*)(const char *), const char *);
    *(void **)&enter = dlsym(plugin, "enter");
    printf("{\"name\": \"plugin\", \"address\": %zu}\n", (size_t)enter);
    enter(work, name);
    require(dlclose(plugin) == 0, "dlclose");
}

static void plant_plugins(void)
{
    visit_plugin("plugin-first.so", "first");
    visit_plugin("plugin-second.so", "second");
    visit_plugin("plugin-first.so", "first-again");
}

// For a pid namespace of its own: two children in turn ask for the same pid.
static void plant_pid_reuse(void)
{
    reserve(1); // leaves these addresses to the first child's region
    pid_t pid = 1000;
    struct clone_args request = {
        .exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1};
    for (int turn = 0; turn < 2; turn++) {
        long child = syscall(SYS_clone3, &request, sizeof(request));
        require_or_skip(child >= 0, "clone3");
        if (child == 0) {
            if (turn == 0)
                become_kinds(NULL);
            work("heir");
            _exit(0);
        }
        reap();
    }
}

struct crowd {
    pthread_barrier_t all_started;
    struct region region;
    _Atomic size_t next;
};

static FRAME void *join_crowd(void *argument)
{
    struct crowd *crowd = argument;
    touch(crowd->region.start + crowd->next++ * crowd->region.stride);
    pthread_barrier_wait(&crowd->all_started);
    return NULL;
}

// All are alive at once, and each touches a page of its own.
static FRAME void plant_threads(size_t count)
{
    struct crowd crowd = {.region = region_anonymous("threads", count, 0)};
    pthread_barrier_init(&crowd.all_started, NULL, count);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    pthread_t *threads = calloc(count, sizeof(*threads));
    require(threads, "calloc");
    for (size_t i = 0; i < count; i++)
        require_or_skip(pthread_create(&threads[i], &small, join_crowd, &crowd) == 0, "threads");
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    region_print(&crowd.region, 0);
}

// One after another, each touches a page of its own.
static FRAME void plant_processes(size_t count)
{
    struct region region = region_anonymous("processes", count, 0);
    for (size_t i = 0; i < count; i++) {
        if (forked_child()) {
            touch(region.start + i * region.stride);
            _exit(0);
        }
        reap();
    }
    region_print(&region, 0);
}

// Each maps the same page of a file, so that no two can merge.
static FRAME void plant_mappings(size_t count)
{
    int fd = file_create("mapped", page_size());
    for (size_t i = 0; i < count; i++) {
        char *page = mmap(NULL, page_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
        require(page != MAP_FAILED, "mmap");
        touch(page);
    }
}

// Each maps a file of its own.
static FRAME void plant_files(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof(name), "file-%zu", i);
        int fd = memfd_create(name, 0);
        require(fd >= 0 && ftruncate(fd, page_size()) == 0, "memfd");
        char *page = mmap(NULL, page_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        require(page != MAP_FAILED, "mmap");
        close(fd);
        touch(page);
    }
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {
        {"exec-in-thread", plant_exec_in_thread},
        {"daemon", plant_daemon},
        {"vfork", plant_vfork},
        {"identity", plant_identity},
        {"plugins", plant_plugins},
        {"pid-reuse", plant_pid_reuse},
    };
    if (count < 3)
        RUN_SCENARIO(scenarios, arguments);
    else if (!strcmp(arguments[1], "threads"))
        plant_threads(parse_number(arguments[2]));
    else if (!strcmp(arguments[1], "processes"))
        plant_processes(parse_number(arguments[2]));
    else if (!strcmp(arguments[1], "files"))
        plant_files(parse_number(arguments[2]));
    else
        plant_mappings(parse_number(arguments[2]));
    return 0;
}
