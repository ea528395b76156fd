/* sort, argsort, lexsort and top-k are one description: columns of keys, and any of three outputs.
 */
#include "ops/lists.h"

#include <riffle/sort.h>

typedef struct sort_request {
    const char *name;
    const riffle_view *columns;
    size_t column_count;
    bool listed, selects;
    size_t k;
    const riffle_view *values, *out, *out_values, *indices;
    riffle_sort_options options;
} sort_request;

/* The operands besides the columns, which come first in the call; null where absent. */
typedef struct sort_operands {
    riffle_operand *values, *offsets, *out, *out_values, *indices;
} sort_operands;

static riffle_operand *add_if_given(riffle_call *call, const riffle_view *view, const char *name,
                                    riffle_access access)
{
    return view ? riffle_call_add(call, view, name, RIFFLE_NO_INPUT, access) : NULL;
}

static riffle_status check_inputs(const riffle_call *call, const sort_request *request,
                                  const sort_operands *others)
{
    const riffle_operand *first = call->operands;
    for (const riffle_operand *column = first; column < first + request->column_count; column++) {
        if (request->listed || request->selects || column->view->rank == 0)
            TRY(riffle_check_keys(call->name, column));
        if (!riffle_same_shape(first->view, column->view, 0))
            return riffle_fail_mismatch(RIFFLE_ERROR_ARGUMENT, call->name, first, column,
                                        "columns must have one shape");
    }
    if (others->values && !riffle_same_shape(first->view, others->values->view, 0))
        return riffle_fail_mismatch(RIFFLE_ERROR_ARGUMENT, call->name, others->values, first,
                                    "each key needs one value");
    const riffle_view *offsets = request->options.offsets;
    if (offsets && (offsets->type != RIFFLE_I64 || offsets->rank != 1 || offsets->shape[0] == 0 ||
                    first->view->rank != 1))
        return riffle_fail_mismatch(
            offsets->type == RIFFLE_I64 ? RIFFLE_ERROR_ARGUMENT : RIFFLE_ERROR_TYPE, call->name,
            others->offsets, first, "offsets are one or more i64, for keys of one dimension");
    size_t length = first->view->shape[first->view->rank - 1];
    if (request->k > length && !(offsets && offsets->shape[0] == 1))
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "%s: k is %zu, but there are only %zu keys to choose from", call->name,
                           request->k, length);
    return RIFFLE_OK;
}

static riffle_status check_output(const riffle_call *call, const sort_request *request,
                                  const riffle_operand *output, riffle_type type, size_t item_bytes)
{
    if (!output) return RIFFLE_OK;
    const riffle_view *wanted = request->columns, *offsets = request->options.offsets;
    bool typed = output->view->type == type && output->view->item_bytes == item_bytes;
    if (typed && !request->selects && riffle_same_shape(output->view, wanted, 0)) return RIFFLE_OK;
    riffle_view expected = *wanted;
    expected.type = type;
    expected.item_bytes = item_bytes;
    if (request->selects && offsets) expected.shape[expected.rank++ - 1] = offsets->shape[0] - 1;
    if (request->selects) expected.shape[expected.rank - 1] = request->k;
    if (typed && riffle_same_shape(output->view, &expected, 0)) return RIFFLE_OK;
    return riffle_fail(typed ? RIFFLE_ERROR_ARGUMENT : RIFFLE_ERROR_TYPE,
                       "%s: %s is %s but must be %s", call->name, output->name,
                       riffle_view_format(output->view).text, riffle_view_format(&expected).text);
}

static riffle_address address_of(const riffle_operand *operand)
{
    return operand ? operand->address : (riffle_address){0};
}

/* Without a call, it runs now on the device. */
ALWAYS_INLINE riffle_status submit(const riffle_call *call, riffle_device *device,
                                   const sort_request *request, const riffle_sort_column *columns,
                                   size_t count, const sort_operands *others)
{
    const riffle_sort_options *options = &request->options;
    size_t length = request->columns->shape[request->columns->rank - 1];
    if ((request->selects && request->k == 0) || (count == 0 && !options->offsets))
        return RIFFLE_OK;
    riffle_sort_job job = {
        .name = request->name,
        .columns = columns,
        .column_count = request->column_count,
        .count = count,
        .segments = options->offsets  ? options->offsets->shape[0] - 1
                    : count == length ? 1
                                      : count / length,
        .length = length,
        .offsets = address_of(others->offsets),
        .k = request->k,
        .values = address_of(others->values),
        .value_bytes = request->values ? request->values->item_bytes : 0,
        .out_keys = address_of(others->out),
        .out_values = address_of(others->out_values),
        .indices = address_of(others->indices),
    };
    if (call && riffle_is_opaque(request->columns, options->comparison))
        return riffle_submit_opaque(call, NULL, &job, options->comparison, options->parameters);
    size_t second = request->selects   ? request->k
                    : request->indices ? sizeof(int64_t)
                                       : job.value_bytes;
    riffle_operation operation = {request->name,
                                  request->selects ? RIFFLE_OP_TOP_K : RIFFLE_OP_SORT,
                                  {request->columns->item_bytes, second, floor_log2(count)},
                                  options->parameters,
                                  &job};
    return call ? riffle_call_submit(call, &operation)
                : riffle_queue_submit(NULL, device, &operation);
}

ALWAYS_INLINE riffle_order order_of_column(const sort_request *request, size_t column)
{
    const bool *directions = request->options.descending_columns;
    return riffle_order_of_keys(&request->columns[column],
                                directions ? directions[column] : request->options.descending);
}

