/* The types, shapes and quantization that a matrix product takes. */
#ifndef RIFFLE_OPS_MATMUL_RULES_H
#define RIFFLE_OPS_MATMUL_RULES_H

#include "ops/call.h"

/* One of a, b and out. */
typedef struct side {
    const char *name;
    const riffle_view *view; /* as the caller knows it */
    riffle_operand *data, *scales, *zero_points;
    int line_axis; /* of an input: the one that is not contracted, or -1 for a vector */
} side;

static inline size_t lines_of(const side *input)
{
    return input->line_axis < 0 ? 1 : input->view->shape[input->line_axis];
}

static inline size_t depth_of(const side *input)
{
    return input->view->shape[input->line_axis == 0];
}

/* Both are for views that riffle_call_check has passed. `bias` may be null. */
riffle_status riffle_matmul_check_input(const side *input);
riffle_status riffle_matmul_check(const side *a, const side *b, const side *out,
                                  const riffle_view *bias);

#endif
