/* Matrix products of f32, and of i8 or u8 with scales and zero points. */
#ifndef RIFFLE_MATMUL_H
#define RIFFLE_MATMUL_H

#include <riffle/quantize.h>

/* The longest contracted axis whose integer sums always fit RIFFLE_I32. */
#define RIFFLE_MATMUL_I32_DEPTH 32768

/* A null pointer or all zeros means the defaults. */
typedef struct riffle_matmul_options {
    bool transpose_a, transpose_b;
    const riffle_view *bias; /* null, or one RIFFLE_F32 for each column of the result */
    const char *parameters;  /* overrides the tuning row */
} riffle_matmul_options;

/* out[m, n] = a[m, k] b[k, n] + bias. Either operand may be a vector of k, and `out` then lacks
 * that operand's axis.
 *
 * Both operands are f32, and so is `out`; or each is i8 or u8, and may be quantized as a whole or
 * along the axis that is not contracted. Then the sum of (a - zero point)(b - zero point) is exact,
 * and the type of `out` says what becomes of it:
 *
 *   i32, i64   the sum itself, with no scale or bias
 *   f32        (f32)sum * a's scale * b's scale + bias, rounded after each step
 *   i8, u8     that f32, quantized with the parameters that `out` has */
RIFFLE_API riffle_status riffle_matmul(riffle_stream *stream, riffle_view a, riffle_view b,
                                       riffle_view out, const riffle_matmul_options *options);

/* A copy of a constant `b` and its quantization, in the order in which kernels read it. Any number
 * of threads and streams may use it at once. */
typedef struct riffle_packed_matrix riffle_packed_matrix;

/* Of the options it takes `transpose_b` and `parameters`. The work is queued like any other, so
 * another stream must wait for it. */
RIFFLE_API riffle_status riffle_matmul_pack(riffle_stream *stream, riffle_view b,
                                            const riffle_matmul_options *options,
                                            riffle_packed_matrix **packed);

/* Gives the same bits as riffle_matmul. `transpose_b` is ignored: packing settled it. */
RIFFLE_API riffle_status riffle_matmul_packed(riffle_stream *stream, riffle_view a,
                                              const riffle_packed_matrix *b, riffle_view out,
                                              const riffle_matmul_options *options);

/* Waits for the work queued on it. Null is ignored. */
RIFFLE_API void riffle_packed_matrix_destroy(riffle_packed_matrix *packed);

#endif
