/* Stable merges of sorted arrays, along the last axis.
 *
 * On ties the earlier input comes first. NaN and NaT come last in both directions, -0 equals +0,
 * and outputs keep the inputs' bits. All keys share one type, and so do all values. An output's
 * last axis is as long as those of the inputs together; the other axes are equal. If an input has
 * a `length`, the first output needs one, which receives the sum. Outputs overlap nothing.
 * RIFFLE_BYTES keys are byte strings, ordered as by memcmp, unless the options give a comparison.
 */
#ifndef RIFFLE_MERGE_H
#define RIFFLE_MERGE_H

#include <riffle/comparison.h>
#include <riffle/stream.h>
#include <riffle/view.h>

/* A null pointer or all zeros means the defaults. */
typedef struct riffle_merge_options {
    bool descending;        /* of the inputs and the output */
    bool assume_sorted;     /* unsorted input then gives an unspecified order, not an error */
    const char *parameters; /* overrides the tuning row, as in "block_size=128" */
    const riffle_comparison *comparison; /* null, or the order of keys that are records */
} riffle_merge_options;

RIFFLE_API riffle_status riffle_merge(riffle_stream *stream, riffle_view a, riffle_view b,
                                      riffle_view out, const riffle_merge_options *options);

/* Each key carries one value. */
RIFFLE_API riffle_status riffle_merge_pairs(riffle_stream *stream, riffle_view a, riffle_view b,
                                            riffle_view a_values, riffle_view b_values,
                                            riffle_view out, riffle_view out_values,
                                            const riffle_merge_options *options);

/* Where each merged key stands in the concatenation of `a` and `b`, as RIFFLE_I64. */
RIFFLE_API riffle_status riffle_argmerge(riffle_stream *stream, riffle_view a, riffle_view b,
                                         riffle_view indices, const riffle_merge_options *options);

#define RIFFLE_MAX_RUNS ((size_t)1 << 20)

RIFFLE_API riffle_status riffle_merge_many(riffle_stream *stream, const riffle_view *runs,
                                           size_t run_count, riffle_view out,
                                           const riffle_merge_options *options);

RIFFLE_API riffle_status riffle_merge_many_pairs(riffle_stream *stream, const riffle_view *runs,
                                                 const riffle_view *values, size_t run_count,
                                                 riffle_view out, riffle_view out_values,
                                                 const riffle_merge_options *options);

#endif
