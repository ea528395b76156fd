/* Quicksort's passes over many keys: dividing them at a pivot, reversing them, and
 * setting a float's special keys aside. */
#include "sort.h"

/* Vectors that are read at a time. */
#define BATCH (VECTOR_BYTES == 64 ? 16 : 8)
#define BATCH_BYTES (BATCH * VECTOR_BYTES)
#define AHEAD_BYTES 4096

/* Low keys go upward from `low`, and high ones downward from `high`. */
typedef struct divider {
    vec_order order;
    vec pivot;
    char *low, *high;
} divider;

ALWAYS_INLINE void divide_vector(divider *d, vec keys)
{
    vec_mask is_high = vec_greater(ranks_of(&d->order, keys), d->pivot);
    vec_divide(keys, is_high, d->low, d->high);
    size_t high_bytes = mask_count(is_high) * LANE_BYTES;
    d->low += VECTOR_BYTES - high_bytes;
    d->high -= high_bytes;
}

/* Fills the gap, which is exactly as large as these keys, by way of a buffer with room to clobber.
 */
ALWAYS_INLINE char *divide_last(divider d, const char *keys, size_t bytes)
{
    _Alignas(CACHE_LINE) char divided[3 * BATCH_BYTES + 2 * VECTOR_BYTES];
    char *gap = d.low, *end = divided + sizeof divided;
    d.low = divided;
    d.high = end;
    size_t done = 0;
    for (; done + VECTOR_BYTES <= bytes; done += VECTOR_BYTES)
        divide_vector(&d, vec_load(keys + done));
    if (LANES > 1) {
        size_t count = (bytes - done) / LANE_BYTES;
        vec last = vec_load_first(keys + done, count), ranks = ranks_of(&d.order, last);
        vec_mask is_high = mask_and(mask_first(count), vec_greater(ranks, d.pivot));
        /* The lanes past the end count as low, and vec_divide keeps the order of the low ones. */
        vec_divide(last, is_high, d.low, d.high);
        d.low += (count - mask_count(is_high)) * LANE_BYTES;
        d.high -= mask_count(is_high) * LANE_BYTES;
    }
    char *middle = mempcpy(gap, divided, (size_t)(d.low - divided));
    memcpy(middle, d.high, (size_t)(end - d.high));
    return middle;
}

/* A batch from each end is set aside, which makes room. Each further batch is read from the end
 * that has less room left, so no store reaches a key that is unread. */
ALWAYS_INLINE char *divide_in_place(divider d)
{
    _Alignas(CACHE_LINE) char aside[3 * BATCH_BYTES];
    memcpy(aside, d.low, BATCH_BYTES);
    memcpy(aside + BATCH_BYTES, d.high - BATCH_BYTES, BATCH_BYTES);
    char *front = d.low + BATCH_BYTES, *back = d.high - BATCH_BYTES;
    while ((size_t)(back - front) >= BATCH_BYTES) {
        bool from_front = (size_t)(front - d.low) <= BATCH_BYTES;
        const char *batch =
            from_front ? (front += BATCH_BYTES) - BATCH_BYTES : (back -= BATCH_BYTES);
        uintptr_t ahead = (uintptr_t)batch + (from_front ? AHEAD_BYTES : -AHEAD_BYTES);
        vec keys[BATCH];
        UNROLLED
        for (size_t i = 0; i < BATCH; i++)
            keys[i] = vec_load(batch + i * VECTOR_BYTES);
        UNROLLED
        for (size_t i = 0; i < BATCH; i++) {
            if (i * VECTOR_BYTES % CACHE_LINE == 0) prefetch(ahead + i * VECTOR_BYTES);
            divide_vector(&d, keys[i]);
        }
    }
    memcpy(aside + 2 * BATCH_BYTES, front, BATCH_BYTES);
    return divide_last(d, aside, 2 * BATCH_BYTES + (size_t)(back - front));
}

ALWAYS_INLINE size_t partition_as(const vec_order order, const char *from, char *to, size_t count,
                                  int64_t pivot)
{
    size_t bytes = count * LANE_BYTES, done = 0;
    divider d = {order, vec_splat((lane)pivot), to, to + bytes};
    if (from == to && bytes >= 3 * BATCH_BYTES)
        return (size_t)(divide_in_place(d) - to) / LANE_BYTES;
    for (; from != to && done + 5 * VECTOR_BYTES <= bytes; done += 4 * VECTOR_BYTES) {
        UNROLLED
        for (size_t i = 0; i < 4; i++)
            divide_vector(&d, vec_load(from + done + i * VECTOR_BYTES));
    }
    return (size_t)(divide_last(d, from + done, bytes - done) - to) / LANE_BYTES;
}

size_t VERSIONED(partition)(const riffle_order *order, const char *from, char *to, size_t count,
                            int64_t pivot)
{
    return WITH_ORDER(partition_as, order, from, to, count, pivot);
}

void VERSIONED(reverse)(const char *from, char *to, size_t count)
{
    size_t low = 0, high = count * LANE_BYTES;
    for (; low + 2 * VECTOR_BYTES <= high; low += VECTOR_BYTES, high -= VECTOR_BYTES) {
        vec first = vec_load(from + low), last = vec_load(from + high - VECTOR_BYTES);
        vec_store(to + low, vec_reverse(last));
        vec_store(to + high - VECTOR_BYTES, vec_reverse(first));
    }
    for (; low < high; low += LANE_BYTES, high -= LANE_BYTES) {
        lane first;
        memcpy(&first, from + low, LANE_BYTES);
        memmove(to + low, from + high - LANE_BYTES, LANE_BYTES);
        memcpy(to + high - LANE_BYTES, &first, LANE_BYTES);
    }
}

size_t VERSIONED(remove_specials)(const riffle_order *order, const char *from, char *to,
                                  size_t count, char *specials)
{
    vec infinity = vec_splat((lane)order->infinity), one = vec_splat(1);
    size_t done = 0, kept = 0;
    for (; done + LANES <= count; done += LANES) {
        vec keys = vec_load(from + done * LANE_BYTES),
            magnitude = vec_and(keys, vec_splat(LANE_MAX));
        vec_mask plain = mask_and(vec_greater(magnitude, vec_splat(0)),
                                  vec_greater(vec_add(infinity, one), magnitude));
        vec_keep(keys, mask_or(vec_greater(one, magnitude), vec_greater(magnitude, infinity)),
                 specials + (done - kept) * LANE_BYTES);
        vec_keep(keys, plain, to + kept * LANE_BYTES);
        kept += mask_count(plain);
    }
    for (; done < count; done++) {
        int64_t rank = riffle_rank_sized(order, LANE_BYTES, from, done);
        bool plain = rank != 0 && rank != LANE_MAX;
        memmove(plain ? to + kept * LANE_BYTES : specials + (done - kept) * LANE_BYTES,
                from + done * LANE_BYTES, LANE_BYTES);
        kept += plain;
    }
    return kept;
}
