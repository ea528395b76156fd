/* The CPU's kernels for sorted data: one table per instruction set and element width. They check no
 * arguments. One that writes keys may clobber RIFFLE_KEY_SLACK bytes after them. */
#ifndef RIFFLE_CPU_SORTED_KERNELS_H
#define RIFFLE_CPU_SORTED_KERNELS_H

#include "backend/cpu/kernels.h"

#define RIFFLE_KEY_SLACK CACHE_LINE

/* The most bytes of both sides of a tile; a position in it fits a lane of 16 bits. */
#define RIFFLE_MATCH_BYTES 16384

#define RIFFLE_UNSORTED_TILE SIZE_MAX

/* The tree of backend/sorted.h over at least a node of keys. Its entries are ranks. */
typedef struct riffle_rank_tree {
    const char *keys;
    size_t count, height;
    char *levels[24]; /* from 1 to `height` */
} riffle_rank_tree;

typedef struct riffle_heads {
    const char *keys;
    size_t count;
    bool continues;   /* the key before the first exists, and may be in its run */
    size_t lookahead; /* as in riffle_traffic */
    uint64_t *bits;   /* null, or count / 64 + 1 words that receive a bit for each key */
    uintptr_t values; /* of `value_bytes` each, which are fetched beside the keys */
    size_t value_bytes;
    bool has_long_output; /* beyond the caches, and so worth fetching ahead */
    bool disorder;        /* set if a key belongs before the previous one */
} riffle_heads;

typedef enum riffle_run_combiner {
    RIFFLE_ADD_INTEGERS,
    RIFFLE_ADD_FLOATS,
    RIFFLE_TAKE_GREATEST
} riffle_run_combiner;

typedef struct riffle_sorted_kernels {
    void (*build_tree)(const riffle_order *order, const riffle_rank_tree *tree);
    /* `places` receives how many keys come before each needle, or with `right`, not after it. */
    void (*search_tree)(const riffle_order *order, const riffle_rank_tree *tree,
                        const char *needles, size_t count, bool right, char *places);

    /* The next two take a tile, and do not exist for 8 bits. */
    /* The same for sorted needles `a` among the keys `b`, plus `addend`. */
    void (*place_sorted)(const riffle_order *order, const riffle_sides *tile, bool right,
                         size_t addend, char *places);
    /* The distinct keys of `a` that are in `b`, or else that are not. Neither side is empty.
     * Returns their number, or RIFFLE_UNSORTED_TILE. */
    size_t (*keep_matches)(const riffle_order *order, const riffle_sides *tile, bool in_b,
                           char *out);

    /* The first key of each run. Returns their number. */
    size_t (*keep_heads)(const riffle_order *order, riffle_heads *heads, char *out);
    /* Whether each key is above the one before it. */
    bool (*is_strict)(const riffle_order *order, const char *keys, size_t count);
    /* The keys that equal no neighbour. It may read the slack after them. `has_long_output` is as
     * in riffle_heads. */
    size_t (*keep_singles)(const riffle_order *order, const char *keys, size_t count,
                           bool has_long_output, char *out);
    /* How many keys equal the first before one differs. */
    size_t (*run_length)(const riffle_order *order, const char *keys, size_t count);

    /* The next three exist only for 64 bits. */
    /* Lists `first` plus the position of each set bit, and returns their number.
     */
    size_t (*list_bits)(uint64_t bits, size_t first, size_t *list);
    /* Turns the ends of ranges into their sizes, and returns the sum. An empty range gets the size
     * `least` and the start `none`. */
    size_t (*size_ranges)(size_t *starts, size_t *ends, size_t count, size_t least, size_t none);
    /* The first `count` pairs of the left rows from `first_row` on with their ranges. */
    void (*write_pairs)(const size_t *starts, const size_t *sizes, size_t first_row, size_t count,
                        char *left_indices, char *right_indices);

    /* Run r is the items from starts[r] - starts[0] up to the next. It may read the slack after
     * them. Floats are added in the same order on every instruction set. */
    void (*fold_runs)(riffle_run_combiner combiner, const char *items, const size_t *starts,
                      size_t runs, char *results);
} riffle_sorted_kernels;

#endif
