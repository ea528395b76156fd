/* Random matrix products, and a reference for them that shares nothing with the kernels. */
#ifndef RIFFLE_TESTS_MATMUL_H
#define RIFFLE_TESTS_MATMUL_H

#include "harness.h"

/* One of a, b and out. The host's copy holds line after line: rows of a and out, columns of b. */
typedef struct matrix {
    riffle_type type;
    size_t lines, length;
    void *data;
    int channel_axis;     /* of the host's copy, or RIFFLE_PER_TENSOR */
    float *scales;        /* null if it is not quantized */
    uint8_t *zero_points; /* may be null */

    riffle_view view; /* on the device */
    riffle_quantization quantization;
} matrix;

typedef struct product {
    matrix a, b, out;
    float *bias; /* may be null */
    riffle_view bias_view;
    riffle_matmul_options options;
} product;

/* Random operands in random layouts, on the device. The result points into itself. */
void make_product(product *made, size_t rows, size_t columns, size_t depth, riffle_type out_type,
                  bool integers);

/* Packs b first if asked to, and returns the host's copy of the result. */
void *multiply(product *made, bool packs, const char *parameters);

void check_product(const product *made, const void *result);

#endif
