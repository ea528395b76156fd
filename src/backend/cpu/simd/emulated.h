/* Parts of the vocabulary for instruction sets without masked loads or expansion. Included after
 * the rest of it, and after vec_widen, which turns LANES signed bytes into lanes. */

#ifndef HAS_MASKED_MOVES
ALWAYS_INLINE vec vec_load_first(const void *from, size_t count)
{
    lane lanes[LANES] = {0};
    memcpy(lanes, from, count * LANE_BYTES);
    return vec_load(lanes);
}

ALWAYS_INLINE void vec_store_first(void *to, vec v, size_t count)
{
    memcpy(to, &v, count * LANE_BYTES);
}
#endif

ALWAYS_INLINE vec vec_riffle(vec a, vec b, uint64_t bits)
{
    /* Eight lanes at a time, a byte each: spread the bits, then sum them by multiplying. */
    const uint64_t ones = 0x0101010101010101;
    uint64_t taken[(LANES + 7) / 8], earlier = 0;
    uint64_t chosen[(LANES + 7) / 8];
    for (size_t group = 0; group < COUNT_OF(taken); group++, bits >>= 8) {
        chosen[group] = ((((bits & 0xFF) * ones & 0x8040201008040201) + 0x7F * ones) >> 7) & ones;
        uint64_t through = (chosen[group] + earlier) * ones;
        taken[group] = through - chosen[group];
        earlier = through >> 56;
    }
    vec from_b = vec_widen(taken);
    return vec_select(vec_greater(vec_widen(chosen), vec_splat(0)), vec_permute(b, from_b),
                      vec_permute(a, vec_sub(vec_iota(), from_b)));
}

#define GROUP_LANES (LANES < 8 ? LANES : 8)

/* One group of lanes, those outside the mask first, at the start of a vector. */
ALWAYS_INLINE vec order_group(vec v, uint64_t bits, size_t first)
{
    uint64_t order[(LANES + 7) / 8] = {
        riffle_lane_orders[(bits >> first | 0xFFU << GROUP_LANES) & 0xFF] +
        first * 0x0101010101010101};
    return vec_permute(v, vec_widen(order));
}

ALWAYS_INLINE size_t count_in_group(uint64_t bits, size_t first)
{
    return (size_t)__builtin_popcountll(bits >> first & 0xFF);
}

ALWAYS_INLINE void vec_divide(vec v, vec_mask mask, char *low, char *high_end)
{
    uint64_t bits = mask_bits(mask);
    UNROLLED
    for (size_t first = 0; first < LANES; first += GROUP_LANES) {
        vec ordered = order_group(v, bits, first);
        memcpy(low, &ordered, GROUP_LANES * LANE_BYTES);
        memcpy(high_end - GROUP_LANES * LANE_BYTES, &ordered, GROUP_LANES * LANE_BYTES);
        low += (GROUP_LANES - count_in_group(bits, first)) * LANE_BYTES;
        high_end -= count_in_group(bits, first) * LANE_BYTES;
    }
}

ALWAYS_INLINE void vec_keep(vec v, vec_mask mask, char *to)
{
    uint64_t bits = mask_bits(mask);
    UNROLLED
    for (size_t first = 0; first < LANES; first += GROUP_LANES) {
        vec ordered = order_group(v, ~bits, first);
        memcpy(to, &ordered, GROUP_LANES * LANE_BYTES);
        to += count_in_group(bits, first) * LANE_BYTES;
    }
}
