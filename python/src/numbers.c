/* Numbers of Python and of NumPy as scalars. */
#include "binding.h"

bool read_number(PyObject *object, const array *beside, riffle_view *view)
{
    riffle_type type = beside->view.type;
    if (Py_IS_TYPE(object, beside->dtype->typeobj) && type != RIFFLE_BF16 && type < RIFFLE_TIME64) {
        uint64_t bits = 0;
        PyArray_ScalarAsCtype(object, &bits);
        *view = riffle_view_scalar(type, &bits);
        return true;
    }
    int overflow = !PyLong_CheckExact(object);
    long long integer = overflow ? 0 : PyLong_AsLongLongAndOverflow(object, &overflow);
    if (type == RIFFLE_F16 || type == RIFFLE_F32 || type == RIFFLE_F64) {
        if (overflow && !PyFloat_CheckExact(object)) return false;
        double real = overflow ? PyFloat_AsDouble(object) : (double)integer;
        *view =
            type == RIFFLE_F32 ? RIFFLE_SCALAR(float, (float)real) : RIFFLE_SCALAR(double, real);
        if (type != RIFFLE_F16) return true;
        uint16_t half = 0;
        riffle_status status = riffle_cast(NULL, *view, riffle_view_1d(type, &half, 1), NULL);
        *view = riffle_view_scalar(type, &half);
        return status == RIFFLE_OK;
    }
    if (overflow || type < RIFFLE_U8 || type > RIFFLE_I64) return false;
    *view = riffle_view_scalar(type, &integer);
    long long top = integer >> (8 * view->item_bytes - 1);
    return riffle_sum_type(type) == RIFFLE_I64 ? top == 0 || top == -1 : top == 0 || top == 1;
}

bool read_exact_number(PyObject *object, const array *beside, riffle_view *view)
{
    riffle_type type = beside->view.type;
    bool may_round = type >= RIFFLE_F16 && !Py_IS_TYPE(object, beside->dtype->typeobj) &&
                     !(type == RIFFLE_F64 && PyFloat_CheckExact(object));
    return !may_round && read_number(object, beside, view);
}

PyObject *may_have_rounded(PyObject *module, PyObject *object)
{
    (void)module;
    PyArrayObject *made = (PyArrayObject *)object;
    if (!PyArray_Check(object) || !PyArray_NDIM(made) || !PyArray_ISFLOAT(made)) Py_RETURN_FALSE;
    if (PyArray_TYPE(made) != NPY_DOUBLE || !PyArray_ISCARRAY_RO(made))
        return PyBool_FromLong(PyArray_ITEMSIZE(made) >= (npy_intp)sizeof(double));
    const double *numbers = PyArray_DATA(made);
    for (npy_intp i = 0, count = PyArray_SIZE(made); i < count; i++)
        if (fabs(numbers[i]) >= 0x1p53) Py_RETURN_TRUE;
    Py_RETURN_FALSE;
}
