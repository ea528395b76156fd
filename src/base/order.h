/* Key order. Every key maps to a signed integer of its own width, its rank, so that comparing
 * ranks is the whole contract: direction, NaN and NaT last, -0 equal to +0. Kernels therefore
 * exist per width and not per type. */
#ifndef RIFFLE_BASE_ORDER_H
#define RIFFLE_BASE_ORDER_H

#include "base/common.h"

#include <riffle/view.h>

#include <string.h>

/* An integer's rank is (bits ^ flip) + bias. A float's is the magnitude of (bits ^ flip) with its
 * sign, or the highest rank if that magnitude is above `infinity`. */
typedef struct riffle_order {
    size_t bytes;
    bool descending;
    int64_t flip; /* sign-extended from the key's width */
    int64_t bias;
    int64_t infinity; /* 0 unless keys are floats */
} riffle_order;

static inline int64_t riffle_highest_rank(size_t bytes) { return INT64_MAX >> (-8 * bytes & 63); }

static inline int64_t riffle_infinity_of(riffle_type type)
{
    switch (type) {
    case RIFFLE_F16: return 0x7C00;
    case RIFFLE_BF16: return 0x7F80;
    case RIFFLE_F32: return 0x7F800000;
    case RIFFLE_F64: return 0x7FF0000000000000;
    default: return 0;
    }
}

/* `type` is any but RIFFLE_BYTES. Inline, since copying a returned one stalls a short call. */
ALWAYS_INLINE riffle_order riffle_order_of(riffle_type type, bool descending)
{
    riffle_order order = {.bytes = riffle_type_bytes(type),
                          .descending = descending,
                          .infinity = riffle_infinity_of(type)};
    int64_t sign = ~riffle_highest_rank(order.bytes);
    bool is_unsigned = type == RIFFLE_BOOL || type == RIFFLE_U8 || type == RIFFLE_U16 ||
                       type == RIFFLE_U32 || type == RIFFLE_U64;
    if (is_unsigned) order.flip = sign;
    if (descending) order.flip ^= order.infinity ? sign : -1;
    /* NaT is the lowest integer. Inverting it or subtracting one makes it the highest. */
    if (type == RIFFLE_TIME64 && !descending) order.bias = -1;
    return order;
}

ALWAYS_INLINE int64_t riffle_load_signed(const void *key, size_t bytes)
{
    union {
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
    } bits;
    switch (bytes) {
    case 1: memcpy(&bits, key, 1); return bits.i8;
    case 2: memcpy(&bits, key, 2); return bits.i16;
    case 4: memcpy(&bits, key, 4); return bits.i32;
    default: memcpy(&bits, key, 8); return bits.i64;
    }
}

/* The rank of a key whose bits are sign-extended. */
ALWAYS_INLINE int64_t riffle_rank_of_bits(const riffle_order *order, bool is_float, size_t bytes,
                                          int64_t key)
{
    int64_t bits = key ^ order->flip;
    if (!is_float) return (int64_t)((uint64_t)bits + (uint64_t)order->bias);
    int64_t highest = riffle_highest_rank(bytes), magnitude = bits & highest, sign = bits >> 63;
    return magnitude > order->infinity ? highest : (magnitude ^ sign) - sign;
}

/* The inverse. A float of rank 0 is +0, and the highest rank has no inverse. */
ALWAYS_INLINE int64_t riffle_bits_of_rank(const riffle_order *order, bool is_float, size_t bytes,
                                          int64_t rank)
{
    if (!is_float) return (int64_t)((uint64_t)rank - (uint64_t)order->bias) ^ order->flip;
    return rank == 0 ? 0 : (rank < 0 ? -rank | ~riffle_highest_rank(bytes) : rank) ^ order->flip;
}

/* The rank of keys[index], for callers that know the width when they are compiled. */
ALWAYS_INLINE int64_t riffle_rank_sized(const riffle_order *order, size_t bytes, const char *keys,
                                        size_t index)
{
    return riffle_rank_of_bits(order, order->infinity, bytes,
                               riffle_load_signed(keys + index * bytes, bytes));
}

ALWAYS_INLINE int64_t riffle_rank(const riffle_order *order, const char *keys, size_t index)
{
    return riffle_rank_sized(order, order->bytes, keys, index);
}

/* An order that agrees with `order` on sorted keys whose ranks go from `lowest` to `highest`, and
 * may be cheaper: floats of one sign, without zeros or NaNs, are ordered as integers. */
static inline riffle_order riffle_order_within(const riffle_order *order, int64_t lowest,
                                               int64_t highest)
{
    if (!order->infinity || highest > order->infinity || (lowest <= 0 && highest >= 0))
        return *order;
    return (riffle_order){
        .bytes = order->bytes, .descending = order->descending, .flip = lowest > 0 ? 0 : -1};
}

/* The exact opposite, for keys without NaNs. */
static inline riffle_order riffle_order_reversed(const riffle_order *order)
{
    riffle_order reversed = *order;
    reversed.flip ^= order->infinity ? ~riffle_highest_rank(order->bytes) : -1;
    reversed.bias = -order->bias;
    return reversed;
}

/* The first index whose key belongs before its predecessor; `count` if there is none. */
size_t riffle_first_disorder(const riffle_order *order, const char *keys, size_t count);

typedef struct riffle_keys {
    const char *data;
    size_t count;
} riffle_keys;

/* Cuts sorted runs where their stable merge reaches element `index` of run `pivot_run`:
 * cuts[r] receives how many keys of run r come no later than that one. On unsorted runs the cuts
 * still lie within them. */
void riffle_cut_runs(const riffle_order *order, const riffle_keys *runs, size_t run_count,
                     size_t pivot_run, size_t index, size_t *cuts);

#endif
