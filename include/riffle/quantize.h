/* Quantization to RIFFLE_I8 or RIFFLE_U8, as in ONNX:
 *
 *   q = saturate(round_half_even(x / scale) + zero_point)      x = (q - zero_point) * scale
 */
#ifndef RIFFLE_QUANTIZE_H
#define RIFFLE_QUANTIZE_H

#include <riffle/tensor.h>

#define RIFFLE_PER_TENSOR (-1)

/* The views are on the data's device, and hold one element per position of `axis`, or one in all.
 */
struct riffle_quantization {
    int axis;                /* or RIFFLE_PER_TENSOR */
    riffle_view scales;      /* RIFFLE_F32, positive and finite */
    riffle_view zero_points; /* of the data's type; a view of all zeros means that they are all 0 */
};

/* Gives a tensor its own copy of the parameters, from host memory. Null scales are all 1, for
 * riffle_calibrate to replace; null zero points are all 0. `count` must fit the axis. */
RIFFLE_API riffle_status riffle_tensor_set_quantization(riffle_tensor *tensor, int axis,
                                                        const float *scales,
                                                        const void *zero_points, size_t count);

/* A null pointer or all zeros means the defaults. */
typedef struct riffle_quantize_options {
    const char *parameters; /* overrides the tuning row */
} riffle_quantize_options;

/* In these three, `q` has a `quantization` and the shape of `x`. */

/* Writes q's scales and zero points so that they cover `x`, which is f32 or f64 and finite, and 0.
 * For int8 the range is symmetric, from -127 to 127. A channel of zeros gets the scale 1. */
RIFFLE_API riffle_status riffle_calibrate(riffle_stream *stream, riffle_view x, riffle_view q,
                                          const riffle_quantize_options *options);

/* `x` is f32 or f64. Infinities saturate; NaN is an error. */
RIFFLE_API riffle_status riffle_quantize(riffle_stream *stream, riffle_view x, riffle_view q,
                                         const riffle_quantize_options *options);

/* `x` is f32. */
RIFFLE_API riffle_status riffle_dequantize(riffle_stream *stream, riffle_view q, riffle_view x,
                                           const riffle_quantize_options *options);

#endif
