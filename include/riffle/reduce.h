/* Reductions and scans, of a whole array or along an axis.
 *
 * Sums of signed integers and of bool are RIFFLE_I64, and those of unsigned ones RIFFLE_U64; both
 * wrap around. Sums of floats keep their type, are as accurate as pairwise summation, and repeat
 * bit for bit on one device. In a minimum or maximum NaN and NaT win, and -0 is below +0.
 *
 * A one-dimensional `x` may have a `length`. */
#ifndef RIFFLE_REDUCE_H
#define RIFFLE_REDUCE_H

#include <riffle/stream.h>
#include <riffle/view.h>

typedef enum riffle_fold { RIFFLE_SUM, RIFFLE_MIN, RIFFLE_MAX } riffle_fold;

/* A null pointer or all zeros means the defaults. */
typedef struct riffle_reduce_options {
    bool along_axis; /* and not over all elements, in row-major order */
    int axis;
    bool exclusive;         /* for scans: each result leaves out its own element */
    const char *parameters; /* overrides the tuning row */
} riffle_reduce_options;

/* The type of a sum; 0 if there is none. */
RIFFLE_API riffle_type riffle_sum_type(riffle_type type);

/* `out` has one element, or the shape of `x` without the axis. Only a sum may be of nothing. */
typedef riffle_status riffle_reduction(riffle_stream *stream, riffle_view x, riffle_view out,
                                       const riffle_reduce_options *options);
RIFFLE_API riffle_reduction riffle_sum;
RIFFLE_API riffle_reduction riffle_min;
RIFFLE_API riffle_reduction riffle_max;

/* These give the first such index, as RIFFLE_I64. For them -0 equals +0. */
RIFFLE_API riffle_reduction riffle_argmin;
RIFFLE_API riffle_reduction riffle_argmax;

/* Running results. `out` has the shape of `x`, but one dimension if it is not along an axis, and
 * may be `x` itself. An exclusive scan starts with 0, or with the type's highest or lowest value.
 */
RIFFLE_API riffle_status riffle_scan(riffle_stream *stream, riffle_fold fold, riffle_view x,
                                     riffle_view out, const riffle_reduce_options *options);
RIFFLE_API riffle_status riffle_cumsum(riffle_stream *stream, riffle_view x, riffle_view out,
                                       const riffle_reduce_options *options);

#endif
