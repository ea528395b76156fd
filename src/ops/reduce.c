/* Reductions and scans. */
#include "ops/sweep.h"

enum { X, OUT };

riffle_type riffle_sum_type(riffle_type type)
{
    return riffle_is_float(type)                           ? type
           : riffle_is_signed(type) || type == RIFFLE_BOOL ? RIFFLE_I64
           : riffle_is_integer(type)                       ? RIFFLE_U64
                                                           : 0;
}

/* What every number of the type beats or equals, as the bits of its working type. */
static uint64_t worst_of(riffle_type type, riffle_fold fold)
{
    bool highest = fold == RIFFLE_MIN;
    type = riffle_working_type(type);
    uint64_t sign = (uint64_t)riffle_highest_rank(riffle_type_bytes(type)) + 1;
    if (type == RIFFLE_BOOL) return highest;
    if (riffle_is_float(type))
        return (uint64_t)riffle_order_of(type, false).infinity | (highest ? 0 : sign);
    if (type == RIFFLE_TIME64) return highest ? sign - 1 : sign + 1;
    if (riffle_is_signed(type)) return highest ? sign - 1 : sign;
    return highest ? sign | (sign - 1) : 0;
}

static void describe(riffle_sweep_call *sweep, const void *request)
{
    (void)request;
    const riffle_operand *x = &sweep->operands[X];
    sweep->job.out = sweep->operands[OUT].address;
    sweep->job.program.results[0] = riffle_sweep_cast(sweep, riffle_sweep_load(sweep, x, false),
                                                      riffle_working_type(x->view->type));
}

ALWAYS_INLINE riffle_type result_type(riffle_type type, riffle_fold fold, bool indices)
{
    return indices ? RIFFLE_I64 : fold == RIFFLE_SUM ? riffle_sum_type(type) : type;
}

static riffle_status check_input(riffle_sweep_call *sweep, riffle_fold fold, bool indices,
                                 const riffle_reduce_options *options)
{
    const riffle_operand *x = &sweep->operands[X];
    const riffle_view *view = x->view;
    riffle_sweep_job *job = &sweep->job;
    TRY(riffle_sweep_check(sweep));
    job->fold = fold;
    job->gives_indices = indices;
    job->out_type = result_type(view->type, fold, indices);
    if (!job->out_type || view->type == RIFFLE_BYTES)
        return riffle_fail_type(sweep, x,
                                fold == RIFFLE_SUM ? "it must be of bool or of numbers"
                                                   : "it must be of bool, numbers or times");
    job->outer = job->inner = 1;
    job->length = x->extent.count;
    if (!options->along_axis) return RIFFLE_OK;
    if (options->axis < 0 || options->axis >= view->rank)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: x is %s, which has no axis %d", job->name,
                           riffle_view_format(view).text, options->axis);
    job->length = view->shape[options->axis];
    for (int axis = 0; axis < view->rank; axis++)
        *(axis < options->axis ? &job->outer : &job->inner) *=
            axis == options->axis ? 1 : view->shape[axis];
    return RIFFLE_OK;
}

static const riffle_reduce_options defaults;

static riffle_status reduce(const char *name, riffle_fold fold, bool indices, riffle_stream *stream,
                            const riffle_view *x, const riffle_view *out,
                            const riffle_reduce_options *options)
{
    if (!options) options = &defaults;
    riffle_sweep_call sweep;
    riffle_sweep_open(&sweep, name, "x", stream, x);
    riffle_sweep_add(&sweep, x, "x", RIFFLE_READ);
    riffle_call_add(&sweep.call, out, "out", RIFFLE_NO_INPUT, RIFFLE_WRITE);
    TRY(check_input(&sweep, fold, indices, options));
    size_t shape[RIFFLE_MAX_RANK];
    int rank = 0;
    for (int axis = 0; options->along_axis && axis < x->rank; axis++)
        if (axis != options->axis) shape[rank++] = x->shape[axis];
    TRY(riffle_sweep_expect(&sweep, &sweep.operands[OUT], &sweep.operands[X], sweep.job.out_type,
                            rank, shape));
    if (sweep.job.length == 0 && fold != RIFFLE_SUM) {
        riffle_checked_input input = riffle_sweep_input(RIFFLE_OP_REDUCE, &sweep.job, 1);
        return riffle_fail_at(&input, 0);
    }
    if (sweep.operands[OUT].extent.count == 0) return RIFFLE_OK;
    /* The input is read in the order in which it lies, unless that would change the result. On the
     * CPU, the tree of a float sum is the same along any axis. */
    int order[RIFFLE_MAX_RANK], out_order[RIFFLE_MAX_RANK];
    bool has_tree = fold == RIFFLE_SUM && riffle_is_float(x->type);
    if ((options->along_axis ? !has_tree || sweep.call.device->backend == &riffle_cpu_backend
                             : !has_tree && !indices) &&
        !sweep.operands[X].extent.dense && riffle_find_axis_order(x, order)) {
        riffle_reduce_options turned = *options;
        for (int axis = 0, kept = 0; options->along_axis && axis < x->rank; axis++)
            if (order[axis] == options->axis)
                turned.axis = axis;
            else
                out_order[kept++] = order[axis] - (order[axis] > options->axis);
        riffle_view input = riffle_view_reorder(x, x->rank, order),
                    output = rank ? riffle_view_reorder(out, rank, out_order) : *out;
        return reduce(name, fold, indices, stream, &input, &output, &turned);
    }
    /* One long row fills the vectors, as many of one element would not. */
    if (sweep.job.length == 1 && !sweep.length) {
        sweep.job.inner *= sweep.job.outer;
        sweep.job.outer = 1;
    }
    return riffle_sweep_finish(&sweep, RIFFLE_OP_REDUCE, options->parameters, describe, NULL);
}

