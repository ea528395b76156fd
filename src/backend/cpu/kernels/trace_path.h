/* Records the stable merge of a tile as a path: one bit per output, set where it comes from b.
 * Keys, values of any size and indices then follow the same path, so no kernel is needed per
 * combination of widths. */
#ifndef RIFFLE_KERNELS_TRACE_PATH_H
#define RIFFLE_KERNELS_TRACE_PATH_H

#include "bitonic.h"
#include "stage.h"

/* Shifts out the sign and shifts in the side, so that the network keeps a before b on ties and the
 * path can be read off its result. This keeps the order of ranks that have one sign. */
ALWAYS_INLINE vec tagged(step keys)
{
    return vec_add(vec_add(keys.ranks, keys.ranks),
                   vec_select(keys.from_b, vec_splat(LANE_MIN + 1), vec_splat(LANE_MIN)));
}

ALWAYS_INLINE uint64_t tags_of(vec sorted)
{
    return mask_bits(vec_greater(vec_and(sorted, vec_splat(1)), vec_splat(0)));
}

/* At most one step of a tile has both signs. Sorts its negative ranks and its others apart. */
ALWAYS_INLINE uint64_t trace_both_signs(step keys, vec_mask negative)
{
    vec low = vec_select(negative, tagged(keys), vec_splat(LANE_MAX));
    vec high = vec_select(negative, vec_splat(LANE_MIN), tagged(keys));
    sort_bitonic_pair(&low, &high);
    return tags_of(vec_select(mask_first(mask_count(negative)), low, high));
}

/* The path of the next step of two chains. */
ALWAYS_INLINE void trace_pair(const step steps[2], bool may_have_both_signs, uint64_t bits[2])
{
    vec x = tagged(steps[0]), y = tagged(steps[1]);
    sort_bitonic_pair(&x, &y);
    bits[0] = tags_of(x);
    bits[1] = tags_of(y);
    if (!may_have_both_signs) return;
    UNROLLED
    for (int c = 0; c < 2; c++) {
        vec_mask negative = vec_greater(vec_splat(0), steps[c].ranks);
        if (__builtin_expect(mask_bits(negative) != 0 && mask_bits(negative) != LANE_MASK_BITS, 0))
            bits[c] = trace_both_signs(steps[c], negative);
    }
}

static void trace_dense(const staged_tile *tile, uint8_t *path, prefetcher ahead)
{
    size_t count = tile->a_count + tile->b_count;
    /* A last step that is not full takes in padding, which is positive. */
    bool both_signs = LANES > 1 && (tile->ranks[0] < 0 || b_rank(tile, 0) < 0) &&
                      (count % LANES || tile->ranks[tile->a_count - 1] >= 0 ||
                       b_rank(tile, tile->b_count - 1) >= 0);
    chains walk = start_chains(tile, round_up(count, GRANULE), GRANULE);
    for (size_t done = 0; done < walk.length; done += GRANULE) {
        prefetch_round(&ahead, GRANULE);
        uint64_t granules[CHAINS] = {0};
        for (size_t within = 0; within < GRANULE; within += LANES) {
            UNROLLED
            for (int c = 0; c < CHAINS; c += 2) {
                step steps[2] = {step_chain(&walk, c, done + within),
                                 step_chain(&walk, c + 1, done + within)};
                uint64_t bits[2];
                trace_pair(steps, both_signs, bits);
                granules[c] |= bits[0] << within;
                granules[c + 1] |= bits[1] << within;
            }
        }
        UNROLLED
        for (int c = 0; c < CHAINS; c++)
            memcpy(path + (walk.start[c] + done) / 8, &granules[c], GRANULE / 8);
    }
}

ALWAYS_INLINE void flip_bit(uint8_t *path, size_t position)
{
    path[position / 8] ^= (uint8_t)(1U << position % 8);
}

static void flip_bits(uint8_t *path, size_t begin, size_t end)
{
    for (; begin < end && begin % 8; begin++)
        flip_bit(path, begin);
    for (; begin < end && end % 8; end--)
        flip_bit(path, end - 1);
    for (size_t byte = begin / 8; byte < end / 8; byte++)
        path[byte] ^= 0xFF;
}

static bool trace_path(const riffle_order *order, const riffle_sides *keys, uint8_t *path,
                       riffle_traffic traffic)
{
    staged_tile tile;
    vec_order floats = vec_order_of(order, true), integers = vec_order_of(order, false);
    if (!(has_float_keys(order) ? stage(&floats, keys, &tile, traffic.lookahead)
                                : stage(&integers, keys, &tile, traffic.lookahead)))
        return false;
    size_t count = keys->a_count + keys->b_count, ranked = tile.a_count + tile.b_count;
    memset(path, 0, RIFFLE_PATH_BYTES(count));

    /* Searching for one key costs about as much as eight steps. */
    size_t few = ranked / (8 * GRANULE);
    if (tile.b_count <= few) {
        for (size_t j = 0; j < tile.b_count; j++)
            flip_bit(path, j + a_below(&tile, (lane)(b_rank(&tile, j) + 1)));
    } else if (tile.a_count <= few) {
        flip_bits(path, 0, ranked);
        for (size_t i = 0; i < tile.a_count; i++)
            flip_bit(path, i + b_below(&tile, tile.ranks[i]));
    } else {
        trace_dense(&tile, path, start_prefetching(keys, traffic.lookahead));
    }
    /* Keys of the highest rank come last, a's before b's. */
    flip_bits(path, keys->a_count + tile.b_count, count);
    return true;
}

#endif
