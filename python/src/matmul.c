/* Matrix products. */
#include "quantize.h"
#include "streams.h"

static const char capsule_name[] = "riffle packed matrix";

typedef struct packed_matrix {
    riffle_packed_matrix *matrix;
    array like; /* the array that was packed, for its type, shape and device */
    bool transposed;
} packed_matrix;

/* The Python layer converts whatever is not f32, i8 or u8, or says why it cannot. */
static reading read_factor(PyObject *object, array *result)
{
    reading outcome = read_array(object, result);
    if (outcome != READ_OK || result->device) return outcome;
    riffle_type type = result->view.type;
    return type == RIFFLE_F32 || type == RIFFLE_I8 || type == RIFFLE_U8 ? READ_OK
                                                                        : READ_NEEDS_CONVERSION;
}

static void destroy_packed(PyObject *capsule)
{
    packed_matrix *packed = PyCapsule_GetPointer(capsule, capsule_name);
    riffle_packed_matrix_destroy(packed->matrix);
    PyMem_Free(packed);
}

static PyObject *pack_matrix(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *source;
    int transposed;
    array b;
    riffle_stream *stream;
    if (!PyArg_ParseTuple(arguments, "Op", &source, &transposed)) return NULL;
    reading outcome = read_factor(source, &b);
    if (outcome != READ_OK) return conclude(outcome, NULL, NULL);
    if (!stream_for(b.device, &stream)) return NULL;
    packed_matrix *packed = PyMem_Malloc(sizeof *packed);
    if (!packed) return PyErr_NoMemory();
    *packed = (packed_matrix){NULL, {b.view, NULL, b.device}, transposed};
    PyObject *capsule = PyCapsule_New(packed, capsule_name, destroy_packed);
    if (!capsule) return PyMem_Free(packed), NULL;
    /* Its later uses do not wait for streams, so this call does. */
    setting.has_host_arrays = true;
    PyThreadState *state = begin_operation(stream, view_bytes(&b.view));
    riffle_matmul_options options = {.transpose_b = transposed};
    if (!end_operation(state, stream,
                       riffle_matmul_pack(stream, b.view, &options, &packed->matrix)))
        Py_CLEAR(capsule);
    return capsule;
}

enum { A, B, TRANSPOSE_A, TRANSPOSE_B, BIAS, DTYPE, CHANNELS, OUT, PARAMETERS, ARGUMENT_COUNT };

typedef struct product {
    array a, b, bias;
    const packed_matrix *packed;
    riffle_matmul_options options;
} product;

static reading read_product(PyObject *const *arguments, product *read)
{
    read->packed = PyCapsule_IsValid(arguments[B], capsule_name)
                       ? PyCapsule_GetPointer(arguments[B], capsule_name)
                       : NULL;
    read->options = (riffle_matmul_options){arguments[TRANSPOSE_A] == Py_True,
                                            read->packed ? read->packed->transposed
                                                         : arguments[TRANSPOSE_B] == Py_True,
                                            arguments[BIAS] == Py_None ? NULL : &read->bias.view};
    if (!read_parameters(arguments[PARAMETERS], &read->options.parameters)) return READ_FAILED;
    if (read->packed) read->b = read->packed->like;
    reading outcome = read_factor(arguments[A], &read->a);
    if (outcome == READ_OK && !read->packed) outcome = read_factor(arguments[B], &read->b);
    if (outcome == READ_OK && read->options.bias)
        outcome = read_factor(arguments[BIAS], &read->bias);
    return outcome;
}

/* Operands that are neither matrices nor vectors are left for the operation to refuse. */
static PyObject *make_result(PyObject *const *arguments, const product *of, riffle_device *device,
                             PyArray_Descr *dtype)
{
    size_t shape[2];
    int rank = 0;
    if (of->a.view.rank == 2) shape[rank++] = of->a.view.shape[of->options.transpose_a];
    if (of->b.view.rank == 2) shape[rank++] = of->b.view.shape[!of->options.transpose_b];
    return arguments[CHANNELS] == Py_None
               ? new_array(device, dtype, rank, shape)
               : (PyObject *)new_quantized(device, dtype, rank, shape, arguments[CHANNELS]);
}

static PyArray_Descr *usual_dtype(const product *of)
{
    bool is_exact = of->a.view.type != RIFFLE_F32 && !of->a.view.quantization &&
                    !of->b.view.quantization && !of->options.bias;
    return is_exact ? index_dtype() : dtype_of(RIFFLE_F32);
}

static PyObject *matmul(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    if (count != ARGUMENT_COUNT ||
        (arguments[DTYPE] != Py_None && !PyArray_DescrCheck(arguments[DTYPE])))
        return PyErr_Format(PyExc_TypeError, "call riffle.matmul instead");
    product given;
    reading outcome = read_product(arguments, &given);
    if (outcome != READ_OK) return conclude(outcome, NULL, NULL);
    riffle_device *device = device_of_both(given.a.device, given.b.device);
    PyArray_Descr *dtype =
        arguments[DTYPE] == Py_None ? usual_dtype(&given) : (PyArray_Descr *)arguments[DTYPE];
    riffle_stream *stream;
    if (!stream_for(device, &stream)) return NULL;
    PyObject *result = arguments[OUT] == Py_None ? make_result(arguments, &given, device, dtype)
                                                 : Py_NewRef(arguments[OUT]);
    array out;
    if (!result || !read_output(result, "out", dtype, &out)) return Py_XDECREF(result), NULL;
    PyThreadState *state = begin_operation(
        stream, view_bytes(&given.a.view) + view_bytes(&given.b.view) + view_bytes(&out.view));
    riffle_status status =
        given.packed ? riffle_matmul_packed(stream, given.a.view, given.packed->matrix, out.view,
                                            &given.options)
                     : riffle_matmul(stream, given.a.view, given.b.view, out.view, &given.options);
    if (!end_operation(state, stream, status)) Py_CLEAR(result);
    return result;
}

bool add_matmul(PyObject *module)
{
    static PyMethodDef functions[] = {
        FAST_FUNCTION("matmul", matmul),
        {"pack_matrix", pack_matrix, METH_VARARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
