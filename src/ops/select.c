/* select and take. */
#include "ops/sweep.h"

#include <riffle/select.h>

enum { X, CHOOSER, OUT, EXTRA };

/* Other items do not fit a step. */
static bool is_loadable(const riffle_view *view) { return view->type != RIFFLE_BYTES; }

static void describe_select(riffle_sweep_call *sweep, const void *request)
{
    (void)request;
    riffle_sweep_job *job = &sweep->job;
    const riffle_operand *x = &sweep->operands[X];
    job->program.results[0] = riffle_sweep_load(sweep, &sweep->operands[CHOOSER], false);
    if (is_loadable(x->view))
        job->program.results[1] = riffle_sweep_load(sweep, x, false);
    else
        job->items = x->address;
    job->item_bytes = x->view->item_bytes;
    job->out = sweep->operands[OUT].address;
    job->capacity = sweep->operands[OUT].extent.count;
    job->out_length = sweep->operands[EXTRA].address;
}

/* The general checks take longer than a short selection. So that of plain arrays goes around them;
 * they still give every refusal. */
ALWAYS_INLINE bool select_briefly(const riffle_view *x, const riffle_view *mask,
                                  const riffle_view *out)
{
    size_t count = x->shape[0], capacity = out->shape[0], bytes = x->item_bytes;
    uintptr_t from = riffle_plain_start(x, x->type, count),
              flags = riffle_plain_start(mask, RIFFLE_BOOL, count),
              to = riffle_adjacent_start(out, x->type, capacity),
              length = riffle_number_start(out->length, RIFFLE_I64);
    if (!from || !flags || !to || !length || capacity > RIFFLE_BRIEF_COUNT) return false;
    return riffle_lie_apart(to, capacity * bytes, from, count * bytes) &&
           riffle_lie_apart(to, capacity * bytes, flags, count) &&
           riffle_lie_apart(length, sizeof(int64_t), from, count * bytes) &&
           riffle_lie_apart(length, sizeof(int64_t), flags, count) &&
           riffle_lie_apart(length, sizeof(int64_t), to, capacity * bytes) &&
           riffle_cpu_select_brief((const char *)flags, (const char *)from, bytes, count,
                                   (char *)to, capacity, (char *)length);
}

riffle_status riffle_select(riffle_stream *stream, riffle_view x, riffle_view mask, riffle_view out,
                            const riffle_select_options *options)
{
    if (!out.length)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "select: out needs a length, to receive the number of results");
    if (!stream && !options && select_briefly(&x, &mask, &out)) return RIFFLE_OK;
    riffle_sweep_call sweep;
    const riffle_operand *operands = sweep.operands;
    riffle_sweep_open(&sweep, "select", "x", stream, &x);
    riffle_sweep_add(&sweep, &x, "x", RIFFLE_READ)->takes_strides = is_loadable(&x);
    riffle_sweep_add(&sweep, &mask, "mask", RIFFLE_READ);
    riffle_call_add(&sweep.call, &out, "out", RIFFLE_NO_INPUT, RIFFLE_WRITE)->takes_length = true;
    riffle_call_add(&sweep.call, out.length, "the length of out", RIFFLE_NO_INPUT, RIFFLE_WRITE);
    TRY(riffle_sweep_check(&sweep));
    TRY(riffle_sweep_expect(&sweep, &operands[CHOOSER], &operands[X], RIFFLE_BOOL, x.rank,
                            x.shape));
    TRY(riffle_check_length("select", &operands[EXTRA], &operands[OUT]));
    TRY(riffle_sweep_expect(&sweep, &operands[OUT], &operands[X], x.type, 1, out.shape));
    return riffle_sweep_finish(&sweep, RIFFLE_OP_SELECT, options ? options->parameters : NULL,
                               describe_select, NULL);
}

