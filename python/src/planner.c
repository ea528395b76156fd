/* plan_memory. */
#include "binding.h"

_Static_assert(sizeof(riffle_lifetime) == 4 * sizeof(int64_t), "a row of the table is a lifetime");

/* Takes a dense int64 table of begin, end, size and alignment. */
static PyObject *plan_memory(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyArrayObject *table;
    double seconds;
    if (!PyArg_ParseTuple(arguments, "O!d", &PyArray_Type, &table, &seconds)) return NULL;
    size_t count = (size_t)PyArray_DIM(table, 0);
    PyObject *offsets = new_array(NULL, PyArray_DESCR(table), 1, &count);
    if (!offsets) return NULL;
    PyThreadState *state = begin_operation(NULL, SIZE_MAX);
    riffle_status status = riffle_plan_memory(PyArray_DATA(table), count, seconds,
                                              PyArray_DATA((PyArrayObject *)offsets), NULL);
    if (!end_operation(state, NULL, status)) Py_CLEAR(offsets);
    return offsets;
}

bool add_planner(PyObject *module)
{
    static PyMethodDef functions[] = {{"plan_memory", plan_memory, METH_VARARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
