/* The types in which an elementwise operation works on arrays of different ones. NumPy's rules are
 * in the Python layer, which is asked once for each case. */
#include "widening.h"

enum { PYTHON_INT = RIFFLE_TIME64, PYTHON_FLOAT, KINDS };

static PyObject *rules;

/* Or 0, for what the Python layer must look at itself. */
static unsigned kind_of(PyObject *object, const array *read)
{
    if (!read)
        return PyLong_CheckExact(object)    ? PYTHON_INT
               : PyFloat_CheckExact(object) ? PYTHON_FLOAT
                                            : 0;
    return read->view.type < RIFFLE_TIME64 && read->view.type != RIFFLE_BF16 ? read->view.type : 0;
}

static PyObject *object_for(unsigned kind)
{
    return kind == PYTHON_INT     ? (PyObject *)&PyLong_Type
           : kind == PYTHON_FLOAT ? (PyObject *)&PyFloat_Type
                                  : (PyObject *)dtype_of((riffle_type)kind);
}

reading find_widening(size_t number, const char *name, PyObject *const *objects,
                      const array *const *read, Py_ssize_t count, widening *found)
{
    static widening known[MOST_ELEMENTWISE_FUNCTIONS][KINDS][KINDS];
    unsigned first = kind_of(objects[0], read[0]),
             last = kind_of(objects[count - 1], read[count - 1]);
    if (!first || !last || !rules) return READ_NEEDS_CONVERSION;
    widening *own = &known[number][first][last];
    if (!own->inputs) {
        PyObject *dtypes = PyObject_CallFunction(rules, count == 1 ? "sO" : "sOO", name,
                                                 object_for(first), object_for(last));
        PyArray_Descr *inputs, *result;
        if (dtypes == Py_None) return Py_DECREF(dtypes), READ_NEEDS_CONVERSION;
        bool ok = dtypes && PyArg_ParseTuple(dtypes, "O!O!", &PyArrayDescr_Type, &inputs,
                                             &PyArrayDescr_Type, &result);
        if (ok)
            *own = (widening){(uint8_t)view_of_dtype(inputs, 0, NULL).type,
                              (uint8_t)view_of_dtype(result, 0, NULL).type};
        Py_XDECREF(dtypes);
        if (!ok) return READ_FAILED;
    }
    *found = *own;
    return READ_OK;
}

PyObject *set_widening_rules(PyObject *module, PyObject *function)
{
    (void)module;
    Py_XDECREF(rules);
    rules = Py_NewRef(function);
    Py_RETURN_NONE;
}
