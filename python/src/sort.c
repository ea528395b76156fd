/* sort, argsort, lexsort and top_k, as one function. */
#include "sorted.h"

/* COLUMNS is a tuple, as DESCENDING is for lexsort. The others may be None. The two outputs are the
 * keys, and the values or indices. */
enum {
    KIND,
    COLUMNS,
    VALUES,
    FIRST_OUT,
    SECOND_OUT,
    AXIS,
    DESCENDING,
    OFFSETS,
    K,
    PARAMETERS,
    ARGUMENT_COUNT
};

typedef enum sort_kind { SORT, ARGSORT, LEXSORT, TOP_K } sort_kind;

typedef struct sort_call {
    sort_kind kind;
    size_t column_count, k;
    riffle_device *device;
    array keys, values, offsets;
    riffle_view columns[RIFFLE_MAX_COLUMNS], outputs[2];
    bool descending[RIFFLE_MAX_COLUMNS];
    PyObject *results[2];
} sort_call;

static reading read_input(sort_call *call, PyObject *object, array *input)
{
    reading outcome = read_array(object, input);
    if (outcome == READ_OK) call->device = device_of_both(call->device, input->device);
    return outcome;
}

static reading read_inputs(sort_call *call, PyObject *const *arguments)
{
    reading outcome = READ_OK;
    /* The first column last, so that it stays in `keys`. */
    for (size_t c = call->column_count; c-- > 0;) {
        if ((outcome = read_input(call, PyTuple_GetItem(arguments[COLUMNS], (Py_ssize_t)c),
                                  &call->keys)) != READ_OK)
            return outcome;
        if (!is_key(&call->keys)) return READ_NEEDS_CONVERSION;
        PyObject *direction = call->kind == LEXSORT
                                  ? PyTuple_GetItem(arguments[DESCENDING], (Py_ssize_t)c)
                                  : arguments[DESCENDING];
        int descending = direction ? PyObject_IsTrue(direction) : -1;
        if (descending < 0) return READ_FAILED;
        call->columns[c] = call->keys.view;
        call->descending[c] = descending;
    }
    if (arguments[OFFSETS] != Py_None)
        outcome = read_input(call, arguments[OFFSETS], &call->offsets);
    if (outcome == READ_OK && arguments[VALUES] != Py_None)
        outcome = read_input(call, arguments[VALUES], &call->values);
    return outcome;
}

/* Gives `like` the shape of top-k's results. */
static bool shorten(sort_call *call, PyObject *const *arguments, int axis, riffle_view *like)
{
    Py_ssize_t k = PyNumber_AsSsize_t(arguments[K], NULL);
    if (k == -1 && PyErr_Occurred()) return false;
    size_t segments = arguments[OFFSETS] == Py_None || !call->offsets.view.shape[0]
                          ? 0
                          : call->offsets.view.shape[0] - 1;
    /* Before the results are allocated, since k may be huge. */
    if (k < 0 || (size_t)k > like->shape[axis])
        return RAISE(PyExc_ValueError, "top_k: k is %zd, but there are %zu keys to choose from", k,
                     like->shape[axis]);
    if (k > 0 && segments > like->shape[axis] / (size_t)k)
        return RAISE(PyExc_ValueError, "top_k: some segment is shorter than k, which is %zd", k);
    like->shape[axis] = call->k = (size_t)k;
    if (arguments[OFFSETS] != Py_None && like->rank == 1)
        *like = riffle_view_nd(like->type, NULL, 2, (size_t[]){segments, call->k});
    return true;
}

