/* searchsorted and the index behind SortedIndex. */
#include "sorted.h"
#include "streams.h"

#define INDEX_NAME "riffle.SortedIndex"

typedef struct held_index {
    riffle_sorted_index *index;
    riffle_device *device;
    PyArray_Descr *dtype;
} held_index;

static void destroy_index(PyObject *capsule)
{
    held_index *held = PyCapsule_GetPointer(capsule, INDEX_NAME);
    PyThreadState *state = PyEval_SaveThread();
    riffle_sorted_index_destroy(held->index);
    PyEval_RestoreThread(state);
    Py_DECREF((PyObject *)held->dtype);
    PyMem_Free(held);
}

/* (keys) */
static reading run_create(sorted_call *call, PyObject *const *arguments)
{
    riffle_view keys;
    reading outcome = read_keys(call, arguments[0], &keys);
    if (outcome != READ_OK) return outcome;
    held_index *held = PyMem_Malloc(sizeof *held);
    if (!held) return PyErr_NoMemory(), READ_FAILED;
    PyObject *capsule = PyCapsule_New(held, INDEX_NAME, destroy_index);
    if (!capsule) {
        PyMem_Free(held);
        return READ_FAILED;
    }
    *held = (held_index){NULL, call->device, (PyArray_Descr *)Py_NewRef((PyObject *)call->dtype)};
    if (!add_result(call, capsule) || !start_call(call)) return READ_FAILED;
    riffle_search_options options = {.descending = call->descending,
                                     .parameters = call->parameters};
    return finish_call(call,
                       riffle_sorted_index_create(call->stream, keys, &options, &held->index));
}

/* One needle for keys on the host may be a plain number. */
static reading read_needles(sorted_call *call, PyObject *object, riffle_view *number,
                            riffle_view *needles)
{
    reading outcome = read_keys(call, object, needles);
    if (outcome != READ_NEEDS_CONVERSION || call->device ||
        !read_exact_number(object, &(array){view_of_dtype(call->dtype, 0, NULL), call->dtype},
                           number))
        return outcome;
    *needles = riffle_view_nd(number->type, &number->offset, 0, NULL);
    return READ_OK;
}

/* (keys or an index, needles, right, out or None) */
static reading run_search(sorted_call *call, PyObject *const *arguments)
{
    riffle_view keys, number, needles, out;
    const held_index *held = PyCapsule_IsValid(arguments[0], INDEX_NAME)
                                 ? PyCapsule_GetPointer(arguments[0], INDEX_NAME)
                                 : NULL;
    if (held) {
        call->device = held->device;
        call->dtype = held->dtype;
    }
    reading outcome = held ? READ_OK : read_keys(call, arguments[0], &keys);
    if (outcome == READ_OK) outcome = read_needles(call, arguments[1], &number, &needles);
    if (outcome != READ_OK) return outcome;
    /* Queued and recorded work needs the index for longer than this call. */
    if (held && users_streams && setting.stream && PyList_Append(setting.kept, arguments[0]) < 0)
        return READ_FAILED;
    PyObject *result = NULL;
    if (!prepare_output(arguments[3], &(array){needles, index_dtype(), call->device}, -1, &result,
                        &out))
        Py_CLEAR(result);
    if (result && arguments[3] == Py_None) pass_length(&needles, result, &out);
    if (!add_result(call, result) || !start_call(call)) return READ_FAILED;
    riffle_search_options options = {arguments[2] == Py_True, call->descending, call->assume_sorted,
                                     call->parameters};
    return finish_call(
        call, held ? riffle_sorted_index_search(call->stream, held->index, needles, out, &options)
                   : riffle_searchsorted(call->stream, keys, needles, out, &options));
}

static PyObject *sorted_index(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    return (void)module, call_sorted(run_create, 1, arguments, count);
}

static PyObject *searchsorted(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    PyObject *result = call_sorted(run_search, 4, arguments, count);
    return result ? number_if_possible(result, arguments[3]) : NULL;
}

bool add_search(PyObject *module)
{
    static PyMethodDef functions[] = {FAST_FUNCTION("sorted_index", sorted_index),
                                      FAST_FUNCTION("searchsorted", searchsorted),
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
