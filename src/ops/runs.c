/* unique, run_lengths and reduce_by_key differ only in what they give beside each run's key. */
#include "ops/lists.h"

typedef struct runs_request {
    const char *name;
    unsigned fold;
    const riffle_view *keys, *out, *values, *out_values; /* the last two may be null */
    const riffle_run_options *options;
} runs_request;

static riffle_status check_values(const riffle_call *call, unsigned fold,
                                  const riffle_operand *keys, const riffle_operand *values,
                                  riffle_view *result)
{
    const riffle_view *view = values->view;
    TRY(riffle_check_column(call, values, keys, view->type, view->item_bytes));
    result->type = fold == RIFFLE_RUN_SUM ? riffle_sum_type(view->type) : view->type;
    result->item_bytes =
        fold == RIFFLE_RUN_SUM ? riffle_type_bytes(result->type) : view->item_bytes;
    if (fold >= RIFFLE_RUN_FIRST || (result->type && result->type != RIFFLE_BYTES))
        return RIFFLE_OK;
    return riffle_fail(RIFFLE_ERROR_TYPE, "%s: values is %s, which has no %s", call->name,
                       riffle_view_format(view).text,
                       (const char *[]){"sum", "minimum", "maximum"}[fold]);
}

static riffle_status find_runs(riffle_stream *stream, const runs_request *request)
{
    static const riffle_run_options defaults = {0};
    const riffle_run_options *options = request->options ? request->options : &defaults;
    riffle_operand operands[6];
    riffle_call call = {.name = request->name, .stream = stream, .operands = operands};
    const riffle_operand *keys = ADD_LIST(&call, request->keys, "keys", RIFFLE_READ),
                         *out = ADD_LIST(&call, request->out, "out", RIFFLE_WRITE);
    const riffle_operand *values = NULL, *out_values = NULL;
    if (request->values)
        values = riffle_add_column(&call, request->values, "values", RIFFLE_NO_INPUT, RIFFLE_READ);
    if (request->out_values)
        out_values = riffle_add_column(&call, request->out_values, values ? "out_values" : "counts",
                                       RIFFLE_NO_INPUT, RIFFLE_WRITE);
    TRY(riffle_call_check(&call));
    TRY(riffle_check_list(&call, keys, keys));
    TRY(riffle_check_list(&call, out, keys));
    TRY(riffle_check_counted(&call, out));
    if (out_values) {
        riffle_view result = riffle_view_1d(RIFFLE_I64, NULL, 0);
        if (values) TRY(check_values(&call, request->fold, keys, values, &result));
        TRY(riffle_check_column(&call, out_values, out, result.type, result.item_bytes));
    }
    riffle_status status = riffle_call_pack(&call);
    if (status != RIFFLE_OK) return riffle_call_unpack(&call, status);
    riffle_runs_job job = {riffle_keyed_by(call.name, request->keys, options->descending,
                                           !out_values && !options->assume_sorted),
                           request->fold, riffle_list_of(keys), riffle_list_of(out)};
    if (out_values) job.out_values = out_values->address;
    if (values) {
        job.values = values->address;
        job.value_type = values->view->type;
        job.value_bytes = values->view->item_bytes;
    }
    return riffle_call_unpack(&call, riffle_submit_keyed(&call, RIFFLE_OP_RUNS, &job.base,
                                                         job.keys.capacity, options->parameters));
}

riffle_status riffle_unique(riffle_stream *stream, riffle_view keys, riffle_view out,
                            const riffle_run_options *options)
{
    if (!stream && !(options && options->parameters) &&
        riffle_combine_briefly(RIFFLE_ONLY_A, &keys, NULL, &out, options && options->descending))
        return RIFFLE_OK;
    return find_runs(
        stream, &(runs_request){"unique", RIFFLE_RUN_NOTHING, &keys, &out, .options = options});
}

riffle_status riffle_run_lengths(riffle_stream *stream, riffle_view keys, riffle_view out,
                                 riffle_view counts, const riffle_run_options *options)
{
    return find_runs(stream, &(runs_request){"run_lengths", RIFFLE_RUN_COUNT, &keys, &out, NULL,
                                             &counts, options});
}

riffle_status riffle_reduce_by_key(riffle_stream *stream, riffle_run_fold fold, riffle_view keys,
                                   riffle_view values, riffle_view out, riffle_view out_values,
                                   const riffle_run_options *options)
{
    if ((unsigned)fold > RIFFLE_RUN_LAST)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "reduce_by_key: fold is not a riffle_run_fold");
    return find_runs(
        stream, &(runs_request){"reduce_by_key", fold, &keys, &out, &values, &out_values, options});
}