static reading prepare(sort_call *call, PyObject *const *arguments)
{
    int axis, rank = call->keys.view.rank;
    array like = {call->keys.view, call->keys.dtype, call->device};
    if (!read_axis(arguments[AXIS], rank, &axis) ||
        (call->kind == TOP_K && !shorten(call, arguments, axis, &like.view)))
        return READ_FAILED;
    bool has_values = arguments[VALUES] != Py_None;
    array second = {has_values ? call->values.view : like.view,
                    has_values ? call->values.dtype : index_dtype(), call->device};
    if (has_values && !same_item_shape(&second.view, &second.view, rank)) return READ_FAILED;
    if (has_values && !fold_into_items(&call->values.view, rank)) return READ_NEEDS_CONVERSION;
    bool gives_keys = call->kind == SORT || call->kind == TOP_K,
         gives_second = call->kind != SORT || has_values;
    if ((gives_keys &&
         !prepare_output(arguments[FIRST_OUT], &like, -1, &call->results[0], &call->outputs[0])) ||
        (gives_second && !prepare_output(arguments[SECOND_OUT], &second, has_values ? rank : -1,
                                         &call->results[1], &call->outputs[1])))
        return READ_FAILED;
    if (axis == rank - 1) return READ_OK;
    for (size_t c = 0; c < call->column_count; c++)
        swap_to_last(&call->columns[c], axis);
    for (int i = 0; i < 2; i++)
        if (call->results[i]) swap_to_last(&call->outputs[i], axis);
    if (has_values) swap_to_last(&call->values.view, axis);
    return READ_OK;
}

static riffle_status dispatch(const sort_call *call, riffle_stream *stream,
                              const riffle_sort_options *options)
{
    const riffle_view *keys = call->columns, *out = call->outputs;
    switch (call->kind) {
    case ARGSORT: return riffle_argsort(stream, *keys, out[1], options);
    case LEXSORT: return riffle_lexsort(stream, keys, call->column_count, out[1], options);
    case TOP_K:
        return riffle_top_k(
            stream, *keys, call->k, out[0], out[1],
            &(riffle_top_k_options){!call->descending[0], options->offsets, options->parameters});
    default:
        return call->results[1] && out[1].item_bytes
                   ? riffle_sort_pairs(stream, *keys, call->values.view, out[0], out[1], options)
                   : riffle_sort(stream, *keys, out[0], options);
    }
}

static reading run(sort_call *call, PyObject *const *arguments)
{
    reading outcome = read_inputs(call, arguments);
    if (outcome == READ_OK) outcome = prepare(call, arguments);
    if (outcome != READ_OK) return outcome;
    riffle_sort_options options = {
        false, arguments[OFFSETS] == Py_None ? NULL : &call->offsets.view, call->descending, NULL};
    riffle_stream *stream;
    if (!read_parameters(arguments[PARAMETERS], &options.parameters) ||
        !stream_for(call->device, &stream))
        return READ_FAILED;
    PyThreadState *state = begin_operation(
        stream, view_bytes(call->columns) +
                    (arguments[VALUES] == Py_None ? 0 : view_bytes(&call->values.view)));
    return end_operation(state, stream, dispatch(call, stream, &options)) ? READ_OK : READ_FAILED;
}

static PyObject *sort(PyObject *module, PyObject *const *arguments, Py_ssize_t argument_count)
{
    (void)module;
    if (argument_count != ARGUMENT_COUNT)
        return PyErr_Format(PyExc_TypeError, "wrong number of arguments");
    Py_ssize_t count = PyTuple_Size(arguments[COLUMNS]);
    if (count < 1 || count > RIFFLE_MAX_COLUMNS)
        return PyErr_Format(PyExc_ValueError, "there are %zd columns; there must be from 1 to %d",
                            count, RIFFLE_MAX_COLUMNS);
    /* Set field by field, since it is too large to clear on every call. */
    sort_call call;
    call.kind = (sort_kind)PyLong_AsLong(arguments[KIND]);
    call.column_count = (size_t)count;
    call.k = 0;
    call.device = NULL;
    call.results[0] = call.results[1] = NULL;
    reading outcome = run(&call, arguments);
    return conclude(outcome, call.results[0], call.results[1]);
}

bool add_sort(PyObject *module)
{
    static PyMethodDef functions[] = {FAST_FUNCTION("sort", sort), {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
