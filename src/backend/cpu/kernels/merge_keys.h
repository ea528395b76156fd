/* Merges a tile of keys that carry nothing. Each step's minimum is a bitonic sequence, which a
 * short network sorts. Equal ranks may change places, which shows only in zeros and NaNs; those
 * are copied from the input afterwards. */
#ifndef RIFFLE_KERNELS_MERGE_KEYS_H
#define RIFFLE_KERNELS_MERGE_KEYS_H

#include "bitonic.h"
#include "stage.h"

/* Writes the first `count` >= LANES keys of the merge. */
ALWAYS_INLINE void merge_staged(const vec_order *order, const staged_tile *tile, size_t count,
                                char *out, const riffle_sides *keys, size_t lookahead,
                                bool streaming)
{
    prefetcher b = start_prefetching(keys, lookahead),
               a = start_prefetching(
                   &(riffle_sides){keys->b, keys->a, keys->b_count, keys->a_count}, lookahead);
    chains walk = start_chains(tile, count, LANES);
    for (size_t done = 0; done < walk.length; done += LANES) {
        prefetch_round(&b, LANES);
        if (!streaming) prefetch_round(&a, LANES);
        vec merged[CHAINS];
        UNROLLED
        for (int c = 0; c < CHAINS; c++)
            merged[c] = step_chain(&walk, c, done).ranks;
        UNROLLED
        for (int c = 0; c < CHAINS; c += 2)
            sort_bitonic_pair(&merged[c], &merged[c + 1]);
        UNROLLED
        for (int c = 0; c < CHAINS; c++) {
            char *to = out + (walk.start[c] + done) * LANE_BYTES;
            if (streaming)
                vec_stream(to, keys_of(order, merged[c]));
            else
                vec_store(to, keys_of(order, merged[c]));
        }
    }
}

ALWAYS_INLINE void merge_short(const vec_order *order, const staged_tile *tile, size_t count,
                               char *out)
{
    vec merged = vec_min(vec_load(tile->ranks), vec_load(tile->ranks + tile->top - LANES));
    vec unused = merged;
    sort_bitonic_pair(&merged, &unused);
    vec_store_first(out, keys_of(order, merged), count);
}

/* Copies a[a_begin..a_end) and then b[b_begin..b_end), all of one rank, to their place. */
static void copy_ties(const riffle_sides *keys, size_t a_begin, size_t a_end, size_t b_begin,
                      size_t b_end, char *out)
{
    memcpy(out + (a_begin + b_begin) * LANE_BYTES, keys->a + a_begin * LANE_BYTES,
           (a_end - a_begin) * LANE_BYTES);
    memcpy(out + (a_end + b_begin) * LANE_BYTES, keys->b + b_begin * LANE_BYTES,
           (b_end - b_begin) * LANE_BYTES);
}

static void restore_zeros(const staged_tile *tile, const riffle_sides *keys, char *out)
{
    if (tile->ranks[0] > 0 && b_rank(tile, 0) > 0) return;
    if (tile->ranks[keys->a_count - 1] < 0 && b_rank(tile, keys->b_count - 1) < 0) return;
    size_t a_begin = a_below(tile, 0), b_begin = b_below(tile, 0);
    if (tile->ranks[a_begin] == 0 || b_rank(tile, b_begin) == 0)
        copy_ties(keys, a_begin, a_below(tile, 1), b_begin, b_below(tile, 1), out);
}

ALWAYS_INLINE bool merge_keys_as(const vec_order order, const riffle_sides *keys, char *out,
                                 riffle_traffic traffic)
{
    staged_tile tile;
    /* Without streaming stores to keep the memory busy, the walk fetches for both sides. */
    if (!stage(&order, keys, &tile, traffic.streaming ? traffic.lookahead : 0)) return false;
    size_t count = tile.a_count + tile.b_count;
    if (count < LANES)
        merge_short(&order, &tile, count, out);
    else if (traffic.streaming && ((uintptr_t)out | count * LANE_BYTES) % VECTOR_BYTES == 0)
        merge_staged(&order, &tile, count, out, keys, traffic.lookahead, true);
    else
        merge_staged(&order, &tile, count, out, keys, traffic.lookahead, false);
    if (order.is_float) restore_zeros(&tile, keys, out);
    if (count < keys->a_count + keys->b_count)
        copy_ties(keys, tile.a_count, keys->a_count, tile.b_count, keys->b_count, out);
    return true;
}

static bool merge_keys(const riffle_order *order, const riffle_sides *keys, char *out,
                       riffle_traffic traffic)
{
    return has_float_keys(order) ? merge_keys_as(vec_order_of(order, true), keys, out, traffic)
                                 : merge_keys_as(vec_order_of(order, false), keys, out, traffic);
}

#endif
