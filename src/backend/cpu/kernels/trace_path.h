/* Records the stable merge of a tile as a path: one bit per output, set where it comes from b.
 * Keys, values of any size and indices then follow the same path, so no kernel is needed per
 * combination of widths. */
#ifndef RIFFLE_KERNELS_TRACE_PATH_H
#define RIFFLE_KERNELS_TRACE_PATH_H

#include "stage.h"

/* The path of one step of every chain. Lane k bisects diagonal k of the two vectors, which is
 * stable by construction, and then compares the two keys that it finds there. */
ALWAYS_INLINE void trace_steps(const vec *a, const vec *reversed_b, uint64_t *bits)
{
    vec diagonal = vec_iota(), to_b = vec_sub(vec_splat(LANES - 1), diagonal), taken[CHAINS];
    UNROLLED
    for (int c = 0; c < CHAINS; c++)
        taken[c] = vec_splat(0);
    UNROLLED
    for (size_t stride = LANES / 2; stride > 0; stride /= 2) {
        UNROLLED
        for (int c = 0; c < CHAINS; c++) {
            vec more = vec_min(vec_add(taken[c], vec_splat((lane)stride)), diagonal);
            vec last_a = vec_permute(vec_shift_in(a[c], a[c]), more);
            vec next_b = vec_permute(reversed_b[c], vec_add(more, to_b));
            taken[c] = vec_select(vec_greater(last_a, next_b), taken[c], more);
        }
    }
    UNROLLED
    for (int c = 0; c < CHAINS; c++)
        bits[c] = mask_bits(vec_greater(vec_permute(a[c], taken[c]),
                                        vec_permute(reversed_b[c], vec_add(taken[c], to_b))));
}

static void trace_dense(const staged_tile *tile, const riffle_sides keys, uint8_t *path, size_t lookahead)
{
    chains walk = start_chains(tile, round_up(tile->a_count + tile->b_count, GRANULE), GRANULE);
    for (size_t done = 0; done < walk.length; done += GRANULE) {
        prefetch_round(&keys, lookahead, done, GRANULE);
        uint64_t granules[CHAINS] = {0};
        UNROLLED
        for (size_t within = 0; within < GRANULE; within += LANES) {
            vec a[CHAINS], reversed_b[CHAINS];
            uint64_t bits[CHAINS];
            UNROLLED
            for (int c = 0; c < CHAINS; c++)
                step_chain(&walk, c, done + within, &a[c], &reversed_b[c]);
            trace_steps(a, reversed_b, bits);
            UNROLLED
            for (int c = 0; c < CHAINS; c++)
                granules[c] |= bits[c] << within;
        }
        UNROLLED
        for (int c = 0; c < CHAINS; c++)
            memcpy(path + (walk.start[c] + done) / 8, &granules[c], GRANULE / 8);
    }
}

ALWAYS_INLINE void flip_bit(uint8_t *path, size_t position) { path[position / 8] ^= (uint8_t)(1U << position % 8); }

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
    if (!(has_float_keys(order) ? stage(&floats, keys, &tile) : stage(&integers, keys, &tile)))
        return false;
    size_t count = keys->a_count + keys->b_count, ranked = tile.a_count + tile.b_count;
    memset(path, 0, RIFFLE_PATH_BYTES(count));

    /* Searching for one key costs about as much as four steps. */
    size_t few = ranked / (4 * GRANULE);
    if (tile.b_count <= few) {
        for (size_t j = 0; j < tile.b_count; j++)
            flip_bit(path, j + a_below(&tile, (lane)(b_rank(&tile, j) + 1)));
    } else if (tile.a_count <= few) {
        flip_bits(path, 0, ranked);
        for (size_t i = 0; i < tile.a_count; i++)
            flip_bit(path, i + b_below(&tile, tile.ranks[i]));
    } else {
        trace_dense(&tile, *keys, path, traffic.lookahead);
    }
    /* Keys of the highest rank come last, a's before b's. */
    flip_bits(path, keys->a_count + tile.b_count, count);
    return true;
}

#endif
