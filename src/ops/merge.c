/* The five public merges are one operation: some runs, perhaps values or indices, one output. */
#include "ops/lists.h"

#include <riffle/merge.h>

typedef struct merge_request {
    const char *name;
    bool listed, indices;
    size_t run_count;
    /* A list gives arrays of views; the other calls point at each argument, to copy none. */
    const riffle_view *keys[2], *values[2];
    const riffle_view *out, *out_values; /* with `indices`, `out` receives them */
    const riffle_merge_options *options;
} merge_request;

/* Operands are in this order: out, each run's keys, then out_values and each run's values if there
 * are values, then the lengths that exist. */
enum { MOST_OPERANDS_PER_RUN = 3 };

static void add_column(riffle_call *call, const merge_request *request, const riffle_view *out,
                       const riffle_view *const *inputs, const char *const names[4])
{
    riffle_call_add(call, out, names[0], RIFFLE_NO_INPUT, RIFFLE_WRITE)->takes_length = true;
    for (size_t r = 0; r < request->run_count; r++) {
        riffle_operand *input =
            request->listed
                ? riffle_call_add(call, inputs[0] + r, names[1], r, RIFFLE_READ)
                : riffle_call_add(call, inputs[r], names[2 + r], RIFFLE_NO_INPUT, RIFFLE_READ);
        input->takes_length = true;
    }
}

static void add_operands(riffle_call *call, const merge_request *request)
{
    const char *const key_names[] = {request->indices ? "indices" : "out", "runs", "a", "b"};
    static const char *const value_names[] = {"out_values", "values", "a_values", "b_values"};
    static const char *const length_names[] = {"the length of the output", "the length of runs",
                                               "the length of a", "the length of b"};
    add_column(call, request, request->out, request->keys, key_names);
    if (request->out_values)
        add_column(call, request, request->out_values, request->values, value_names);
    for (size_t i = 0; i <= request->run_count; i++) {
        const riffle_operand *owner = &call->operands[i];
        if (owner->view->length)
            riffle_call_add(call, owner->view->length,
                            length_names[i == 0            ? 0
                                         : request->listed ? 1
                                                           : 1 + i],
                            owner->position, owner->access);
    }
}

static riffle_status check_keys(const riffle_call *call, const merge_request *request)
{
    const riffle_operand *out = call->operands, *runs = out + 1;
    const riffle_operand *first = request->run_count ? runs : out;
    if (first->view->rank == 0) return riffle_check_keys(call->name, first);
    int last = first->view->rank - 1;
    size_t total = 0;
    for (const riffle_operand *run = runs; run < runs + request->run_count; run++) {
        if (!riffle_same_type(first->view, run->view))
            return riffle_fail_mismatch(RIFFLE_ERROR_TYPE, call->name, first, run,
                                        "keys must have one type");
        if (!riffle_same_shape(first->view, run->view, 1))
            return riffle_fail_mismatch(RIFFLE_ERROR_ARGUMENT, call->name, first, run,
                                        "only the merged axis may differ");
        if (run->view->length && !out->view->length)
            return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: %s has a length, so %s needs one",
                               call->name, NAME_OF(run), out->name);
        total = min_size(total + run->view->shape[last], 2 * RIFFLE_MAX_BYTES);
    }
    if (request->indices ? out->view->type != RIFFLE_I64
                         : !riffle_same_type(out->view, first->view))
        return riffle_fail_mismatch(RIFFLE_ERROR_TYPE, call->name, out, first,
                                    request->indices ? "indices must be i64"
                                                     : "keys must have one type");
    if (!riffle_same_shape(first->view, out->view, 1))
        return riffle_fail_mismatch(RIFFLE_ERROR_ARGUMENT, call->name, out, first,
                                    "only the merged axis may differ");
    if (out->view->length ? out->view->shape[last] < total : out->view->shape[last] != total)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "%s: %s has room for %zu elements but the inputs have %zu", call->name,
                           out->name, out->view->shape[last], total);
    return RIFFLE_OK;
}

static riffle_status check_values(const riffle_call *call, size_t column_size)
{
    const riffle_operand *keys = call->operands, *values = keys + column_size;
    for (size_t i = column_size; i-- > 0;) {
        if (!riffle_same_type(values[i].view, values[column_size - 1].view))
            return riffle_fail_mismatch(RIFFLE_ERROR_TYPE, call->name, &values[i],
                                        &values[column_size - 1], "values must have one type");
        if (!riffle_same_shape(values[i].view, keys[i].view, 0))
            return riffle_fail_mismatch(RIFFLE_ERROR_ARGUMENT, call->name, &values[i], &keys[i],
                                        "each key needs one value");
    }
    return RIFFLE_OK;
}

static riffle_status check_lengths(const riffle_call *call, const riffle_operand *lengths)
{
    for (; lengths < call->operands + call->operand_count; lengths++)
        TRY(riffle_check_length(call->name, lengths, call->operands));
    return RIFFLE_OK;
}

