/* merge, argmerge and merge_many. */
#include "sorted.h"

/* The arguments of all three, in order. `runs` and `values` are tuples; the rest may be None. */
enum { RUNS, VALUES, OUT, OUT_VALUES, AXIS, DESCENDING, ASSUME_SORTED, PARAMETERS, ARGUMENT_COUNT };

typedef enum merge_kind { TWO_WAY, INDICES, MANY } merge_kind;

/* The keys of all runs, or their values. */
typedef struct column {
    riffle_view *views;
    array first; /* as it was given */
    riffle_view out;
    PyObject *result;
} column;

typedef struct merge_call {
    merge_kind kind;
    size_t count;
    int rank, axis;
    size_t total; /* along the axis */
    riffle_device *device;
    column keys, values;
} merge_call;

static reading read_column(merge_call *call, PyObject *inputs, column *into)
{
    for (size_t r = 0; r < call->count; r++) {
        array other, *input = r ? &other : &into->first;
        reading outcome = read_array(PyTuple_GetItem(inputs, (Py_ssize_t)r), input);
        if (outcome != READ_OK) return outcome;
        if (!same_dtype(input->dtype, into->first.dtype)) return READ_NEEDS_CONVERSION;
        call->device = device_of_both(call->device, input->device);
        into->views[r] = input->view;
        if (into == &call->keys) {
            if (!is_key(input)) return READ_NEEDS_CONVERSION;
            continue;
        }
        if (!same_item_shape(&input->view, &into->first.view, call->rank)) return READ_FAILED;
        if (!fold_into_items(&into->views[r], call->rank)) return READ_NEEDS_CONVERSION;
    }
    return READ_OK;
}

static bool prepare_column(const merge_call *call, column *into, PyObject *given,
                           PyArray_Descr *dtype)
{
    size_t shape[RIFFLE_MAX_RANK];
    memcpy(shape, into->first.view.shape, sizeof shape);
    shape[call->axis] = call->total;
    array like = {riffle_view_reshape(into->first.view, into->first.view.rank, shape), dtype,
                  call->device};
    if (!prepare_output(given, &like, into == &call->values ? call->rank : -1, &into->result,
                        &into->out))
        return false;
    swap_to_last(&into->out, call->axis);
    for (size_t r = 0; r < call->count; r++)
        swap_to_last(&into->views[r], call->axis);
    return true;
}

static riffle_status dispatch(const merge_call *call, riffle_stream *stream,
                              const riffle_merge_options *options)
{
    const riffle_view *keys = call->keys.views, *values = call->values.views;
    const riffle_view *out = &call->keys.out, *out_values = &call->values.out;
    bool pairs = call->values.result && out_values->item_bytes;
    if (call->kind == MANY)
        return pairs ? riffle_merge_many_pairs(stream, keys, values, call->count, *out, *out_values,
                                               options)
                     : riffle_merge_many(stream, keys, call->count, *out, options);
    if (pairs)
        return riffle_merge_pairs(stream, keys[0], keys[1], values[0], values[1], *out, *out_values,
                                  options);
    return (call->kind == INDICES ? riffle_argmerge : riffle_merge)(stream, keys[0], keys[1], *out,
                                                                    options);
}

static bool read_options(PyObject *const *arguments, riffle_merge_options *options)
{
    int descending = PyObject_IsTrue(arguments[DESCENDING]),
        assume_sorted = PyObject_IsTrue(arguments[ASSUME_SORTED]);
    *options = (riffle_merge_options){descending > 0, assume_sorted > 0, NULL};
    if (descending < 0 || assume_sorted < 0) return false;
    return read_parameters(arguments[PARAMETERS], &options->parameters);
}

static reading run(merge_call *call, PyObject *const *arguments)
{
    bool has_values = arguments[VALUES] != Py_None;
    riffle_merge_options options;
    if (!read_options(arguments, &options)) return READ_FAILED;
    reading outcome = read_column(call, arguments[RUNS], &call->keys);
    if (outcome != READ_OK) return outcome;
    call->rank = call->keys.first.view.rank;
    if (has_values && (outcome = read_column(call, arguments[VALUES], &call->values)) != READ_OK)
        return outcome;
    if (!read_axis(arguments[AXIS], call->rank, &call->axis)) return READ_FAILED;
    for (size_t r = 0; r < call->count; r++)
        call->total += call->keys.views[r].shape[call->axis];

    riffle_stream *stream;
    if (!prepare_column(call, &call->keys, arguments[OUT],
                        call->kind == INDICES ? index_dtype() : call->keys.first.dtype) ||
        (has_values &&
         !prepare_column(call, &call->values, arguments[OUT_VALUES], call->values.first.dtype)) ||
        !stream_for(call->device, &stream))
        return READ_FAILED;
    PyThreadState *state = begin_operation(
        stream, view_bytes(&call->keys.out) + (has_values ? view_bytes(&call->values.out) : 0));
    return end_operation(state, stream, dispatch(call, stream, &options)) ? READ_OK : READ_FAILED;
}

static PyObject *merge_as(merge_kind kind, PyObject *const *arguments, Py_ssize_t argument_count)
{
    if (argument_count != ARGUMENT_COUNT)
        return PyErr_Format(PyExc_TypeError, "wrong number of arguments");
    Py_ssize_t count = PyTuple_Size(arguments[RUNS]);
    if (count < 1 || count > (Py_ssize_t)RIFFLE_MAX_RUNS)
        return PyErr_Format(PyExc_ValueError, "runs has %zd arrays; it must have from 1 to %zu",
                            count, RIFFLE_MAX_RUNS);
    if (arguments[VALUES] != Py_None && PyTuple_Size(arguments[VALUES]) != count)
        return PyErr_Format(PyExc_ValueError,
                            "values must hold %zd arrays, one for each array of keys", count);
    riffle_view few[4], *views = count <= 2 ? few : PyMem_Malloc(2 * (size_t)count * sizeof *views);
    if (!views) return PyErr_NoMemory();
    merge_call call = {kind, (size_t)count, .keys.views = views, .values.views = views + count};
    reading outcome = run(&call, arguments);
    if (views != few) PyMem_Free(views);
    return conclude(outcome, call.keys.result, call.values.result);
}

static PyObject *merge(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    return (void)module, merge_as(TWO_WAY, arguments, count);
}
static PyObject *argmerge(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    return (void)module, merge_as(INDICES, arguments, count);
}
static PyObject *merge_many(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    return (void)module, merge_as(MANY, arguments, count);
}

bool add_merge(PyObject *module)
{
    static PyMethodDef functions[] = {FAST_FUNCTION("merge", merge),
                                      FAST_FUNCTION("argmerge", argmerge),
                                      FAST_FUNCTION("merge_many", merge_many),
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
