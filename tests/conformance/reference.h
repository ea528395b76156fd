/* The contract's order, worked out from the keys' values and sharing nothing with the library,
 * and keys that are hard on it. */
#ifndef RIFFLE_TESTS_REFERENCE_H
#define RIFFLE_TESTS_REFERENCE_H

#include "harness.h"

typedef struct ordering {
    riffle_type type;
    bool descending;
} ordering;

/* Each key type in turn, so that a short run meets them all; either direction. */
ordering next_ordering(void);

/* Negative if `a` comes first, 0 on a tie. */
int compare_keys(ordering order, const void *a, const void *b);

/* The indices of the stably sorted keys. */
int64_t *stable_argsort(ordering order, const void *keys, size_t count);
void *gather(const void *items, size_t item_bytes, const int64_t *indices, size_t count);
void sort_keys(ordering order, void *keys, size_t count);

typedef enum distribution {
    ANY_BITS,
    FEW_DISTINCT,
    EXTREMES,
    SOME_EXTREMES,
    ALL_EQUAL,
    NARROW,
    DISTRIBUTION_COUNT
} distribution;

void *random_keys(riffle_type type, distribution kind, size_t count);
void *random_bytes(size_t bytes);

/* Often 0, tiny, or next to a power of two. */
size_t random_length(size_t limit);

/* Lengths on both sides of a vector, a tile and a thread's share. */
size_t next_threshold(size_t length);
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */
#define EACH_THRESHOLD(length) for (size_t length = 7; length; length = next_threshold(length))

#endif
