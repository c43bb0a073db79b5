#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"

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

struct halves {
    char *bounds[3];
    size_t size;
    parallel_order *order;
    void *context;
};

static void sort_half(void *untyped, size_t index)
{
    const struct halves *halves = untyped;
    char *start = halves->bounds[index];
    size_t count = (size_t)(halves->bounds[index + 1] - start) / halves->size;
    qsort_r(start, count, halves->size, halves->order, halves->context);
}

void parallel_sort(void *items, size_t count, size_t size, parallel_order *order, void *context)
{
    if (count < 2)
        return;
    size_t left_size = count / 2 * size;
    char *out = items, *right = out + left_size, *end = out + count * size;
    parallel_for(2, sort_half, &(struct halves){{out, right, end}, size, order, context});

    // Once the left half is used up, the rest of the right one is in its place.
    AUTO_FREE char *copy = memory_copy(items, left_size);
    for (char *left = copy; left < copy + left_size; out += size) {
        char **least = right < end && order(right, left, context) < 0 ? &right : &left;
        memcpy(out, *least, size);
        *least += size;
    }
}
