/* Sorted keys as sets. See <riffle/sorted.h> for the common rules.
 *
 * Inputs may hold duplicates, and results are sorted and distinct. All NaNs are one value. A result
 * has the bits of its first occurrence in the first input that holds it. */
#ifndef RIFFLE_SETS_H
#define RIFFLE_SETS_H

#include <riffle/stream.h>
#include <riffle/view.h>

/* A null pointer or all zeros means the defaults. */
typedef struct riffle_set_options {
    bool descending; /* of the inputs and the output */
    /* Unsorted input then gives an unspecified result. An intersection takes time by its shortest
     * input, and a difference by `a`. */
    bool assume_sorted;
    /* Only for intersections: null, or a view for each input with the capacity of `out`, which
     * receives where each result first stands in that input. */
    const riffle_view *indices;
    const char *parameters; /* overrides the tuning row */
} riffle_set_options;

/* Room for the shorter input is always enough. */
RIFFLE_API riffle_status riffle_intersect(riffle_stream *stream, riffle_view a, riffle_view b,
                                          riffle_view out, const riffle_set_options *options);

#define RIFFLE_MAX_LISTS ((size_t)1 << 16)

/* Of one or more lists. */
RIFFLE_API riffle_status riffle_intersect_many(riffle_stream *stream, const riffle_view *lists,
                                               size_t list_count, riffle_view out,
                                               const riffle_set_options *options);

RIFFLE_API riffle_status riffle_union(riffle_stream *stream, riffle_view a, riffle_view b,
                                      riffle_view out, const riffle_set_options *options);

/* The keys of `a` that `b` lacks. */
RIFFLE_API riffle_status riffle_difference(riffle_stream *stream, riffle_view a, riffle_view b,
                                           riffle_view out, const riffle_set_options *options);

RIFFLE_API riffle_status riffle_symmetric_difference(riffle_stream *stream, riffle_view a,
                                                     riffle_view b, riffle_view out,
                                                     const riffle_set_options *options);

#endif
