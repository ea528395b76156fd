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
    riffle_order simple = riffle_order_within(&range->order, range->lowest, range->highest);
    if (!simple.infinity)
        *range = riffle_whole_range(&simple, range->from, range->to, range->count);
}

/* Ranges of up to `block_bytes` go through the sorting network. */
void riffle_quicksort(const riffle_key_range *range, size_t block_bytes, size_t threads);

#endif
