/* The base class of riffle.Tensor. */
#include "streams.h"
#include "views.h"

PyTypeObject *tensor_base;

/* The subclass that the Python layer defines. */
static PyTypeObject *tensor_class;

PyObject *wrap_tensor(riffle_status status, riffle_tensor *tensor, PyArray_Descr *dtype)
{
    if (!succeeded(status)) return NULL;
    tensor_object *self = (tensor_object *)PyType_GenericAlloc(tensor_class, 0);
    if (!self) {
        riffle_tensor_destroy(tensor);
        return NULL;
    }
    self->tensor = tensor;
    self->view = riffle_tensor_view(tensor);
    self->dtype = (PyArray_Descr *)Py_NewRef((PyObject *)dtype);
    return (PyObject *)self;
}

PyObject *new_variable(riffle_graph *graph, riffle_view like, PyArray_Descr *dtype)
{
    riffle_tensor *tensor;
    riffle_status status = riffle_graph_variable(graph, like, &tensor);
    tensor_object *self = (tensor_object *)wrap_tensor(status, tensor, dtype);
    if (self) self->is_traced = self->is_whole = true;
    return (PyObject *)self;
}

bool has_fixed_shape(PyObject *tensor)
{
    return !((tensor_object *)tensor)->view.length ||
           RAISE(PyExc_TypeError,
                 "the length of this traced value depends on the data, which this use of it cannot "
                 "follow; return it from the fused function first");
}

PyObject *new_tensor(riffle_device *device, PyArray_Descr *dtype, int rank, const size_t *shape)
{
    if (graph_tracing(device))
        return new_variable(setting.graph, view_of_dtype(dtype, rank, shape), dtype);
    riffle_tensor *tensor;
    riffle_status status = riffle_tensor_create(device, view_of_dtype(dtype, rank, shape), &tensor);
    return wrap_tensor(status, tensor, dtype);
}

int to_tensor(PyObject *object, void *result)
{
    *(PyObject **)result = object;
    return PyObject_TypeCheck(object, tensor_base) ||
           RAISE(PyExc_TypeError, "expected a Tensor, not %S", Py_TYPE(object));
}

void release_object(void *object)
{
    if (!Py_IsInitialized()) return;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF(object);
    PyGILState_Release(state);
}

static void deallocate(tensor_object *self)
{
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    riffle_tensor_destroy(self->tensor);
    Py_XDECREF((PyObject *)self->dtype);
    Py_XDECREF(self->length);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF((PyObject *)type);
}

typedef enum attribute {
    SHAPE,
    STRIDES,
    DTYPE,
    DEVICE,
    NDIM,
    SIZE,
    IS_TRACED,
    IS_WHOLE,
    IS_DENSE,
    IS_QUANTIZED,
    LENGTH,
    MEMORY_KIND
} attribute;

static bool is_dense(const riffle_view *view)
{
    riffle_view items = *view;
    return fold_into_items(&items, 0);
}

static PyObject *get(tensor_object *self, void *which)
{
    switch ((attribute)(uintptr_t)which) {
    case NDIM: return PyLong_FromLong(self->view.rank);
    case SIZE:
        return has_fixed_shape((PyObject *)self) ? PyLong_FromSize_t(view_count(&self->view))
                                                 : NULL;
    case IS_TRACED: return PyBool_FromLong(self->is_traced);
    case IS_WHOLE: return PyBool_FromLong(self->is_whole);
    case IS_DENSE: return PyBool_FromLong(is_dense(&self->view));
    case IS_QUANTIZED: return PyBool_FromLong(self->view.quantization != NULL);
    case LENGTH: return Py_NewRef(self->length ? self->length : Py_None);
    case SHAPE:
        if (!has_fixed_shape((PyObject *)self)) return NULL;
        return PyArray_IntTupleFromIntp(self->view.rank, (const npy_intp *)self->view.shape);
    case STRIDES: return PyArray_IntTupleFromIntp(self->view.rank, self->view.strides);
    case DTYPE: return Py_NewRef((PyObject *)self->dtype);
    case DEVICE:
        return PyUnicode_FromString(
            riffle_device_describe(riffle_tensor_device(self->tensor))->name);
    default:
        return PyUnicode_FromString(
            riffle_memory_kind_name(riffle_tensor_memory(self->tensor).kind));
    }
}

