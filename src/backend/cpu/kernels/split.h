/* Finds where the merge path crosses a diagonal. */
#ifndef RIFFLE_KERNELS_SPLIT_H
#define RIFFLE_KERNELS_SPLIT_H

#include "ranks.h"

/* About three standard deviations of the difference between tiles of random keys. */
#define GUESS_RADIUS ((size_t)128)
#define LINEAR_SPAN (4 * LANES)

ALWAYS_INLINE size_t a_precedes(const riffle_order *order, const riffle_sides *keys,
                                size_t diagonal, size_t i)
{
    return riffle_rank_sized(order, LANE_BYTES, keys->a, i) <=
           riffle_rank_sized(order, LANE_BYTES, keys->b, diagonal - 1 - i);
}

/* How many of a[low..low + LINEAR_SPAN) precede the keys that face them across the diagonal. */
ALWAYS_INLINE size_t count_preceding(const vec_order order, const riffle_sides *keys,
                                     size_t diagonal, size_t low)
{
    size_t count = LINEAR_SPAN;
    UNROLLED
    for (size_t k = 0; k < LINEAR_SPAN; k += LANES) {
        vec a = ranks_of(&order, vec_load(keys->a + (low + k) * LANE_BYTES));
        vec b = ranks_of(&order, vec_load(keys->b + (diagonal - low - k - LANES) * LANE_BYTES));
        count -= mask_count(vec_greater(a, vec_reverse(b)));
    }
    return count;
}

/* Each bisection step waits for memory, so a guess saves the first ones and vectors the last. */
static size_t split(const riffle_order *order, const riffle_sides *keys, size_t diagonal,
                    size_t guess)
{
    size_t low = diagonal - min_size(diagonal, keys->b_count),
           high = min_size(diagonal, keys->a_count);
    size_t end = high;
    bool has_room = high - low >= LINEAR_SPAN;
    guess = min_size(max_size(guess, low), high);
    if (guess > low + GUESS_RADIUS && a_precedes(order, keys, diagonal, guess - GUESS_RADIUS - 1))
        low = guess - GUESS_RADIUS;
    if (guess + GUESS_RADIUS < high && !a_precedes(order, keys, diagonal, guess + GUESS_RADIUS))
        high = guess + GUESS_RADIUS;
    for (size_t span = high - low; span > (has_room ? LINEAR_SPAN : 0); span /= 2)
        low += (span - span / 2) & -a_precedes(order, keys, diagonal, low + span / 2);
    if (!has_room) return low;
    low = min_size(low, end - LINEAR_SPAN);
    return low + (has_float_keys(order)
                      ? count_preceding(vec_order_of(order, true), keys, diagonal, low)
                      : count_preceding(vec_order_of(order, false), keys, diagonal, low));
}

#endif
