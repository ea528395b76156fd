/* Quantized tensors. The Python layer has made every array dense and of the right dtype. */
#include "quantize.h"

static const void *data_or_null(PyObject *object)
{
    return PyArray_Check(object) ? PyArray_DATA((PyArrayObject *)object) : NULL;
}

/* (axis or None, scales or None, zero points or None), for a tensor that nobody else has yet. */
static bool set_parameters(tensor_object *q, PyObject *parameters)
{
    PyObject *given_axis, *scales, *zero_points;
    int axis = RIFFLE_PER_TENSOR;
    if (!PyArg_ParseTuple(parameters, "OOO", &given_axis, &scales, &zero_points) ||
        (given_axis != Py_None && !read_axis(given_axis, q->view.rank, &axis)))
        return false;
    size_t count = data_or_null(scales)        ? (size_t)PyArray_SIZE((PyArrayObject *)scales)
                   : axis == RIFFLE_PER_TENSOR ? 1
                                               : q->view.shape[axis];
    if (!succeeded(riffle_tensor_set_quantization(q->tensor, axis, data_or_null(scales),
                                                  data_or_null(zero_points), count)))
        return false;
    q->view = riffle_tensor_view(q->tensor);
    return true;
}

tensor_object *new_quantized(riffle_device *device, PyArray_Descr *dtype, int rank,
                             const size_t *shape, PyObject *parameters)
{
    PyObject *q = new_array(device ? device : riffle_device_at(0), dtype, rank, shape);
    if (q && !set_parameters((tensor_object *)q, parameters)) Py_CLEAR(q);
    return (tensor_object *)q;
}

static PyObject *attach(PyObject *module, PyObject *arguments)
{
    (void)module;
    tensor_object *q;
    PyObject *parameters;
    if (!PyArg_ParseTuple(arguments, "O&O", to_tensor, &q, &parameters) ||
        !set_parameters(q, parameters))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *quantize(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *source, *parameters;
    int is_signed, calibrating;
    array x;
    riffle_stream *stream;
    if (!PyArg_ParseTuple(arguments, "OpOp", &source, &is_signed, &parameters, &calibrating) ||
        read_array(source, &x) != READ_OK || !stream_for(x.device, &stream))
        return NULL;
    tensor_object *q = new_quantized(x.device, dtype_of(is_signed ? RIFFLE_I8 : RIFFLE_U8),
                                     x.view.rank, x.view.shape, parameters);
    if (!q) return NULL;
    PyThreadState *state = begin_operation(stream, view_bytes(&x.view));
    riffle_status status =
        calibrating ? riffle_calibrate(stream, x.view, q->view, NULL) : RIFFLE_OK;
    if (!end_operation(state, stream,
                       status == RIFFLE_OK ? riffle_quantize(stream, x.view, q->view, NULL)
                                           : status))
        Py_CLEAR(q);
    return (PyObject *)q;
}

static PyObject *dequantize(PyObject *module, PyObject *arguments)
{
    (void)module;
    tensor_object *q;
    PyObject *given;
    riffle_stream *stream;
    if (!PyArg_ParseTuple(arguments, "O&O", to_tensor, &q, &given) ||
        !stream_for(riffle_tensor_device(q->tensor), &stream))
        return NULL;
    PyObject *result = given == Py_None
                           ? new_tensor(riffle_tensor_device(q->tensor), dtype_of(RIFFLE_F32),
                                        q->view.rank, q->view.shape)
                           : Py_NewRef(given);
    array x;
    if (!result || !read_output(result, "out", dtype_of(RIFFLE_F32), &x))
        return Py_XDECREF(result), NULL;
    PyThreadState *state = begin_operation(stream, view_bytes(&x.view));
    if (!end_operation(state, stream, riffle_dequantize(stream, q->view, x.view, NULL)))
        Py_CLEAR(result);
    return result;
}

/* (axis or None, scales, zero points), or None if it is not quantized. */
static PyObject *get_parameters(PyObject *module, PyObject *object)
{
    (void)module;
    tensor_object *q;
    if (!to_tensor(object, &q)) return NULL;
    const riffle_quantization *parameters = q->view.quantization;
    if (!parameters) Py_RETURN_NONE;
    PyObject *scales = download(parameters->scales, dtype_of(RIFFLE_F32));
    PyObject *zero_points = scales ? download(parameters->zero_points, q->dtype) : NULL;
    return Py_BuildValue("NNN",
                         parameters->axis == RIFFLE_PER_TENSOR ? Py_NewRef(Py_None)
                                                               : PyLong_FromLong(parameters->axis),
                         scales, zero_points);
}

bool add_quantization(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"attach_quantization", attach, METH_VARARGS, NULL},
        {"quantize", quantize, METH_VARARGS, NULL},
        {"dequantize", dequantize, METH_VARARGS, NULL},
        {"quantization", get_parameters, METH_O, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
