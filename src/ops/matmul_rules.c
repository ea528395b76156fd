#include "ops/matmul_rules.h"

#include "ops/quantize.h"

#include <riffle/matmul.h>

static bool is_byte(riffle_type type) { return type == RIFFLE_I8 || type == RIFFLE_U8; }

static riffle_status refuse_pair(riffle_status status, const side *first, const side *second,
                                 const char *rule)
{
    return riffle_fail_mismatch(
        status, "matmul", &(riffle_operand){first->view, first->name, RIFFLE_NO_INPUT},
        &(riffle_operand){second->view, second->name, RIFFLE_NO_INPUT}, rule);
}

static riffle_status refuse(riffle_status status, const side *one, const char *rule)
{
    return riffle_fail(status, "matmul: %s is %s; %s", one->name,
                       riffle_view_format(one->view).text, rule);
}

static riffle_status check_channels(const side *one)
{
    if (!one->scales) return RIFFLE_OK;
    riffle_status status = riffle_check_quantization(one->name, one->view, one->view->quantization);
    return status == RIFFLE_OK ? status : riffle_fail(status, "matmul: %s", riffle_last_error());
}

riffle_status riffle_matmul_check_input(const side *input)
{
    const riffle_view *view = input->view;
    if (view->rank < 1 || view->rank > 2)
        return refuse(RIFFLE_ERROR_ARGUMENT, input, "it must be a matrix or a vector");
    if (view->type != RIFFLE_F32 && !is_byte(view->type))
        return refuse(RIFFLE_ERROR_TYPE, input, "it must be f32, i8 or u8");
    TRY(check_channels(input));
    int axis = input->scales ? view->quantization->axis : RIFFLE_PER_TENSOR;
    if (axis == RIFFLE_PER_TENSOR || axis == input->line_axis) return RIFFLE_OK;
    return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                       "matmul: %s is %s with scales along axis %d, which is contracted; quantize "
                       "it as a whole%s",
                       input->name, riffle_view_format(view).text, axis,
                       input->line_axis < 0 ? ""
                       : input->line_axis   ? " or along axis 1"
                                            : " or along axis 0");
}

static riffle_status check_shapes(const side *a, const side *b, const side *out)
{
    if (depth_of(a) != depth_of(b))
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "matmul: a is %s but b is %s; the contracted axes, %d of a and %d of b, "
                           "must have one length",
                           riffle_view_format(a->view).text, riffle_view_format(b->view).text,
                           a->line_axis == 0, b->line_axis == 0);
    size_t shape[2] = {0};
    int rank = 0;
    if (a->line_axis >= 0) shape[rank++] = lines_of(a);
    if (b->line_axis >= 0) shape[rank++] = lines_of(b);
    bool fits = out->view->rank == rank;
    for (int axis = 0; fits && axis < rank; axis++)
        fits = out->view->shape[axis] == shape[axis];
    if (fits) return RIFFLE_OK;
    riffle_view wanted = riffle_view_nd(out->view->type, NULL, rank, shape);
    return riffle_fail(RIFFLE_ERROR_ARGUMENT, "matmul: out is %s but the product is %s",
                       riffle_view_format(out->view).text, riffle_view_format(&wanted).text);
}

static riffle_status check_types(const side *a, const side *b, const side *out)
{
    riffle_type type = out->view->type;
    if (is_byte(a->view->type) != is_byte(b->view->type))
        return refuse_pair(RIFFLE_ERROR_TYPE, a, b, "both must be f32, or each i8 or u8");
    if (!is_byte(a->view->type) && type != RIFFLE_F32)
        return refuse_pair(RIFFLE_ERROR_TYPE, a, out, "a product of f32 is f32");
    if (type != RIFFLE_F32 && type != RIFFLE_I32 && type != RIFFLE_I64 &&
        !(is_byte(type) && out->scales))
        return refuse(RIFFLE_ERROR_TYPE, out, "it must be f32, i32, i64, or a quantized i8 or u8");
    if (type == RIFFLE_I32 && depth_of(a) > RIFFLE_MATMUL_I32_DEPTH)
        return refuse_pair(RIFFLE_ERROR_TYPE, a, out, "sums of more than 32768 products need i64");
    return check_channels(out);
}

static riffle_status check_bias(const riffle_view *bias, const side *b, const side *out)
{
    if (out->view->type == RIFFLE_I32 || out->view->type == RIFFLE_I64)
        return refuse(RIFFLE_ERROR_TYPE, out, "exact sums take no bias");
    if (bias->type == RIFFLE_F32 && bias->rank == 1 && bias->shape[0] == lines_of(b))
        return RIFFLE_OK;
    return riffle_fail(bias->type == RIFFLE_F32 ? RIFFLE_ERROR_ARGUMENT : RIFFLE_ERROR_TYPE,
                       "matmul: bias is %s but must be f32[%zu], one for each column",
                       riffle_view_format(bias).text, lines_of(b));
}

riffle_status riffle_matmul_check(const side *a, const side *b, const side *out,
                                  const riffle_view *bias)
{
    TRY(riffle_matmul_check_input(a));
    TRY(riffle_matmul_check_input(b));
    TRY(check_types(a, b, out));
    TRY(check_shapes(a, b, out));
    return bias ? check_bias(bias, b, out) : RIFFLE_OK;
}
