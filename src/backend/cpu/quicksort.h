/* Sorting keys that have no identity: equal ranks are equal bits. */
#ifndef RIFFLE_CPU_QUICKSORT_H
#define RIFFLE_CPU_QUICKSORT_H

#include "backend/cpu/cpu.h"

typedef struct riffle_key_range {
    riffle_order order;
    const char *from; /* may be `to` */
    char *to;
    size_t count;
    int64_t lowest, highest; /* bounds on the ranks */
} riffle_key_range;

/* With the widest bounds. */
static inline riffle_key_range riffle_whole_range(const riffle_order *order, const char *from,
                                                  char *to, size_t count)
{
    int64_t highest = riffle_highest_rank(order->bytes);
    return (riffle_key_range){*order, from, to, count, ~highest, highest};
}

/* Lets floats of one sign be compared as integers. Those have other ranks, with unknown bounds. */
static inline void riffle_simplify_order(riffle_key_range *range)
{
    if (!range->order.infinity || range->lowest >= range->highest) return;
    /* The only zero is +0, which goes with the positive keys. */
    bool descending = range->order.descending;
    riffle_order simple =
        riffle_order_within(&range->order, range->lowest + (!descending && range->lowest == 0),
                            range->highest - (descending && range->highest == 0));
    if (!simple.infinity)
        *range = riffle_whole_range(&simple, range->from, range->to, range->count);
}

/* Among sorted keys, the place of those of at least that rank. */
static inline size_t riffle_first_of_rank(const riffle_order *order, const char *keys, size_t count,
                                          int64_t rank)
{
    size_t place = 0;
    for (size_t span = count; span > 0; span /= 2)
        place += (span - span / 2) & -(size_t)(riffle_rank(order, keys, place + span / 2) < rank);
    return place;
}

/* Moves those up by `gap` places, and returns where they were. */
static inline size_t riffle_open_gap(const riffle_order *order, char *keys, size_t count,
                                     int64_t rank, size_t gap)
{
    size_t place = riffle_first_of_rank(order, keys, count, rank);
    memmove(keys + (place + gap) * order->bytes, keys + place * order->bytes,
            (count - place) * order->bytes);
    return place;
}

/* shared_partition.c. As the kernel `partition`, on up to RIFFLE_MOST_PIECES threads. */
#define RIFFLE_MOST_PIECES ((size_t)64)
size_t riffle_partition_together(const riffle_key_range *range, int64_t pivot, size_t threads);

/* proxies.c. Sorts a block of 64-bit keys. False, with them permuted in `to`, if they turn out to
 * be unsuitable. */
bool riffle_sort_by_proxies(const riffle_key_range *range);

/* Ranges of up to `block_bytes` go through the sorting network. */
void riffle_quicksort(const riffle_key_range *range, size_t block_bytes, size_t threads);

#endif
