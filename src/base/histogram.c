#include "base/histogram.h"

#include <stddef.h>
#include <sys/param.h>

#define BUCKETS_PER_DOUBLING (1U << HISTOGRAM_PRECISION_BITS)

// A bucket's number is a small floating-point number: how far the value was shifted, then the
// bits that were left.
static size_t bucket_of(uint64_t value)
{
    int top_bit = 63 - __builtin_clzll(value | BUCKETS_PER_DOUBLING);
    size_t shift = (size_t)top_bit - HISTOGRAM_PRECISION_BITS;
    return shift * BUCKETS_PER_DOUBLING + (value >> shift);
}

static uint64_t bucket_middle(size_t bucket)
{
    size_t shift = MAX(bucket / BUCKETS_PER_DOUBLING, 1) - 1;
    uint64_t start = (uint64_t)(bucket - shift * BUCKETS_PER_DOUBLING) << shift;
    return start + (UINT64_C(1) << shift) / 2;
}

void histogram_add(struct histogram *histogram, uint64_t value)
{
    histogram->min = histogram->count ? MIN(histogram->min, value) : value;
    histogram->max = MAX(histogram->max, value);
    histogram->count++;
    histogram->total += value;
    histogram->buckets[bucket_of(value)]++;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    if (!from->count)
        return;
    into->min = into->count ? MIN(into->min, from->min) : from->min;
    into->max = MAX(into->max, from->max);
    into->count += from->count;
    into->total += from->total;
    for (size_t bucket = bucket_of(from->min); bucket <= bucket_of(from->max); bucket++)
        into->buckets[bucket] += from->buckets[bucket];
}

uint64_t histogram_quantile(const struct histogram *histogram, double fraction)
{
    double rank = fraction * (double)histogram->count;
    if (rank <= 1)
        return histogram->min;
    if (rank > (double)(histogram->count - 1))
        return histogram->max;

    size_t bucket = bucket_of(histogram->min);
    uint64_t seen = histogram->buckets[bucket];
    while ((double)seen < rank)
        seen += histogram->buckets[++bucket];
    return MIN(MAX(bucket_middle(bucket), histogram->min), histogram->max);
}