/* runs[0] describes the output. */
static riffle_status submit(const riffle_call *call, const merge_request *request, riffle_run *runs)
{
    size_t column_size = request->run_count + 1;
    const riffle_operand *keys = call->operands, *values = keys + column_size;
    const riffle_operand *length = (request->out_values ? values : keys) + column_size;
    int last = keys->view->rank - 1;
    size_t total = 0, rows = 1;
    for (size_t i = 0; i < column_size; i++) {
        runs[i] = (riffle_run){
            .keys = keys[i].address, .capacity = keys[i].view->shape[last], .input = i - 1};
        if (request->out_values) runs[i].values = values[i].address;
        if (keys[i].view->length) runs[i].length = (length++)->address;
        total += i ? runs[i].capacity : 0;
    }
    for (int axis = 0; axis < last; axis++)
        rows *= keys->view->shape[axis];
    if (request->indices) runs[0].values = runs[0].keys;
    runs[0].capacity = total;

    static const riffle_merge_options defaults = {0};
    const riffle_merge_options *options = request->options ? request->options : &defaults;
    riffle_merge_job job = {
        .name = request->name,
        .listed = request->listed,
        .order = riffle_order_of_keys(keys[request->run_count].view, options->descending),
        .verify = !options->assume_sorted,
        .indices = request->indices,
        .value_bytes = request->out_values ? values->view->item_bytes
                       : request->indices  ? sizeof(int64_t)
                                           : 0,
        .rows = rows,
        .run_count = request->run_count,
        .runs = runs + 1,
        .out = runs[0],
    };
    if (riffle_is_opaque(keys[request->run_count].view, options->comparison))
        return riffle_submit_opaque(call, &job, NULL, options->comparison, options->parameters);
    riffle_operation operation = {
        .name = request->name,
        .code = RIFFLE_OP_MERGE,
        .dimensions = {job.order.bytes, job.value_bytes, floor_log2(rows * total)},
        .overrides = options->parameters,
        .job = &job,
    };
    return riffle_call_submit(call, &operation);
}

static riffle_status merge_using(riffle_stream *stream, const merge_request *request,
                                 riffle_operand *operands, riffle_run *runs)
{
    riffle_call call = {.name = request->name, .stream = stream, .operands = operands};
    size_t column_size = request->run_count + 1;
    add_operands(&call, request);
    TRY(riffle_call_check(&call));
    TRY(check_keys(&call, request));
    if (request->out_values) TRY(check_values(&call, column_size));
    TRY(check_lengths(&call, operands + (request->out_values ? 2 : 1) * column_size));
    riffle_status status = riffle_call_pack(&call);
    if (status == RIFFLE_OK) status = submit(&call, request, runs);
    return riffle_call_unpack(&call, status);
}

static riffle_status merge(riffle_stream *stream, const merge_request *request)
{
    enum { ON_STACK = 17 };
    size_t column_size = request->run_count + 1;
    if (request->run_count > RIFFLE_MAX_RUNS)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: %zu runs are past the limit of %zu",
                           request->name, request->run_count, RIFFLE_MAX_RUNS);
    if (request->run_count && (!request->keys[0] || (request->out_values && !request->values[0])))
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: %s is null", request->name,
                           request->keys[0] ? "values" : "runs");
    if (column_size <= ON_STACK) {
        riffle_operand operands[ON_STACK * MOST_OPERANDS_PER_RUN];
        riffle_run runs[ON_STACK];
        return merge_using(stream, request, operands, runs);
    }
    size_t bytes =
        column_size * (sizeof(riffle_run) + MOST_OPERANDS_PER_RUN * sizeof(riffle_operand));
    riffle_run *runs = riffle_cached_malloc(bytes);
    if (!runs) return RIFFLE_ERROR_MEMORY;
    riffle_status status =
        merge_using(stream, request, (riffle_operand *)(runs + column_size), runs);
    riffle_cached_free(runs, bytes);
    return status;
}

riffle_status riffle_merge(riffle_stream *stream, riffle_view a, riffle_view b, riffle_view out,
                           const riffle_merge_options *options)
{
    return merge(stream, &(merge_request){"merge", .run_count = 2, .keys = {&a, &b}, .out = &out,
                                          .options = options});
}

riffle_status riffle_merge_pairs(riffle_stream *stream, riffle_view a, riffle_view b,
                                 riffle_view a_values, riffle_view b_values, riffle_view out,
                                 riffle_view out_values, const riffle_merge_options *options)
{
    return merge(stream, &(merge_request){"merge", .run_count = 2, .keys = {&a, &b},
                                          .values = {&a_values, &b_values}, .out = &out,
                                          .out_values = &out_values, .options = options});
}

riffle_status riffle_argmerge(riffle_stream *stream, riffle_view a, riffle_view b,
                              riffle_view indices, const riffle_merge_options *options)
{
    return merge(stream, &(merge_request){"argmerge", .indices = true, .run_count = 2,
                                          .keys = {&a, &b}, .out = &indices, .options = options});
}

riffle_status riffle_merge_many(riffle_stream *stream, const riffle_view *runs, size_t run_count,
                                riffle_view out, const riffle_merge_options *options)
{
    return merge(stream, &(merge_request){"merge_many", .listed = true, .run_count = run_count,
                                          .keys = {runs}, .out = &out, .options = options});
}

riffle_status riffle_merge_many_pairs(riffle_stream *stream, const riffle_view *runs,
                                      const riffle_view *values, size_t run_count, riffle_view out,
                                      riffle_view out_values, const riffle_merge_options *options)
{
    return merge(stream, &(merge_request){"merge_many", .listed = true, .run_count = run_count,
                                          .keys = {runs}, .values = {values}, .out = &out,
                                          .out_values = &out_values, .options = options});
}
