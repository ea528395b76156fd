/* Runs of adjacent equal keys. See <riffle/sorted.h> for the common rules.
 *
 * All NaNs are equal, and the first key of a run stands for it. */
#ifndef RIFFLE_RUNS_H
#define RIFFLE_RUNS_H

#include <riffle/stream.h>
#include <riffle/view.h>

/* A null pointer or all zeros means the defaults. */
typedef struct riffle_run_options {
    bool descending;        /* for riffle_unique, the order to verify */
    bool assume_sorted;     /* for riffle_unique, which then drops only adjacent duplicates */
    const char *parameters; /* overrides the tuning row */
} riffle_run_options;

/* The distinct keys, which must be sorted. */
RIFFLE_API riffle_status riffle_unique(riffle_stream *stream, riffle_view keys, riffle_view out,
                                       const riffle_run_options *options);

/* The keys may have any order. `counts` has the capacity of `out`. */
RIFFLE_API riffle_status riffle_run_lengths(riffle_stream *stream, riffle_view keys,
                                            riffle_view out, riffle_view counts,
                                            const riffle_run_options *options);

/* The first three follow <riffle/reduce.h>. The others take values of any type and size. */
typedef enum riffle_run_fold {
    RIFFLE_RUN_SUM,
    RIFFLE_RUN_MIN,
    RIFFLE_RUN_MAX,
    RIFFLE_RUN_FIRST,
    RIFFLE_RUN_LAST
} riffle_run_fold;

/* The keys may have any order, and each has one value. `out_values` has the capacity of `out`, and
 * the type of the values, or for a sum their riffle_sum_type. */
RIFFLE_API riffle_status riffle_reduce_by_key(riffle_stream *stream, riffle_run_fold fold,
                                              riffle_view keys, riffle_view values, riffle_view out,
                                              riffle_view out_values,
                                              const riffle_run_options *options);

#endif
