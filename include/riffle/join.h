/* Joins of sorted keys. See <riffle/sorted.h> for the common rules.
 *
 * A join gives pairs of indices, ordered by the left one and then by the right. NaN and NaT match
 * nothing. A left key without a match is paired with the number of right keys, which riffle_take
 * refuses or fills. */
#ifndef RIFFLE_JOIN_H
#define RIFFLE_JOIN_H

#include <riffle/stream.h>
#include <riffle/view.h>

typedef enum riffle_join_kind {
    RIFFLE_JOIN_INNER, /* every pair of equal keys */
    RIFFLE_JOIN_LEFT,  /* those, and each left key that has none */
    /* The as-of joins give one pair for each left key. */
    RIFFLE_JOIN_BACKWARD, /* the last right key that is not after it */
    RIFFLE_JOIN_FORWARD,  /* the first that is not before it */
    RIFFLE_JOIN_NEAREST   /* the last of those that are nearest; not for byte strings */
} riffle_join_kind;

#define RIFFLE_MAX_BY 8

/* A null pointer or all zeros means the defaults. */
typedef struct riffle_join_options {
    riffle_join_kind how;
    bool descending;    /* of both sides */
    bool assume_sorted; /* unsorted input then gives unspecified pairs, not an error */

    /* Only for as-of joins: null, or the greatest distance of a match, as a RIFFLE_SCALAR that is
     * not negative. It is an integer, or for float keys an f32 or f64. Floats narrower than f64 are
     * subtracted as f32, to which the tolerance is rounded. */
    const riffle_view *tolerance;
    /* Only for as-of joins: columns of integers, each as long as its side's keys. Rows match only
     * if they agree in all. The keys are sorted as a whole, and the columns in any order. */
    const riffle_view *left_by, *right_by;
    size_t by_count;

    const char *parameters; /* overrides the tuning row */
} riffle_join_options;

/* The outputs have one capacity. An as-of join needs a length on `left_indices` only if `left` has
 * one, which it may share; without one the outputs are as long as `left`. */
RIFFLE_API riffle_status riffle_join(riffle_stream *stream, riffle_view left, riffle_view right,
                                     riffle_view left_indices, riffle_view right_indices,
                                     const riffle_join_options *options);

/* Writes the number of pairs to `size`, one RIFFLE_I64, in time that does not grow with it. */
RIFFLE_API riffle_status riffle_join_size(riffle_stream *stream, riffle_view left,
                                          riffle_view right, riffle_view size,
                                          const riffle_join_options *options);

#endif
