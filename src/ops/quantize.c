/* calibrate, quantize and dequantize. */
#include "ops/quantize.h"

static bool has_zero_points(const riffle_quantization *parameters)
{
    return parameters->zero_points.type != 0;
}

riffle_status riffle_check_quantization(const char *operation, const riffle_view *q,
                                        const riffle_quantization *parameters)
{
    if (q->type != RIFFLE_I8 && q->type != RIFFLE_U8)
        return riffle_fail(RIFFLE_ERROR_TYPE, "%s: quantized data must be i8 or u8, not %s",
                           operation, riffle_view_format(q).text);
    int axis = parameters->axis;
    if (axis < RIFFLE_PER_TENSOR || axis >= q->rank)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: %s has no axis %d", operation,
                           riffle_view_format(q).text, axis);
    size_t channels = axis == RIFFLE_PER_TENSOR ? 1 : q->shape[axis];
    for (int i = 0; i <= has_zero_points(parameters); i++) {
        const riffle_view *view = i ? &parameters->zero_points : &parameters->scales;
        riffle_view wanted = riffle_view_1d(i ? q->type : RIFFLE_F32, NULL, channels);
        if (view->type != wanted.type || !riffle_same_shape(view, &wanted, 0))
            return riffle_fail(
                view->type == wanted.type ? RIFFLE_ERROR_ARGUMENT : RIFFLE_ERROR_TYPE,
                "%s: %s is %s but must be %s, one for %s", operation, i ? "zero_points" : "scales",
                riffle_view_format(view).text, riffle_view_format(&wanted).text,
                axis == RIFFLE_PER_TENSOR ? "the whole tensor" : "each channel");
    }
    return RIFFLE_OK;
}

/* Calibration does not touch the elements of q, so q comes last and is left out of it. */
enum { X, SCALES, ZERO_POINTS, MOST_OPERANDS = 4 };

static riffle_status check_operands(const riffle_call *call, riffle_opcode code,
                                    const riffle_operand *q)
{
    const riffle_operand *x = &call->operands[X];
    riffle_extent unused;
    riffle_status status = riffle_view_measure(q->view, &unused);
    if (status != RIFFLE_OK)
        return riffle_fail(status, "%s: q %s", call->name, riffle_last_error());
    TRY(riffle_check_quantization(call->name, q->view, q->view->quantization));
    if (x->view->type != RIFFLE_F32 &&
        (x->view->type != RIFFLE_F64 || code == RIFFLE_OP_DEQUANTIZE))
        return riffle_fail(RIFFLE_ERROR_TYPE, "%s: x is %s; it must be f32%s", call->name,
                           riffle_view_format(x->view).text,
                           code == RIFFLE_OP_DEQUANTIZE ? "" : " or f64");
    if (!riffle_same_shape(x->view, q->view, 0))
        return riffle_fail_mismatch(RIFFLE_ERROR_ARGUMENT, call->name, x, q,
                                    "their shapes must be the same");
    if (code == RIFFLE_OP_CALIBRATE && q->view->type == RIFFLE_U8 &&
        !has_zero_points(q->view->quantization))
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "calibrate: q is u8, so it needs zero points");
    return RIFFLE_OK;
}

static riffle_status submit(const riffle_call *call, riffle_opcode code, const riffle_operand *q,
                            const riffle_quantize_options *options)
{
    const riffle_operand *operands = call->operands;
    const riffle_quantization *parameters = q->view->quantization;
    riffle_quantize_job job = {
        .code = code,
        .x = operands[X].address,
        .q = q->address,
        .scales = operands[SCALES].address,
        .zero_points =
            has_zero_points(parameters) ? operands[ZERO_POINTS].address : (riffle_address){0},
        .real_bytes = operands[X].view->item_bytes,
        .is_signed = q->view->type == RIFFLE_I8,
        .count = operands[X].extent.count,
        .channels = parameters->scales.shape[0],
        .inner = 1,
    };
    for (int axis = parameters->axis + 1; axis < q->view->rank; axis++)
        job.inner *= max_size(q->view->shape[axis], 1);
    if (job.channels == 0) return RIFFLE_OK;
    if (job.channels == 1) job.inner = max_size(job.count, 1);
    return riffle_call_submit(call, &(riffle_operation){call->name,
                                                        code,
                                                        {job.real_bytes, floor_log2(job.count)},
                                                        options ? options->parameters : NULL,
                                                        &job});
}

static riffle_status run(riffle_opcode code, riffle_stream *stream, const riffle_view *x,
                         const riffle_view *q, const riffle_quantize_options *options)
{
    riffle_operand operands[MOST_OPERANDS];
    riffle_call call = {
        .name = riffle_signatures[code].operation, .stream = stream, .operands = operands};
    if (!q->quantization)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: q has no quantization", call.name);
    riffle_access to_parameters = code == RIFFLE_OP_CALIBRATE ? RIFFLE_WRITE : RIFFLE_READ;
    riffle_call_add(&call, x, "x", RIFFLE_NO_INPUT,
                    code == RIFFLE_OP_DEQUANTIZE ? RIFFLE_WRITE : RIFFLE_READ);
    riffle_call_add(&call, &q->quantization->scales, "scales", RIFFLE_NO_INPUT, to_parameters);
    if (has_zero_points(q->quantization))
        riffle_call_add(&call, &q->quantization->zero_points, "zero_points", RIFFLE_NO_INPUT,
                        to_parameters);
    riffle_operand *quantized = riffle_call_add(
        &call, q, "q", RIFFLE_NO_INPUT, code == RIFFLE_OP_QUANTIZE ? RIFFLE_WRITE : RIFFLE_READ);
    quantized->takes_quantization = true;
    call.operand_count -= code == RIFFLE_OP_CALIBRATE;

    TRY(riffle_call_check(&call));
    TRY(check_operands(&call, code, quantized));
    riffle_status status = riffle_call_pack(&call);
    if (status == RIFFLE_OK) status = submit(&call, code, quantized, options);
    return riffle_call_unpack(&call, status);
}

riffle_status riffle_calibrate(riffle_stream *stream, riffle_view x, riffle_view q,
                               const riffle_quantize_options *options)
{
    return run(RIFFLE_OP_CALIBRATE, stream, &x, &q, options);
}

riffle_status riffle_quantize(riffle_stream *stream, riffle_view x, riffle_view q,
                              const riffle_quantize_options *options)
{
    return run(RIFFLE_OP_QUANTIZE, stream, &x, &q, options);
}

riffle_status riffle_dequantize(riffle_stream *stream, riffle_view q, riffle_view x,
                                const riffle_quantize_options *options)
{
    return run(RIFFLE_OP_DEQUANTIZE, stream, &x, &q, options);
}
