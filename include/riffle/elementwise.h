/* Elementwise operations. Inputs have one type and broadcast to the shape of `out`, as in NumPy;
 * any of them may be a RIFFLE_SCALAR. `out` may be an input whose elements have its size.
 *
 * Integers wrap around. Every NaN that arithmetic gives is the same quiet one, and NaT spreads as
 * NaN does. f16 and bf16 are computed as f32, and rounded after each operation.
 *
 * Views that have a `length` all have the same one, and only that many elements are touched. */
#ifndef RIFFLE_ELEMENTWISE_H
#define RIFFLE_ELEMENTWISE_H

#include <riffle/stream.h>
#include <riffle/view.h>

/* A null pointer or all zeros means the defaults. */
typedef struct riffle_elementwise_options {
    const char *parameters; /* overrides the tuning row */
} riffle_elementwise_options;

typedef riffle_status riffle_unary_function(riffle_stream *stream, riffle_view x, riffle_view out,
                                            const riffle_elementwise_options *options);
typedef riffle_status riffle_binary_function(riffle_stream *stream, riffle_view a, riffle_view b,
                                             riffle_view out,
                                             const riffle_elementwise_options *options);

/* Of numbers and times. */
RIFFLE_API riffle_binary_function riffle_add;
RIFFLE_API riffle_binary_function riffle_subtract;
RIFFLE_API riffle_unary_function riffle_negate;
RIFFLE_API riffle_unary_function riffle_abs;

/* Of numbers. A quotient of integers rounds down, and is 0 if the divisor is. */
RIFFLE_API riffle_binary_function riffle_multiply;
RIFFLE_API riffle_binary_function riffle_divide;

/* Of floats. The square root is correctly rounded, and the others are within 2 ulp. */
RIFFLE_API riffle_unary_function riffle_sqrt;
RIFFLE_API riffle_unary_function riffle_exp;
RIFFLE_API riffle_unary_function riffle_log;

/* NaN wins, and -0 is below +0. */
RIFFLE_API riffle_binary_function riffle_minimum;
RIFFLE_API riffle_binary_function riffle_maximum;

/* These give RIFFLE_BOOL. NaN and NaT are unequal to everything. */
RIFFLE_API riffle_binary_function riffle_equal;
RIFFLE_API riffle_binary_function riffle_not_equal;
RIFFLE_API riffle_binary_function riffle_less;
RIFFLE_API riffle_binary_function riffle_less_equal;
RIFFLE_API riffle_binary_function riffle_greater;
RIFFLE_API riffle_binary_function riffle_greater_equal;

/* These give RIFFLE_BOOL, and take anything but zero as true. */
RIFFLE_API riffle_binary_function riffle_logical_and;
RIFFLE_API riffle_binary_function riffle_logical_or;
RIFFLE_API riffle_binary_function riffle_logical_xor;
RIFFLE_API riffle_unary_function riffle_logical_not;

/* To the type of `out`. An integer wraps into a narrower one. A float becomes an integer by
 * dropping its fraction and saturating, and NaN becomes 0. Times go only to and from RIFFLE_I64. */
RIFFLE_API riffle_unary_function riffle_cast;

/* `a` where the RIFFLE_BOOL `mask` is true, and otherwise `b`, bit for bit. */
RIFFLE_API riffle_status riffle_where(riffle_stream *stream, riffle_view mask, riffle_view a,
                                      riffle_view b, riffle_view out,
                                      const riffle_elementwise_options *options);

#endif
