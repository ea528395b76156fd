#include "sorted.h"

reading read_argument(sorted_call *call, PyObject *object, array *column)
{
    reading outcome = read_counted_array(object, column);
    if (outcome != READ_OK) return outcome;
    call->device = device_of_both(call->device, column->device);
    call->bytes += view_bytes(&column->view);
    return READ_OK;
}

reading read_keys(sorted_call *call, PyObject *object, riffle_view *keys)
{
    array input;
    reading outcome = read_argument(call, object, &input);
    if (outcome != READ_OK) return outcome;
    if (!call->dtype) call->dtype = input.dtype;
    *keys = input.view;
    return is_key(&input) && same_dtype(input.dtype, call->dtype) ? READ_OK : READ_NEEDS_CONVERSION;
}

bool add_result(sorted_call *call, PyObject *result)
{
    bool added = result && PyList_Append(call->results, result) == 0;
    Py_XDECREF(result);
    return added;
}

bool add_list(sorted_call *call, PyArray_Descr *dtype, size_t capacity, bool is_counted,
              riffle_view *view)
{
    if (is_counted && !call->is_counted && !open_length(call->device, &call->length)) return false;
    call->is_counted = is_counted;
    PyObject *result = NULL;
    bool prepared =
        prepare_output(Py_None, &(array){view_of_dtype(dtype, 1, &capacity), dtype, call->device},
                       -1, &result, view);
    if (!prepared) Py_CLEAR(result);
    if (is_counted) view->length = &call->length.view;
    return add_result(call, result);
}

bool start_call(sorted_call *call)
{
    if (!stream_for(call->device, &call->stream)) return false;
    call->state = begin_operation(call->stream, call->bytes);
    return true;
}

reading finish_call(sorted_call *call, riffle_status status)
{
    return end_operation(call->state, call->stream, status) ? READ_OK : READ_FAILED;
}

static PyObject *gather_results(sorted_call *call)
{
    Py_ssize_t count = PyList_Size(call->results);
    for (Py_ssize_t r = 0; call->is_counted && r < count; r++) {
        PyObject *result = Py_NewRef(PyList_GetItem(call->results, r));
        PyObject *cut = cut_to_length(result, &call->length);
        if (!cut || PyList_SetItem(call->results, r, cut) < 0) return NULL;
    }
    return count == 1 ? Py_NewRef(PyList_GetItem(call->results, 0)) : PyList_AsTuple(call->results);
}

PyObject *call_sorted(sorted_function *function, Py_ssize_t own_arguments,
                      PyObject *const *arguments, Py_ssize_t count)
{
    if (!has_arguments(count, own_arguments + COMMON_ARGUMENTS, own_arguments + COMMON_ARGUMENTS))
        return NULL;
    PyObject *const *common = arguments + own_arguments;
    int descending = PyObject_IsTrue(common[0]),
        assume_sorted = descending < 0 ? -1 : PyObject_IsTrue(common[1]);
    sorted_call call = {descending > 0, assume_sorted > 0};
    if (assume_sorted < 0 || !read_parameters(common[2], &call.parameters) ||
        !(call.results = PyList_New(0)))
        return NULL;
    reading outcome = function(&call, arguments);
    PyObject *result = outcome == READ_OK ? gather_results(&call) : conclude(outcome, NULL, NULL);
    Py_DECREF(call.results);
    Py_XDECREF(call.length.tensor);
    return result;
}
