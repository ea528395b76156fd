/* The table of sorted_kernels.h. */
#include "backend/cpu/sorted_kernels.h"

#include "ranks.h"

typedef size_t loose_size __attribute__((aligned(1), may_alias));

ALWAYS_INLINE vec_mask vec_differs(vec a, vec b)
{
    return mask_or(vec_greater(a, b), vec_greater(b, a));
}

/* A key is at most x if it is below x + 1. The highest rank has no successor, and stays. */
ALWAYS_INLINE vec successors(vec ranks)
{
    return vec_add(vec_min(ranks, vec_splat(LANE_MAX - 1)), vec_splat(1));
}

/* Where a kept vector goes depends on the keys before it, and a processor may hold back later loads
 * until it knows. So a group of vectors is loaded and judged before any is stored. */
#define GROUP (LANES > 8 ? 64 / LANES : 8)

typedef struct judged {
    vec keys;
    vec_mask kept;
} judged;

/* For a group's results in a long output. Unlike streaming stores, this overlaps with the work. */
ALWAYS_INLINE void prefetch_output(const char *out)
{
    for (size_t line = 0; line < GROUP * VECTOR_BYTES; line += CACHE_LINE)
        prefetch((uintptr_t)out + 4096 + line);
}

/* Returns the end of what it has kept. */
ALWAYS_INLINE char *keep_judged(const judged *group, size_t count, char *out)
{
    UNROLLED
    for (size_t g = 0; g < count; g++) {
        vec_keep(group[g].keys, group[g].kept, out);
        out += mask_count(group[g].kept) * LANE_BYTES;
    }
    return out;
}

/* The keys from `first` on, of `count`; fewer than a vector only at the end. */
ALWAYS_INLINE vec load_within(const char *keys, size_t first, size_t count)
{
    keys += first * LANE_BYTES;
    return count - first < LANES ? vec_load_first(keys, count - first) : vec_load(keys);
}

ALWAYS_INLINE vec_mask lanes_within(size_t first, size_t count)
{
    return mask_first(min_size(count - first, LANES));
}

#include "heads.h"
#include "rank_tree.h"
#if LANE_BITS > 8
#include "match.h"
#endif
#if LANE_BITS == 64
#include "pairs.h"
#endif

const riffle_sorted_kernels VERSIONED(sorted_kernels) = {
    .build_tree = build_tree,
    .search_tree = search_tree,
#if LANE_BITS > 8
    .place_sorted = place_sorted,
    .keep_matches = keep_matches,
#endif
    .keep_heads = keep_heads,
    .is_strict = is_strict,
    .keep_singles = keep_singles,
    .run_length = run_length,
#if LANE_BITS == 64
    .list_bits = list_bits,
    .size_ranges = size_ranges,
    .write_pairs = write_pairs,
#endif
    .fold_runs = fold_runs,
};
