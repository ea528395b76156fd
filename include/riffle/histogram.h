/* Counting. `counts` is RIFFLE_I64, with one element for each of up to 2^31 - 1 bins. A
 * one-dimensional `x` may have a `length`. */
#ifndef RIFFLE_HISTOGRAM_H
#define RIFFLE_HISTOGRAM_H

#include <riffle/stream.h>
#include <riffle/view.h>

/* A null pointer or all zeros means the defaults. */
typedef struct riffle_histogram_options {
    /* NumPy rounds the edges of the bins by the type of `low` and `high`. This is RIFFLE_F32 or
     * RIFFLE_F64 to count as it does for such scalars, and 0 as it does for Python's numbers. */
    riffle_type range_type;
    const char *parameters; /* overrides the tuning row */
} riffle_histogram_options;

/* Equal bins from `low` to `high`. Each holds its lower edge, and the last also `high`. NaN and
 * numbers outside are not counted. Bins too narrow for the type's precision are an error. */
RIFFLE_API riffle_status riffle_histogram(riffle_stream *stream, riffle_view x, double low,
                                          double high, riffle_view counts,
                                          const riffle_histogram_options *options);

/* How often each of the integers 0, 1, 2, ... occurs. One that has no bin is an error. */
RIFFLE_API riffle_status riffle_bincount(riffle_stream *stream, riffle_view x, riffle_view counts,
                                         const riffle_histogram_options *options);

#endif
