/* Picking elements, of any type and size, by a mask or by their indices. */
#ifndef RIFFLE_SELECT_H
#define RIFFLE_SELECT_H

#include <riffle/stream.h>
#include <riffle/view.h>

/* A null pointer or all zeros means the defaults. */
typedef struct riffle_select_options {
    const char *parameters; /* overrides the tuning row */
} riffle_select_options;

/* The elements of `x` where the RIFFLE_BOOL `mask`, of the same shape, is true. `out` has one
 * dimension and a `length`, which receives their number; what lies beyond it is unspecified. If
 * they do not fit, that is an error, and the length still says how many there are. */
RIFFLE_API riffle_status riffle_select(riffle_stream *stream, riffle_view x, riffle_view mask,
                                       riffle_view out, const riffle_select_options *options);

/* A null pointer or all zeros means the defaults. */
typedef struct riffle_take_options {
    /* Null, or what the index one past the end gives: a RIFFLE_SCALAR, or one element. */
    const riffle_view *fill;
    const char *parameters;
    int axis;
} riffle_take_options;

/* Positions along an axis of `x`, by default the first. The indices are integers from 0; any other
 * is an error. `out` has the shape of `x`, with theirs in place of that axis. */
RIFFLE_API riffle_status riffle_take(riffle_stream *stream, riffle_view x, riffle_view indices,
                                     riffle_view out, const riffle_take_options *options);

#endif
