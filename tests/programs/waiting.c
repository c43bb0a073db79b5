// A process to attach to. It maps a file and starts a thread, prints "ready", and waits for its
// standard input to end. Then the old threads, a new thread and a child plant faults.
//
// Meanwhile the thread faults now and then, so that a test can see when it is being recorded.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plant.h"

#define COUNT 24

static FRAME void *work(void *name)
{
    struct region region = region_anonymous(name, COUNT, 0);
    write_pages(&region);
    return NULL;
}

static FRAME void *old_thread(void *may_start)
{
    struct region heartbeat = region_anonymous("heartbeat", 1, 0);
    prctl(PR_SET_NAME, "old-thread");
    dprintf(STDOUT_FILENO, "{\"name\": \"ready\", \"tid\": %d}\n", gettid());
    while (!atomic_load((atomic_bool *)may_start)) {
        *(volatile char *)heartbeat.start = 1;
        madvise(heartbeat.start, heartbeat.stride, MADV_DONTNEED);
        sleep_microseconds(5000);
    }
    return work("old-thread");
}

int main(void)
{
    // Under Yama, only an ancestor could attach otherwise. Without Yama this fails, harmlessly.
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);

    int fd = file_create("planted.bin", region_file_size(COUNT));
    struct region old_mapping = region_of_file("old-mapping", COUNT, fd, MAP_PRIVATE);
    atomic_bool may_start = false;
    pthread_t thread;
    require(pthread_create(&thread, NULL, old_thread, &may_start) == 0, "pthread_create");

    while (getchar() != EOF)
        continue;
    read_pages(&old_mapping);
    atomic_store(&may_start, true);
    pthread_join(thread, NULL);

    require(pthread_create(&thread, NULL, work, "new-thread") == 0, "pthread_create");
    pthread_join(thread, NULL);
    if (fork() == 0)
        work("new-child");
    wait(NULL);
    return 0;
}
