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
    _Alignas(CACHE_LINE) lane results[TILE_KEYS + (WALKS + 1) * LANES];
    lane *a, *b;
    uintptr_t next_a, next_b; /* the keys to prefetch, at the pace of the walks */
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

/* A walk that has ended marks time. Its steps spill past its results, so those of the next start a
 * vector later, and are moved up at the end. */
ALWAYS_INLINE void match_all(matching *tile, size_t a_count, size_t b_count, bool values)
{
    const lane *a = tile->a, *b = tile->b;
    const uintptr_t next_a = tile->next_a, next_b = tile->next_b;
    size_t i[WALKS], j[WALKS], starts[WALKS + 1] = {[WALKS] = a_count}, goal = a_count;
    UNROLLED
    for (size_t w = 0; w < WALKS; w++) {
        i[w] = starts[w] = w && b_count > 4 * a_count
                               ? count_below(a, 1, a_count, b[b_count * w / WALKS])
                               : a_count * w / WALKS;
        j[w] = w ? count_below(b, 1, b_count, a[i[w]]) : 0;
        goal += starts[w];
    }
    /* No walk passes its end, so the sums are equal only when all have reached it. */
    for (size_t reached = 0; reached < goal;) {
        vec results[WALKS];
        lane *to[WALKS];
        reached = 0;
        UNROLLED
        for (size_t w = 0; w < WALKS; w++) {
            prefetch(next_a + i[w] * LANE_BYTES);
            prefetch(next_b + j[w] * LANE_BYTES);
            to[w] = tile->results + w * LANES + i[w];
            results[w] = match_step(a, b, &i[w], &j[w], values);
            reached += i[w] = min_size(i[w], starts[w + 1]);
        }
        UNROLLED
        for (size_t w = 0; w < WALKS; w++)
            vec_store(to[w], results[w]);
    }
    for (size_t w = 1; w < WALKS; w++)
        for (size_t k = starts[w]; k < starts[w + 1]; k += LANES)
            vec_store(tile->results + k, vec_load(tile->results + w * LANES + k));
}

/* False if a side is unsorted. */
ALWAYS_INLINE bool stage_sides(const vec_order order, const riffle_sides *keys, matching *tile)
{
    size_t a_end = (keys->a_count / LANES + 1) * LANES, b_end = (keys->b_count / LANES + 1) * LANES;
    tile->a = tile->ranks + LANES;
    tile->b = tile->a + a_end + LANES;
    tile->next_a = (uintptr_t)keys->a + RIFFLE_MATCH_BYTES;
    tile->next_b = (uintptr_t)keys->b + RIFFLE_MATCH_BYTES;
    vec_store(tile->a + a_end, vec_splat(LANE_MAX));
    vec_store(tile->b + b_end, vec_splat(LANE_MAX));
    return scan_ranks(&order, keys->a, keys->a_count, RANKS_UPWARD, tile->a, 0) &&
           scan_ranks(&order, keys->b, keys->b_count, RANKS_UPWARD, tile->b, 0);
}

static void place_sorted(const riffle_order *order, const riffle_sides *keys, bool right,
                         size_t addend, char *out)
{
    matching tile;
    loose_size *places = (loose_size *)out;
    const size_t count = keys->a_count, b_count = keys->b_count;
    size_t matched = WITH_ORDER(stage_sides, order, keys, &tile) ? count : 0;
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
ALWAYS_INLINE judged judge_found(const matching *tile, size_t first, vec keys, vec_mask present,
                                 bool in_b)
{
    const lane *a = tile->ranks + LANES + first;
    vec ranks = vec_load(a), found = vec_load(tile->results + first);
    present = mask_and(present, vec_differs(ranks, vec_load(a - 1)));
    /* What was found is no lower than the rank, and the rank below LANE_MAX. */
    return (judged){keys, mask_and(present, in_b ? vec_greater(vec_add(ranks, vec_splat(1)), found)
                                                 : vec_greater(found, ranks))};
}

ALWAYS_INLINE size_t keep_found(const matching *tile, const char *keys, size_t count, bool in_b,
                                char *out)
{
    char *next = out;
    size_t k = 0;
    for (; k + GROUP * LANES <= count; k += GROUP * LANES) {
        judged group[GROUP];
        UNROLLED
        for (size_t g = 0; g < GROUP; g++)
            group[g] =
                judge_found(tile, k + g * LANES, vec_load(keys + (k + g * LANES) * LANE_BYTES),
                            mask_first(LANES), in_b);
        prefetch_output(next);
        next = keep_judged(group, GROUP, next);
    }
    for (; k < count; k += LANES) {
        judged last =
            judge_found(tile, k, load_within(keys, k, count), lanes_within(k, count), in_b);
        next = keep_judged(&last, 1, next);
    }
    return (size_t)(next - out) / LANE_BYTES;
}

static size_t keep_matches(const riffle_order *order, const riffle_sides *keys, bool in_b,
                           char *out)
{
    matching tile;
    if (!WITH_ORDER(stage_sides, order, keys, &tile)) return RIFFLE_UNSORTED_TILE;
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
