/* What both merge kernels share: staging and walking a tile.
 *
 * Staging checks that both sides are sorted and writes their ranks into one array: a upward from
 * the bottom, b downward from the top, LANE_MAX between them. The loops that follow then need no
 * bounds checks and know no key type.
 *
 * One step loads a vector of each side. As b is reversed, the lane-wise minimum holds the next
 * LANES keys of the merge, and the number of lanes that b won says how far each side advances.
 * A step waits for the one before it, so the tile is cut along merge-path diagonals into CHAINS
 * independent walks that share one loop. */
#ifndef RIFFLE_KERNELS_STAGE_H
#define RIFFLE_KERNELS_STAGE_H

#include "ranks.h"

/* Enough to hide a step's latency, and even because vectors are sorted in pairs. */
#define CHAINS 6

/* Walks end on a whole byte of the path, so they may run this far into the padding. */
#define GRANULE (LANES < 8 ? 8 : LANES)
#define PADDING (GRANULE + LANES)

typedef struct staged_tile {
    _Alignas(CACHE_LINE) lane ranks[RIFFLE_MAX_TILE_BYTES / LANE_BYTES + 2 * PADDING + 3 * LANES];
    size_t top;              /* b's key j has its rank at top - 1 - j */
    size_t a_count, b_count; /* without the keys of rank LANE_MAX, which look like padding */
} staged_tile;

/* How many of the `count` ranks first[0], first[direction], ... are below `limit`. */
ALWAYS_INLINE size_t count_below(const lane *first, ptrdiff_t direction, size_t count, lane limit)
{
    size_t low = 0;
    for (size_t span = count; span > 0; span /= 2)
        low +=
            (span - span / 2) & -(size_t)(first[(ptrdiff_t)(low + span / 2) * direction] < limit);
    return low;
}

ALWAYS_INLINE size_t a_below(const staged_tile *tile, lane limit)
{
    return count_below(tile->ranks, 1, tile->a_count, limit);
}
ALWAYS_INLINE size_t b_below(const staged_tile *tile, lane limit)
{
    return count_below(tile->ranks + tile->top - 1, -1, tile->b_count, limit);
}
ALWAYS_INLINE lane b_rank(const staged_tile *tile, size_t index)
{
    return tile->ranks[tile->top - 1 - index];
}

/* Both sides hold a key. False if one is unsorted. With a `lookahead` it prefetches a. */
ALWAYS_INLINE bool stage(const vec_order *order, const riffle_sides *keys, staged_tile *tile,
                         size_t lookahead)
{
    size_t a_end = (keys->a_count / LANES + 1) * LANES, b_end = (keys->b_count / LANES + 1) * LANES;
    tile->top = a_end + PADDING + b_end;
    tile->a_count = keys->a_count;
    tile->b_count = keys->b_count;
    for (size_t i = 0; i < PADDING; i += LANES)
        vec_store(tile->ranks + a_end + i, vec_splat(LANE_MAX));
    /* The search for a diagonal may look before b's first key. */
    vec_store(tile->ranks + tile->top, vec_splat(LANE_MIN));
    if (!scan_ranks(order, keys->a, keys->a_count, RANKS_UPWARD, tile->ranks, lookahead) ||
        !scan_ranks(order, keys->b, keys->b_count, RANKS_DOWNWARD, tile->ranks + tile->top, 0))
        return false;
    if (tile->ranks[tile->a_count - 1] == LANE_MAX) tile->a_count = a_below(tile, LANE_MAX);
    if (b_rank(tile, tile->b_count - 1) == LANE_MAX) tile->b_count = b_below(tile, LANE_MAX);
    return true;
}

/* Having merged d keys, i of them from a, a chain finds a's next vector at ranks + i and b's at
 * ranks + i + top - LANES - d: one pointer and a shrinking gap. */
typedef struct chains {
    const lane *next[CHAINS];
    size_t start[CHAINS]; /* in the output */
    size_t length;        /* of every chain */
    size_t gap;           /* for a chain that starts at 0, before its first step */
} chains;

/* Covers `span` >= `unit` outputs with chains whose length is a multiple of `unit`. The last ones
 * overlap their neighbours rather than run past the end. */
ALWAYS_INLINE chains start_chains(const staged_tile *tile, size_t span, size_t unit)
{
    chains walk = {.length = divide_up(span, CHAINS * unit) * unit, .gap = tile->top - LANES};
    size_t low[CHAINS], high[CHAINS], width[CHAINS];
    UNROLLED
    for (int c = 0; c < CHAINS; c++) {
        size_t diagonal = walk.start[c] = min_size((size_t)c * walk.length, span - walk.length);
        low[c] = diagonal - min_size(diagonal, tile->b_count);
        high[c] = min_size(diagonal, tile->a_count);
        width[c] = high[c] - low[c];
    }
    /* Bisect all diagonals together, until one vector comparison can finish each. */
    for (size_t widest = min_size(tile->a_count, tile->b_count); widest > LANES;
         widest -= widest / 2) {
        UNROLLED
        for (int c = 1; c < CHAINS; c++) {
            size_t half = width[c] / 2;
            const lane *probe = tile->ranks + low[c] + half;
            low[c] += half & -(size_t)(probe[0] <= probe[tile->top - walk.start[c]]);
            width[c] -= half;
        }
    }
    walk.next[0] = tile->ranks;
    UNROLLED
    for (int c = 1; c < CHAINS; c++) {
        const lane *rest = tile->ranks + low[c];
        vec_mask from_b = vec_greater(vec_load(rest), vec_load(rest + tile->top - walk.start[c]));
        size_t from_a = LANES - mask_count(from_b);
        walk.next[c] = tile->ranks + min_size(low[c] + from_a, high[c]);
    }
    return walk;
}

typedef struct step {
    vec ranks; /* bitonic */
    vec_mask from_b;
} step;

/* The next keys of a chain that has merged `done`. */
ALWAYS_INLINE step step_chain(chains *walk, int chain, size_t done)
{
    vec a = vec_load(walk->next[chain]);
    vec reversed_b = vec_load(walk->next[chain] + (walk->gap - done) - walk->start[chain]);
    vec_mask from_b = vec_greater(a, reversed_b);
    walk->next[chain] += LANES - mask_count(from_b);
    return (step){vec_min(a, reversed_b), from_b};
}

/* Memory should work all the while that the vector units do. So the walk prefetches a side's
 * share of the next tile, a little in each round of `round_keys` keys a chain. Staging may do a's.
 */
typedef struct prefetcher {
    uintptr_t next;
    size_t stride; /* per line of output; 0 for no prefetching */
} prefetcher;

ALWAYS_INLINE prefetcher start_prefetching(const riffle_sides *keys, size_t lookahead)
{
    if (!lookahead) return (prefetcher){0};
    return (prefetcher){(uintptr_t)keys->b + lookahead * LANE_BYTES,
                        divide_up(CACHE_LINE * keys->b_count, keys->a_count + keys->b_count)};
}

ALWAYS_INLINE void prefetch_round(prefetcher *ahead, size_t round_keys)
{
    size_t bytes = CHAINS * round_keys * LANE_BYTES, lines = divide_up(bytes, CACHE_LINE);
    if (!ahead->stride) return;
    UNROLLED
    for (size_t line = 0; line < lines; line++)
        prefetch(ahead->next + line * ahead->stride);
    ahead->next += divide_up(ahead->stride * bytes, CACHE_LINE);
}

#endif