static riffle_status check_and_sort(riffle_stream *stream, const sort_request *request)
{
    riffle_operand operands[RIFFLE_MAX_COLUMNS + 5];
    riffle_call call = {.name = request->name, .stream = stream, .operands = operands};
    for (size_t c = 0; c < request->column_count; c++)
        riffle_call_add(&call, &request->columns[c], request->listed ? "columns" : "keys",
                        request->listed ? c : RIFFLE_NO_INPUT, RIFFLE_READ);
    sort_operands others;
    others.values = add_if_given(&call, request->values, "values", RIFFLE_READ);
    others.offsets = add_if_given(&call, request->options.offsets, "offsets", RIFFLE_READ);
    others.out = add_if_given(&call, request->out, "out", RIFFLE_WRITE);
    others.out_values = add_if_given(&call, request->out_values, "out_values", RIFFLE_WRITE);
    others.indices = add_if_given(&call, request->indices, "indices", RIFFLE_WRITE);
    if (others.out && !request->selects) others.out->replaces = operands;
    if (others.out_values) others.out_values->replaces = others.values;

    TRY(riffle_call_check(&call));
    TRY(check_inputs(&call, request, &others));
    TRY(check_output(&call, request, others.out, request->columns->type,
                     request->columns->item_bytes));
    TRY(check_output(&call, request, others.indices, RIFFLE_I64, sizeof(int64_t)));
    if (request->values)
        TRY(check_output(&call, request, others.out_values, request->values->type,
                         request->values->item_bytes));
    riffle_status status = riffle_call_pack(&call);
    riffle_sort_column columns[RIFFLE_MAX_COLUMNS];
    for (size_t c = 0; c < request->column_count; c++)
        columns[c] = (riffle_sort_column){order_of_column(request, c), operands[c].address};
    if (status == RIFFLE_OK)
        status = submit(&call, call.device, request, columns, operands->extent.count, &others);
    return riffle_call_unpack(&call, status);
}

/* The general checks take longer than some short sorts. So the commonest call, on plain arrays that
 * plainly fit, goes around them; they still give every refusal. For one column without values. */
ALWAYS_INLINE riffle_status sort(riffle_stream *stream, const sort_request *request)
{
    const riffle_view *view = request->columns;
    size_t count = view->shape[0], results = request->selects ? request->k : count,
           bytes = view->item_bytes;
    uintptr_t keys = riffle_plain_start(view, view->type, count),
              out = request->out ? riffle_plain_start(request->out, view->type, results) : 0,
              indices =
                  request->indices ? riffle_plain_start(request->indices, RIFFLE_I64, results) : 0;
    bool out_fits = !request->out || (out == keys && !request->selects) ||
                    (out && riffle_lie_apart(keys, count * bytes, out, results * bytes));
    bool indices_fit = !request->indices ||
                       (indices && riffle_lie_apart(keys, count * bytes, indices, results * 8) &&
                        (!out || riffle_lie_apart(out, results * bytes, indices, results * 8)));
    riffle_device_list cpu;
    if (stream || request->options.offsets || request->options.comparison || !keys || !out_fits ||
        !indices_fit || results > count || count > RIFFLE_MAX_BYTES / 8 ||
        riffle_cpu_devices(&cpu) != RIFFLE_OK) {
        /* A copy, so that the short way need not keep the request in memory. */
        sort_request general = *request;
        return check_and_sort(stream, &general);
    }
    riffle_sort_column column = {order_of_column(request, 0), {(void *)keys, 0}};
    riffle_operand outputs[2];
    outputs[0].address = (riffle_address){(void *)out, 0};
    outputs[1].address = (riffle_address){(void *)indices, 0};
    return submit(NULL, cpu.devices[0], request, &column, count,
                  &(sort_operands){.out = &outputs[0], .indices = &outputs[1]});
}

static riffle_sort_options or_defaults(const riffle_sort_options *options)
{
    return options ? *options : (riffle_sort_options){0};
}

riffle_status riffle_sort(riffle_stream *stream, riffle_view keys, riffle_view out,
                          const riffle_sort_options *options)
{
    return sort(stream,
                &(sort_request){"sort", &keys, 1, .out = &out, .options = or_defaults(options)});
}

riffle_status riffle_sort_pairs(riffle_stream *stream, riffle_view keys, riffle_view values,
                                riffle_view out, riffle_view out_values,
                                const riffle_sort_options *options)
{
    return check_and_sort(stream, &(sort_request){"sort", &keys, 1, .values = &values, .out = &out,
                                                  .out_values = &out_values,
                                                  .options = or_defaults(options)});
}

riffle_status riffle_argsort(riffle_stream *stream, riffle_view keys, riffle_view indices,
                             const riffle_sort_options *options)
{
    return sort(stream, &(sort_request){"argsort", &keys, 1, .indices = &indices,
                                        .options = or_defaults(options)});
}

riffle_status riffle_lexsort(riffle_stream *stream, const riffle_view *columns, size_t column_count,
                             riffle_view indices, const riffle_sort_options *options)
{
    if (options && options->comparison)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "lexsort: it takes no comparison");
    if (!columns || column_count < 1 || column_count > RIFFLE_MAX_COLUMNS)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "lexsort: there are %zu columns; there must be from 1 to %d",
                           columns ? column_count : 0, RIFFLE_MAX_COLUMNS);
    return check_and_sort(stream,
                          &(sort_request){"lexsort", columns, column_count, .listed = true,
                                          .indices = &indices, .options = or_defaults(options)});
}

riffle_status riffle_top_k(riffle_stream *stream, riffle_view keys, size_t k, riffle_view out,
                           riffle_view indices, const riffle_top_k_options *options)
{
    riffle_top_k_options given = options ? *options : (riffle_top_k_options){0};
    return sort(stream,
                &(sort_request){
                    "top_k", &keys, 1, .selects = true, .k = k, .out = &out, .indices = &indices,
                    .options = {!given.smallest, given.offsets, NULL, given.parameters}});
}
