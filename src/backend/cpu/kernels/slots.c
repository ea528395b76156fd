/* Slots, as plain loops that the compiler vectorizes. See riffle_slot_format. */
#include "sort.h"

typedef lane loose_lane __attribute__((aligned(1), may_alias));
typedef uint64_t loose_slot __attribute__((aligned(1), may_alias));

ALWAYS_INLINE void pack_as(const riffle_order order, bool is_float, bool joins,
                           const loose_lane *restrict keys, size_t begin, size_t end,
                           riffle_slot_format format, loose_slot *restrict slots)
{
    for (size_t i = begin; i < end; i++) {
        uint64_t offset = (uint64_t)riffle_rank_of_bits(&order, is_float, LANE_BYTES, keys[i]) -
                          (uint64_t)format.lowest;
        slots[i - begin] =
            offset >> format.dropped_bits << format.index_bits | (joins ? slots[i - begin] : i);
    }
}

void VERSIONED(pack_slots)(const riffle_order *order, const char *keys, size_t begin, size_t end,
                           riffle_slot_format format, bool joins, char *slots)
{
    const loose_lane *from = (const loose_lane *)keys;
    if (joins)
        pack_as(*order, has_float_keys(order), true, from, begin, end, format, (loose_slot *)slots);
    else if (has_float_keys(order))
        pack_as(*order, true, false, from, begin, end, format, (loose_slot *)slots);
    else
        pack_as(*order, false, false, from, begin, end, format, (loose_slot *)slots);
}

ALWAYS_INLINE void unpack_as(const riffle_order order, bool is_float,
                             const loose_slot *restrict slots, size_t count,
                             riffle_slot_format format, loose_lane *restrict keys)
{
    for (size_t i = 0; i < count; i++)
        keys[i] = (lane)riffle_bits_of_rank(
            &order, is_float, LANE_BYTES,
            (int64_t)((slots[i] >> format.index_bits) + (uint64_t)format.lowest));
}

void VERSIONED(unpack_keys)(const riffle_order *order, const char *slots, size_t count,
                            riffle_slot_format format, char *keys)
{
    if (has_float_keys(order))
        unpack_as(*order, true, (const loose_slot *)slots, count, format, (loose_lane *)keys);
    else
        unpack_as(*order, false, (const loose_slot *)slots, count, format, (loose_lane *)keys);
}

#if LANE_BITS == 64
void VERSIONED(unpack_indices)(const char *slots, size_t count, unsigned index_bits, size_t addend,
                               char *indices)
{
    vec mask = vec_splat((lane) ~(UINT64_MAX << index_bits)), base = vec_splat((lane)addend);
    size_t done = 0;
    for (; done + LANES <= count; done += LANES)
        vec_store(indices + 8 * done, vec_add(vec_and(vec_load(slots + 8 * done), mask), base));
    vec_store_first(indices + 8 * done,
                    vec_add(vec_and(vec_load_first(slots + 8 * done, count - done), mask), base),
                    count - done);
}

ALWAYS_INLINE void pack_proxies_as(const riffle_order order, bool is_float,
                                   const loose_lane *restrict keys, uint32_t count,
                                   riffle_slot_format format, uint32_t *restrict proxies)
{
    uint32_t index_mask = ((uint32_t)1 << format.index_bits) - 1;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t offset = (uint64_t)riffle_rank_of_bits(&order, is_float, LANE_BYTES, keys[i]) -
                          (uint64_t)format.lowest;
        proxies[i] =
            (uint32_t)(offset >> format.dropped_bits) << format.index_bits | (i & index_mask);
    }
}

void VERSIONED(pack_proxies)(const riffle_order *order, const char *keys, size_t count,
                             riffle_slot_format format, uint32_t *proxies)
{
    if (has_float_keys(order))
        pack_proxies_as(*order, true, (const loose_lane *)keys, (uint32_t)count, format, proxies);
    else
        pack_proxies_as(*order, false, (const loose_lane *)keys, (uint32_t)count, format, proxies);
}

void VERSIONED(unpack_proxies)(const riffle_order *order, const uint32_t *proxies, size_t count,
                               riffle_slot_format format, const char *keys, char *to)
{
    loose_slot *restrict out = (loose_slot *)to;
    uint64_t base = (uint64_t)format.lowest - (uint64_t)order->bias, flip = (uint64_t)order->flip;
    uint32_t index_mask = ((uint32_t)1 << format.index_bits) - 1;
    if (!index_mask) {
        for (size_t i = 0; i < count; i++)
            out[i] = (base + proxies[i]) ^ flip;
        return;
    }
    /* Volatile keeps these plain loads, which beat a vector gather. */
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        out[i] = ((const volatile loose_slot *)keys)[proxies[i] & index_mask];
}

ALWAYS_INLINE size_t find_descent_as(const vec_order order, const char *keys, size_t begin,
                                     size_t end)
{
    for (; begin < end; begin += LANES) {
        size_t count = min_size(LANES, end - begin);
        const char *here = keys + begin * LANE_BYTES;
        vec before =
            count == LANES ? vec_load(here - LANE_BYTES) : vec_load_first(here - LANE_BYTES, count);
        vec after = count == LANES ? vec_load(here) : vec_load_first(here, count);
        uint64_t descents =
            mask_bits(vec_greater(ranks_of(&order, before), ranks_of(&order, after)));
        if (descents) return min_size(begin + (size_t)__builtin_ctzll(descents), end);
    }
    return end;
}

size_t VERSIONED(find_descent)(const riffle_order *order, const char *keys, size_t begin,
                               size_t end)
{
    return WITH_ORDER(find_descent_as, order, keys, begin, end);
}

size_t VERSIONED(find_tie)(const char *slots, size_t count, unsigned index_bits)
{
    vec key_bits = vec_splat((lane)(UINT64_MAX << index_bits)), zero = vec_splat(0);
    size_t done = 0;
    for (; done + LANES < count; done += LANES) {
        vec difference =
            vec_and(vec_xor(vec_load(slots + done * 8), vec_load(slots + done * 8 + 8)), key_bits);
        uint64_t ties =
            ~mask_bits(mask_or(vec_greater(difference, zero), vec_greater(zero, difference))) &
            LANE_MASK_BITS;
        if (ties) return done + (size_t)__builtin_ctzll(ties);
    }
    const loose_slot *words = (const loose_slot *)slots;
    for (; done + 1 < count; done++)
        if ((words[done] ^ words[done + 1]) >> index_bits == 0) return done;
    return count;
}
#endif
