/* Searches a tree whose nodes are cache lines. A batch of needles descends one level at a time, and
 * each fetches its next node while the others take their turn. */
#ifndef RIFFLE_KERNELS_RANK_TREE_H
#define RIFFLE_KERNELS_RANK_TREE_H

#define NODE (CACHE_LINE / LANE_BYTES)
#define BATCH ((size_t)128)

static void build_tree(const riffle_order *given, const riffle_rank_tree *tree)
{
    const riffle_order order = *given;
    const char *keys = tree->keys;
    size_t count = tree->count;
    for (size_t level = 1; level <= tree->height; level++) {
        lane *entries = (lane *)tree->levels[level];
        const lane *below = (const lane *)tree->levels[level - 1];
        count /= NODE;
        for (size_t k = 0; k < NODE; k += LANES)
            vec_store(entries + count / NODE * NODE + k, vec_splat(LANE_MAX));
        for (size_t k = 0; level == 1 && k < count; k++)
            entries[k] = (lane)riffle_rank_sized(&order, LANE_BYTES, keys, k * NODE + NODE - 1);
        for (size_t k = 0; level > 1 && k < count; k++)
            entries[k] = below[k * NODE + NODE - 1];
    }
}

/* A node holds ranks, or if there is an order, keys. */
ALWAYS_INLINE vec_mask below_at(const vec_order *order, const char *node, size_t k, vec needle)
{
    vec entries = vec_load(node + k * LANE_BYTES);
    return vec_greater(needle, order ? ranks_of(order, entries) : entries);
}

ALWAYS_INLINE size_t count_in_node(const vec_order *order, const char *node, lane rank)
{
    const vec needle = vec_splat(rank);
    size_t count = 0;
    if (LANES == 1) {
        UNROLLED
        for (size_t half = NODE / 2; half > 0; half /= 2)
            count += half * mask_count(below_at(order, node, count + half - 1, needle));
        return count + mask_count(below_at(order, node, count, needle));
    }
    UNROLLED
    for (size_t k = 0; k < NODE; k += LANES)
        count += mask_count(below_at(order, node, k, needle));
    return count;
}

ALWAYS_INLINE void search_tree_as(const vec_order order, const riffle_rank_tree *tree,
                                  const char *needles, size_t count, bool right, loose_size *places)
{
    _Alignas(CACHE_LINE) lane ranks[BATCH + LANES], limits[BATCH + LANES];
    size_t firsts[BATCH];
    const char *keys = tree->keys;
    const size_t key_count = tree->count;
    scan_ranks(&order, needles, count, RANKS_UPWARD, ranks, 0);
    for (size_t k = 0; k < count; k += LANES)
        vec_store(limits + k, right ? successors(vec_load(ranks + k)) : vec_load(ranks + k));
    for (size_t k = 0; k < count; k++)
        firsts[k] = 0;
    for (size_t level = tree->height; level > 0; level--) {
        const char *entries = tree->levels[level],
                   *below = level > 1 ? tree->levels[level - 1] : keys;
#pragma GCC unroll 2
        for (size_t k = 0; k < count; k++) {
            size_t first = firsts[k];
            firsts[k] = first =
                NODE * (first + count_in_node(NULL, entries + first * LANE_BYTES, limits[k]));
            prefetch((uintptr_t)below + first * LANE_BYTES);
            /* The keys need not be aligned. */
            if (level == 1) prefetch((uintptr_t)below + first * LANE_BYTES + CACHE_LINE - 1);
        }
    }
#pragma GCC unroll 2
    for (size_t k = 0; k < count; k++) {
        size_t first = min_size(firsts[k], key_count - NODE);
        places[k] = first + count_in_node(&order, keys + first * LANE_BYTES, limits[k]);
    }
    for (size_t k = 0; right && k < count; k++)
        places[k] = ranks[k] == LANE_MAX ? key_count : places[k];
}

static void search_tree(const riffle_order *order, const riffle_rank_tree *tree,
                        const char *needles, size_t count, bool right, char *places)
{
    for (size_t done = 0; done < count; done += BATCH)
        WITH_ORDER(search_tree_as, order, tree, needles + done * LANE_BYTES,
                   min_size(BATCH, count - done), right, (loose_size *)places + done);
}

#endif