/* Whether the axes before this one run on evenly, and those after it are dense. */
static bool find_item_strides(const riffle_view *x, int axis, ptrdiff_t *strides)
{
    bool even = true;
    ptrdiff_t expected = (ptrdiff_t)x->item_bytes;
    strides[0] = 0;
    strides[1] = x->shape[axis] > 1 ? x->strides[axis] : 0;
    for (int k = x->rank - 1, outer_axes = 0; k >= 0; k--) {
        if (k == axis || x->shape[k] == 1) continue;
        if (k < axis && !outer_axes++) expected = strides[0] = x->strides[k];
        even &= x->strides[k] == expected;
        expected = (ptrdiff_t)((size_t)expected * x->shape[k]);
    }
    return even;
}

static void describe_take(riffle_sweep_call *sweep, const void *request)
{
    const riffle_take_options *options = request;
    const riffle_view *fill = options->fill;
    riffle_view x = *sweep->operands[X].view;
    riffle_sweep_job *job = &sweep->job;
    job->program.results[0] = riffle_sweep_index(sweep, &sweep->operands[CHOOSER]);
    job->items = sweep->operands[X].address;
    job->item_bytes = x.item_bytes;
    job->length = x.shape[options->axis];
    job->capacity = job->length + (fill != NULL);
    job->outer = job->inner = 1;
    for (int axis = 0; axis < x.rank; axis++)
        *(axis < options->axis ? &job->outer : &job->inner) *=
            axis == options->axis ? 1 : x.shape[axis];
    /* The indices are checked even if they pick nothing. */
    if (!job->outer) job->outer = 1, job->inner = 0;
    if (sweep->operands[X].packed) riffle_view_make_dense(&x);
    find_item_strides(&x, options->axis, job->item_strides);
    job->out = sweep->operands[OUT].address;
    if (fill && riffle_is_scalar(fill))
        job->bits = fill->offset;
    else if (fill)
        job->fill = sweep->operands[EXTRA].address;
}

riffle_status riffle_take(riffle_stream *stream, riffle_view x, riffle_view indices,
                          riffle_view out, const riffle_take_options *options)
{
    static const riffle_take_options defaults;
    if (!options) options = &defaults;
    const riffle_view *fill = options->fill;
    riffle_sweep_call sweep;
    const riffle_operand *operands = sweep.operands;
    riffle_sweep_open(&sweep, "take", "indices", stream, &indices);
    riffle_call_add(&sweep.call, &x, "x", RIFFLE_NO_INPUT, RIFFLE_READ);
    riffle_sweep_add(&sweep, &indices, "indices", RIFFLE_READ);
    riffle_sweep_add(&sweep, &out, "out", RIFFLE_WRITE);
    if (fill && !riffle_is_scalar(fill))
        riffle_call_add(&sweep.call, fill, "fill", RIFFLE_NO_INPUT, RIFFLE_READ);
    TRY(riffle_sweep_check(&sweep));
    if (!riffle_is_integer(indices.type))
        return riffle_fail_type(&sweep, &operands[CHOOSER], "it must be of integers");
    if (fill && (!riffle_same_type(fill, &x) ||
                 (!riffle_is_scalar(fill) && operands[EXTRA].extent.count != 1)))
        return riffle_fail_mismatch(RIFFLE_ERROR_TYPE, "take",
                                    &(riffle_operand){fill, "fill", RIFFLE_NO_INPUT}, &operands[X],
                                    "fill must be one element of the same type");
    int rank = indices.rank + x.rank - 1, along = options->axis;
    if (along < 0 || along >= x.rank)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "take: x is %s, which has no axis %d",
                           riffle_view_format(&x).text, along);
    if (rank > RIFFLE_MAX_RANK)
        return riffle_fail_mismatch(RIFFLE_ERROR_ARGUMENT, "take", &operands[X], &operands[CHOOSER],
                                    "the result would have too many dimensions");
    size_t shape[RIFFLE_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = axis < along                  ? x.shape[axis]
                      : axis < along + indices.rank ? indices.shape[axis - along]
                                                    : x.shape[axis - indices.rank + 1];
    TRY(riffle_sweep_expect(&sweep, &operands[OUT], &operands[X], x.type, rank, shape));
    sweep.operands[X].takes_strides = find_item_strides(&x, along, sweep.job.item_strides);
    return riffle_sweep_finish(&sweep, RIFFLE_OP_TAKE, options->parameters, describe_take, options);
}
