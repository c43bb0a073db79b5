#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/macros.h"

#define THREAD_LIMIT 8

struct queue {
    parallel_job *job;
    void *context;
    size_t count;
    atomic_size_t next;
};

static void *work(void *untyped)
{
    struct queue *queue = untyped;
    for (size_t index; (index = queue->next++) < queue->count;)
        queue->job(queue->context, index);
    return NULL;
}

void parallel_for(size_t count, parallel_job *job, void *context)
{
    cpu_set_t cpus;
    size_t wanted = MIN(count, THREAD_LIMIT);
    if (sched_getaffinity(0, sizeof(cpus), &cpus) == 0)
        wanted = MIN(wanted, (size_t)CPU_COUNT(&cpus));

    struct queue queue = {job, context, count};
    pthread_t others[THREAD_LIMIT];
    size_t started = 0;
    while (started + 1 < wanted && pthread_create(&others[started], NULL, work, &queue) == 0)
        started++;
    work(&queue);
    while (started)
        pthread_join(others[--started], NULL);
}
