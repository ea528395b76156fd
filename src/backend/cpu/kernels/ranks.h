/* Keys to ranks and back, a vector at a time, and the sortedness check. See base/order.h. */
#ifndef RIFFLE_KERNELS_RANKS_H
#define RIFFLE_KERNELS_RANKS_H

#include "backend/cpu/kernels.h"
#include "backend/cpu/simd/simd.h"

typedef struct vec_order {
    bool is_float;            /* a constant in every loop */
    vec flip, bias, infinity; /* as in riffle_order, but see keys_of for a float's bias */
} vec_order;

ALWAYS_INLINE bool has_float_keys(const riffle_order *order)
{
    return LANE_BITS > 8 && order->infinity;
}

ALWAYS_INLINE vec_order vec_order_of(const riffle_order *order, bool is_float)
{
    return (vec_order){is_float, vec_splat((lane)order->flip),
                       vec_splat((lane)(is_float ? order->flip >> 63 : order->bias)),
                       vec_splat((lane)order->infinity)};
}

/* Calls `function` with a vec_order whose `is_float` is a constant. */
#define WITH_ORDER(function, order, ...)                                      \
    (has_float_keys(order) ? function(vec_order_of(order, true), __VA_ARGS__) \
                           : function(vec_order_of(order, false), __VA_ARGS__))

ALWAYS_INLINE vec ranks_of(const vec_order *order, vec keys)
{
    vec bits = vec_xor(keys, order->flip), zero = vec_splat(0), highest = vec_splat(LANE_MAX);
    if (!order->is_float) return LANE_BITS == 64 ? vec_add(bits, order->bias) : bits;
    vec magnitude = vec_and(keys, highest);
    vec ranks = vec_select(vec_greater(zero, bits), vec_sub(zero, magnitude), magnitude);
    return vec_select(vec_greater(magnitude, order->infinity), highest, ranks);
}

/* Exact except for a float's -0 and NaNs, whose bits the rank has lost. */
ALWAYS_INLINE vec keys_of(const vec_order *order, vec ranks)
{
    if (!order->is_float)
        return vec_xor(LANE_BITS == 64 ? vec_sub(ranks, order->bias) : ranks, order->flip);
    /* The sign is flipped by negating, which leaves 0 as +0. `bias` is -1 if it is, and else 0. */
    vec oriented = vec_sub(vec_xor(ranks, order->bias), order->bias);
    return vec_or(vec_abs(ranks), vec_and(oriented, vec_splat(LANE_MIN)));
}

typedef enum rank_output { DISCARD_RANKS, RANKS_UPWARD, RANKS_DOWNWARD } rank_output;

ALWAYS_INLINE void put_ranks(rank_output output, lane *origin, size_t index, vec ranks)
{
    if (output == RANKS_UPWARD) vec_store(origin + index, ranks);
    if (output == RANKS_DOWNWARD) vec_store(origin - index - LANES, vec_reverse(ranks));
}

/* Whether the keys are sorted. Their ranks go upward from `origin`, or downward from just below
 * it, followed by LANE_MAX up to the next multiple of LANES above `count`. */
ALWAYS_INLINE bool scan_ranks(const vec_order *order, const char *keys, size_t count,
                              rank_output output, lane *origin, size_t lookahead)
{
    vec before = vec_splat(LANE_MIN);
    vec_mask disorder = mask_none();
    size_t done = 0;
#pragma GCC unroll 2
    for (; done + LANES <= count; done += LANES) {
        if (lookahead) prefetch((uintptr_t)keys + (done + lookahead) * LANE_BYTES);
        vec ranks = ranks_of(order, vec_load(keys + done * LANE_BYTES));
        disorder = mask_or(disorder, vec_greater(vec_shift_in(before, ranks), ranks));
        put_ranks(output, origin, done, ranks);
        before = ranks;
    }
    vec last = vec_select(mask_first(count - done),
                          ranks_of(order, vec_load_first(keys + done * LANE_BYTES, count - done)),
                          vec_splat(LANE_MAX));
    put_ranks(output, origin, done, last);
    return !mask_any(mask_or(disorder, vec_greater(vec_shift_in(before, last), last)));
}

#endif
