// Independent jobs, shared among the CPUs that this process may use.
#pragma once

#include <stddef.h>

typedef void parallel_job(void *context, size_t index);

// Calls `job` once for each index below `count`, and returns when all are done. Jobs start in
// order, so the longest should come first.
void parallel_for(size_t count, parallel_job *job, void *context);

typedef int parallel_order(const void *left, const void *right, void *context);

// As qsort_r(), with each half sorted by a thread of its own.
void parallel_sort(void *items, size_t count, size_t size, parallel_order *order, void *context);