/* The general checks take longer than a short reduction. So that of a plain array goes around them;
 * they still give every refusal. */
ALWAYS_INLINE bool reduce_briefly(riffle_fold fold, bool indices, const riffle_view *x,
                                  const riffle_view *out, const riffle_reduce_options *options)
{
    size_t count = x->shape[0];
    uintptr_t from = riffle_plain_start(x, x->type, count),
              to = riffle_number_start(out, result_type(x->type, fold, indices));
    return from && to && count - 1 < RIFFLE_BRIEF_COUNT && !riffle_is_half(x->type) &&

           !(options && (options->along_axis || options->parameters)) &&
           riffle_lie_apart(from, count * x->item_bytes, to, out->item_bytes) &&
           riffle_cpu_reduce_brief(x->type, fold, indices, (const char *)from, count, (char *)to);
}

#define REDUCTION(name, fold, indices)                                                     \
    riffle_status riffle_##name(riffle_stream *stream, riffle_view x, riffle_view out,     \
                                const riffle_reduce_options *options)                      \
    {                                                                                      \
        if (!stream && reduce_briefly(fold, indices, &x, &out, options)) return RIFFLE_OK; \
        return reduce(#name, fold, indices, stream, &x, &out, options);                    \
    }

REDUCTION(sum, RIFFLE_SUM, false)
REDUCTION(min, RIFFLE_MIN, false)
REDUCTION(max, RIFFLE_MAX, false)
REDUCTION(argmin, RIFFLE_MIN, true)
REDUCTION(argmax, RIFFLE_MAX, true)

static riffle_status scan(const char *name, riffle_fold fold, riffle_stream *stream,
                          const riffle_view *x, const riffle_view *out,
                          const riffle_reduce_options *options)
{
    if ((unsigned)fold > RIFFLE_MAX)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "scan: fold is %d; it must be RIFFLE_SUM, RIFFLE_MIN or RIFFLE_MAX",
                           (int)fold);
    if (!options) options = &defaults;
    riffle_sweep_call sweep;
    riffle_sweep_job *job = &sweep.job;
    riffle_sweep_open(&sweep, name, "x", stream, x);
    riffle_sweep_add(&sweep, x, "x", RIFFLE_READ);
    riffle_sweep_add(&sweep, out, "out", RIFFLE_WRITE)->replaces_any = true;
    TRY(check_input(&sweep, fold, false, options));
    TRY(riffle_sweep_expect(&sweep, &sweep.operands[OUT], &sweep.operands[X], job->out_type,
                            options->along_axis ? x->rank : 1,
                            options->along_axis ? x->shape : &job->length));
    if (sweep.operands[X].extent.count == 0) return RIFFLE_OK;
    if (job->inner > 1) {
        /* Kernels scan only rows. */
        riffle_reduce_options along_rows = *options;
        along_rows.axis = x->rank - 1;
        riffle_view rows = riffle_view_swap_axes(*x, options->axis, along_rows.axis),
                    out_rows = riffle_view_swap_axes(*out, options->axis, along_rows.axis);
        return scan(name, fold, stream, &rows, &out_rows, &along_rows);
    }
    job->exclusive = options->exclusive;
    job->bits = fold == RIFFLE_SUM ? 0 : worst_of(x->type, fold);
    return riffle_sweep_finish(&sweep, RIFFLE_OP_SCAN, options->parameters, describe, NULL);
}

riffle_status riffle_scan(riffle_stream *stream, riffle_fold fold, riffle_view x, riffle_view out,
                          const riffle_reduce_options *options)
{
    return scan("scan", fold, stream, &x, &out, options);
}

riffle_status riffle_cumsum(riffle_stream *stream, riffle_view x, riffle_view out,
                            const riffle_reduce_options *options)
{
    return scan("cumsum", RIFFLE_SUM, stream, &x, &out, options);
}