static PyObject *as_shared_array(tensor_object *self, riffle_memory memory)
{
    char *first = (char *)memory.handle + memory.offset;
    for (int axis = 0; axis < self->view.rank; axis++)
        if (self->view.strides[axis] < 0)
            first -= self->view.strides[axis] * (ptrdiff_t)(self->view.shape[axis] - 1);
    Py_INCREF((PyObject *)self->dtype);
    PyObject *result = PyArray_NewFromDescr(
        &PyArray_Type, self->dtype, self->view.rank, (const npy_intp *)self->view.shape,
        self->view.strides, first,
        riffle_tensor_is_read_only(self->tensor) ? 0 : NPY_ARRAY_WRITEABLE, NULL);
    if (result && PyArray_SetBaseObject((PyArrayObject *)result, Py_NewRef((PyObject *)self)) < 0)
        Py_CLEAR(result);
    return result;
}

PyObject *download(riffle_view view, PyArray_Descr *dtype)
{
    array to;
    PyObject *result = new_array(NULL, dtype, view.rank, view.shape);
    if (!result || read_array(result, &to) != READ_OK) return NULL;
    PyThreadState *state = begin_operation(NULL, SIZE_MAX);
    if (!end_operation(state, NULL, riffle_download(view, to.view))) Py_CLEAR(result);
    return result;
}

static PyObject *as_numpy(tensor_object *self, PyObject *nothing)
{
    (void)nothing;
    if (self->is_traced)
        return PyErr_Format(PyExc_TypeError,
                            "a traced value has no data yet, so Python cannot branch on it or read "
                            "it; use riffle.where, or return it from the fused function");
    if (!wait_for_tensor(self)) return NULL;
    riffle_memory memory = riffle_tensor_memory(self->tensor);
    return memory.kind == RIFFLE_MEMORY_HOST && memory.bytes ? as_shared_array(self, memory)
                                                             : download(self->view, self->dtype);
}

static PyObject *record_copy(tensor_object *self, riffle_device *device)
{
    array from;
    riffle_stream *stream;
    if (read_array((PyObject *)self, &from) != READ_OK) return NULL;
    if (device != from.device || from.view.quantization)
        return PyErr_Format(
            PyExc_TypeError,
            "a traced value cannot move to another device, nor a quantized one be copied");
    tensor_object *copy =
        (tensor_object *)new_tensor(device, self->dtype, from.view.rank, from.view.shape);
    if (copy &&
        (!stream_for(device, &stream) || !succeeded(riffle_copy(stream, from.view, copy->view))))
        Py_CLEAR(copy);
    return (PyObject *)copy;
}

static PyObject *copy_to(tensor_object *self, PyObject *name)
{
    riffle_device *device;
    riffle_tensor *copy = NULL;
    if (!to_device(name, &device)) return NULL;
    if (self->is_traced) return record_copy(self, device);
    PyThreadState *state = begin_operation(NULL, SIZE_MAX);
    return end_operation(state, NULL, riffle_tensor_transfer(self->tensor, device, &copy))
               ? wrap_tensor(RIFFLE_OK, copy, self->dtype)
               : NULL;
}

static PyObject *is_on(tensor_object *self, PyObject *name)
{
    riffle_device *device;
    return to_device(name, &device) ? PyBool_FromLong(device == riffle_tensor_device(self->tensor))
                                    : NULL;
}

