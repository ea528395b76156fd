/* Places a tile's sorted keys of a among those of b.
 *
 * A step loads a vector of each side, and all lanes of a bisect b's vector at once, by permuting
 * it. That settles the lanes up to b's last; a advances past those, and b past its keys below a's
 * last. Only the two advances wait for the previous step, and several walks share the loop. */
#ifndef RIFFLE_KERNELS_MATCH_H
#define RIFFLE_KERNELS_MATCH_H

#include "stage.h"

#define WALKS 3
#define TILE_KEYS (RIFFLE_MATCH_BYTES / LANE_BYTES)

typedef struct matching {
    /* a and then b, each followed by LANE_MAX, after a vector that stands before a. */
    _Alignas(CACHE_LINE) lane ranks[TILE_KEYS + 8 * LANES];
    _Alignas(CACHE_LINE) lane results[TILE_KEYS + 2 * LANES];
    lane *a, *b;
} matching;

/* The results are how many keys of b are below each of a, or with `values`, the first that is not.
 */
ALWAYS_INLINE vec match_step(const lane *a, const lane *b, size_t *i, size_t *j, bool values)
{
    const vec needles = vec_load(a + *i), keys = vec_load(b + *j);
    vec index = vec_splat(0);
    UNROLLED
    for (size_t half = LANES / 2; half > 0; half /= 2) {
        vec probes = half == LANES / 2
                         ? vec_splat(b[*j + half - 1])
                         : vec_permute(keys, vec_add(index, vec_splat((lane)(half - 1))));
        index =
            vec_select(vec_greater(needles, probes), vec_add(index, vec_splat((lane)half)), index);
    }
    vec results = values ? vec_permute(keys, index) : vec_add(index, vec_splat((lane)*j));
    size_t unsettled = mask_count(vec_greater(needles, vec_splat(b[*j + LANES - 1])));
    *j += mask_count(vec_greater(vec_splat(a[*i + LANES - 1]), keys));
    *i += LANES - unsettled;
    return results;
}

ALWAYS_INLINE void match_all(matching *tile, size_t a_count, size_t b_count, bool values)
{
    const lane *a = tile->a, *b = tile->b;
    size_t i[WALKS], j[WALKS], ends[WALKS];
    UNROLLED
    for (size_t w = 0; w < WALKS; w++) {
        i[w] = a_count * w / WALKS;
        ends[w] = a_count * (w + 1) / WALKS;
        j[w] = w ? count_below(b, 1, b_count, a[i[w]]) : 0;
    }
    for (;;) {
        size_t rounds = SIZE_MAX;
        UNROLLED
        for (size_t w = 0; w < WALKS; w++)
            rounds = min_size(rounds, (ends[w] - i[w]) / LANES);
        if (rounds == 0) break;
        for (; rounds > 0; rounds--) {
            UNROLLED
            for (size_t w = 0; w < WALKS; w++) {
                lane *to = tile->results + i[w];
                vec_store(to, match_step(a, b, &i[w], &j[w], values));
            }
        }
    }
    /* A walk's last step spills into the next one's results, so those are put back. */
    UNROLLED
    for (size_t w = WALKS; w-- > 0;) {
        const vec next = vec_load(tile->results + ends[w]);
        while (i[w] < ends[w]) {
            lane *to = tile->results + i[w];
            vec_store(to, match_step(a, b, &i[w], &j[w], values));
        }
        vec_store(tile->results + ends[w], next);
    }
}

/* False if a side is unsorted. */
ALWAYS_INLINE bool stage_sides(const vec_order order, const riffle_sides *keys, matching *tile,
                               size_t lookahead)
{
    size_t a_end = (keys->a_count / LANES + 1) * LANES, b_end = (keys->b_count / LANES + 1) * LANES;
    tile->a = tile->ranks + LANES;
    tile->b = tile->a + a_end + LANES;
    vec_store(tile->a + a_end, vec_splat(LANE_MAX));
    vec_store(tile->b + b_end, vec_splat(LANE_MAX));
    return scan_ranks(&order, keys->a, keys->a_count, RANKS_UPWARD, tile->a, lookahead) &&
           scan_ranks(&order, keys->b, keys->b_count, RANKS_UPWARD, tile->b, lookahead);
}

static void place_sorted(const riffle_order *order, const riffle_sides *keys, bool right,
                         size_t addend, char *out)
{
    matching tile;
    loose_size *places = (loose_size *)out;
    const size_t count = keys->a_count, b_count = keys->b_count;
    size_t matched = WITH_ORDER(stage_sides, order, keys, &tile, 0) ? count : 0;
    while (right && matched && tile.a[matched - 1] == LANE_MAX)
        matched--;
    for (size_t k = 0; right && k < matched; k += LANES)
        vec_store(tile.a + k, successors(vec_load(tile.a + k)));
    if (matched) match_all(&tile, matched, b_count, false);
    for (size_t k = 0; k < matched; k++)
        places[k] = addend + (unsigned_lane)tile.results[k];
    for (size_t k = matched; k < count; k++)
        places[k] = addend + b_count;
}

/* `keys` are those of the ranks from `first` on. */
ALWAYS_INLINE size_t keep_step(const matching *tile, size_t first, vec keys, vec_mask present,
                               bool in_b, char *out)
{
    vec ranks = vec_load(tile->a + first), found = vec_load(tile->results + first);
    vec_mask kept = mask_and(present, vec_differs(ranks, vec_load(tile->a + first - 1)));
    /* What was found is no lower than the rank, and the rank below LANE_MAX. */
    kept = mask_and(kept, in_b ? vec_greater(vec_add(ranks, vec_splat(1)), found)
                               : vec_greater(found, ranks));
    vec_keep(keys, kept, out);
    return mask_count(kept);
}

ALWAYS_INLINE size_t keep_found(const matching *tile, const char *keys, size_t count, bool in_b,
                                char *out)
{
    size_t kept = 0, k = 0;
    for (; k + LANES <= count; k += LANES)
        kept += keep_step(tile, k, vec_load(keys + k * LANE_BYTES), mask_first(LANES), in_b,
                          out + kept * LANE_BYTES);
    return kept + keep_step(tile, k, vec_load_first(keys + k * LANE_BYTES, count - k),
                            mask_first(count - k), in_b, out + kept * LANE_BYTES);
}

static size_t keep_matches(const riffle_order *order, const riffle_sides *keys, bool in_b,
                           char *out, size_t lookahead)
{
    matching tile;
    if (!keys->a_count || !WITH_ORDER(stage_sides, order, keys, &tile, lookahead)) return 0;
    /* The highest rank looks like padding, so it is settled apart. */
    size_t count = keys->a_count;
    if (tile.a[count - 1] == LANE_MAX) count = count_below(tile.a, 1, count, LANE_MAX);
    tile.a[-1] = (lane)~tile.a[0];
    match_all(&tile, count, keys->b_count, true);
    size_t kept = in_b ? keep_found(&tile, keys->a, count, true, out)
                       : keep_found(&tile, keys->a, count, false, out);
    if (count < keys->a_count && in_b == (keys->b_count && tile.b[keys->b_count - 1] == LANE_MAX))
        memcpy(out + kept++ * LANE_BYTES, keys->a + count * LANE_BYTES, LANE_BYTES);
    return kept;
}

#endif
