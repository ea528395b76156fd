/* Stable sorting and top-k, along the last axis or within segments.
 *
 * Equal keys keep their order, descending too. NaN and NaT come last in both directions, -0 equals
 * +0, and outputs keep the input's bits. Indices are RIFFLE_I64. For sort and argsort, RIFFLE_BYTES
 * keys are byte strings, ordered as by memcmp, unless the options give a comparison. */
#ifndef RIFFLE_SORT_H
#define RIFFLE_SORT_H

#include <riffle/comparison.h>
#include <riffle/stream.h>
#include <riffle/view.h>

/* A null pointer or all zeros means the defaults. */
typedef struct riffle_sort_options {
    bool descending;
    /* Null, or RIFFLE_I64 on the same device, for keys of one dimension: segment s is the keys from
     * offsets[s] up to offsets[s + 1]. They start at 0, never fall, and end at the number of keys.
     * Indices then count from the start of all keys. */
    const riffle_view *offsets;
    const bool *descending_columns; /* for lexsort: null, or one each, in place of `descending` */
    const char *parameters;         /* overrides the tuning row */
    const riffle_comparison *comparison; /* null, or the order of keys that are records */
} riffle_sort_options;

/* `out` may be `keys` itself. */
RIFFLE_API riffle_status riffle_sort(riffle_stream *stream, riffle_view keys, riffle_view out,
                                     const riffle_sort_options *options);

/* Each key carries one value. Each output may be its own input. */
RIFFLE_API riffle_status riffle_sort_pairs(riffle_stream *stream, riffle_view keys,
                                           riffle_view values, riffle_view out,
                                           riffle_view out_values,
                                           const riffle_sort_options *options);

RIFFLE_API riffle_status riffle_argsort(riffle_stream *stream, riffle_view keys,
                                        riffle_view indices, const riffle_sort_options *options);

#define RIFFLE_MAX_COLUMNS 64

/* The first column is the most significant. Columns have one shape, and each its own type. */
RIFFLE_API riffle_status riffle_lexsort(riffle_stream *stream, const riffle_view *columns,
                                        size_t column_count, riffle_view indices,
                                        const riffle_sort_options *options);

/* A null pointer or all zeros means the defaults. */
typedef struct riffle_top_k_options {
    bool smallest;              /* and not the largest */
    const riffle_view *offsets; /* as for sorting; the outputs then have the shape [segments, k] */
    const char *parameters;
} riffle_top_k_options;

/* The best k keys and their indices, best first. On ties the lowest index wins, and NaN appears
 * only when the numbers run out. The outputs' last axis has length k, which no row or segment is
 * short of. */
RIFFLE_API riffle_status riffle_top_k(riffle_stream *stream, riffle_view keys, size_t k,
                                      riffle_view out, riffle_view indices,
                                      const riffle_top_k_options *options);

#endif