/* A Tensor on the CPU over a NumPy array's own memory. */
static PyObject *share(PyObject *module, PyObject *source)
{
    (void)module;
    array from;
    reading outcome =
        PyArray_CheckExact(source) ? read_array(source, &from) : READ_NEEDS_CONVERSION;
    if (outcome != READ_OK) return outcome == READ_FAILED ? NULL : Py_NewRef(Py_NotImplemented);
    size_t span = from.view.item_bytes;
    for (int axis = 0; axis < from.view.rank && from.view.shape[axis]; axis++) {
        ptrdiff_t reach = from.view.strides[axis] * (ptrdiff_t)(from.view.shape[axis] - 1);
        from.view.offset += (size_t)(reach < 0 ? -reach : 0);
        span += (size_t)(reach < 0 ? -reach : reach);
    }
    riffle_memory memory = {RIFFLE_MEMORY_HOST, (char *)from.view.data - from.view.offset, 0, span};
    riffle_import_options options = {!PyArray_ISWRITEABLE((PyArrayObject *)source), release_object,
                                     source};
    riffle_tensor *tensor;
    riffle_status status =
        riffle_tensor_import(riffle_device_at(0), memory, from.view, &options, &tensor);
    if (status == RIFFLE_OK) Py_INCREF(source);
    return wrap_tensor(status, tensor, from.dtype);
}

static PyObject *set_tensor_class(PyObject *module, PyObject *subclass)
{
    (void)module;
    tensor_class = (PyTypeObject *)Py_NewRef(subclass);
    Py_RETURN_NONE;
}

bool add_tensors(PyObject *module)
{
    static PyGetSetDef attributes[] = {
        {"shape", (getter)get, NULL, "The length of each axis.", (void *)SHAPE},
        {"ndim", (getter)get, NULL, "The number of axes.", (void *)NDIM},
        {"size", (getter)get, NULL, "The number of elements.", (void *)SIZE},
        {"T", (getter)reverse_axes, NULL, "The same memory with the axes reversed.", NULL},
        {"_is_traced", (getter)get, NULL, NULL, (void *)IS_TRACED},
        {"_is_whole", (getter)get, NULL, NULL, (void *)IS_WHOLE},
        {"_is_dense", (getter)get, NULL, NULL, (void *)IS_DENSE},
        {"_is_quantized", (getter)get, NULL, NULL, (void *)IS_QUANTIZED},
        {"_length", (getter)get, NULL, NULL, (void *)LENGTH},
        {"strides", (getter)get, NULL, "The bytes from one position of each axis to the next.",
         (void *)STRIDES},
        {"dtype", (getter)get, NULL, "The NumPy dtype of the elements.", (void *)DTYPE},
        {"device", (getter)get, NULL, "The device's name, such as 'opencl:0'.", (void *)DEVICE},
        {"memory_kind", (getter)get, NULL, "'host', 'svm-fine', 'svm-coarse', 'buffer' or 'cuda'.",
         (void *)MEMORY_KIND},
        {0},
    };
    static PyMethodDef methods[] = {
        {"numpy", (PyCFunction)as_numpy, METH_NOARGS,
         "A NumPy array: over the same memory on the CPU, and otherwise a copy."},
        {"swapaxes", (PyCFunction)(void (*)(void))swap_axes, METH_FASTCALL,
         "A Tensor over the same memory with two axes exchanged."},
        {"_copy_to", (PyCFunction)copy_to, METH_O, NULL},
        {"_is_on", (PyCFunction)is_on, METH_O, NULL},
        {"reshape", (PyCFunction)reshape, METH_VARARGS,
         "The same memory in another shape, in which one length may be -1."},
        {0},
    };
    static PyType_Slot slots[] = {{Py_tp_dealloc, deallocate},
                                  {Py_tp_getset, attributes},
                                  {Py_tp_methods, methods},
                                  {Py_mp_subscript, subscript},
                                  {Py_sq_item, item_at},
                                  {Py_sq_length, length_of},
                                  {0}};
    static PyType_Spec specification = {
        "riffle._core.TensorBase", sizeof(tensor_object), 0,
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    static PyMethodDef functions[] = {
        {"share", share, METH_O, NULL}, {"set_tensor_class", set_tensor_class, METH_O, NULL}, {0}};
    tensor_base = (PyTypeObject *)PyType_FromSpec(&specification);
    return tensor_base && PyModule_AddType(module, tensor_base) == 0 &&
           PyModule_AddFunctions(module, functions) == 0;
}
