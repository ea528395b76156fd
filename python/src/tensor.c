/* The base class of riffle.Tensor, and transfers. */
#include "binding.h"

PyTypeObject *tensor_base;

/* The subclass that the Python layer defines. */
static PyTypeObject *tensor_class;

PyObject *new_tensor(riffle_device *device, PyArray_Descr *dtype, int rank, const size_t *shape)
{
    riffle_tensor *tensor;
    if (!succeeded(riffle_tensor_create(device, view_of_dtype(dtype, rank, shape), &tensor)))
        return NULL;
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

static void deallocate(tensor_object *self)
{
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    riffle_tensor_destroy(self->tensor);
    Py_XDECREF((PyObject *)self->dtype);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF((PyObject *)type);
}

static PyObject *get_shape(tensor_object *self, void *unused)
{
    (void)unused;
    return PyArray_IntTupleFromIntp(self->view.rank, (const npy_intp *)self->view.shape);
}

static PyObject *get_dtype(tensor_object *self, void *unused)
{
    return (void)unused, Py_NewRef((PyObject *)self->dtype);
}

static PyObject *get_device(tensor_object *self, void *unused)
{
    (void)unused;
    return PyUnicode_FromString(riffle_device_describe(riffle_tensor_device(self->tensor))->name);
}

static PyObject *transfer(const array *from, riffle_device *device)
{
    array to;
    PyObject *result = new_array(device, from->dtype, from->view.rank, from->view.shape);
    if (!result || read_array(result, &to) != READ_OK) return NULL;
    PyThreadState *state = begin_operation(NULL, SIZE_MAX);
    if (!end_operation(state, NULL,
                       (device ? riffle_upload : riffle_download)(from->view, to.view)))
        Py_CLEAR(result);
    return result;
}

static PyObject *download(PyObject *self, PyObject *nothing)
{
    (void)nothing;
    array from;
    return read_array(self, &from) == READ_OK ? transfer(&from, NULL) : NULL;
}

static PyObject *upload(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *source;
    const char *name;
    riffle_device *device;
    array from;
    if (!PyArg_ParseTuple(arguments, "Os", &source, &name) ||
        !succeeded(riffle_device_find(name, &device)))
        return NULL;
    reading outcome = read_array(source, &from);
    return outcome == READ_OK       ? transfer(&from, device)
           : outcome == READ_FAILED ? NULL
                                    : Py_NewRef(Py_NotImplemented);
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
        {"shape", (getter)get_shape, .doc = "The length of each axis."},
        {"dtype", (getter)get_dtype, .doc = "The NumPy dtype of the elements."},
        {"device", (getter)get_device, .doc = "The device's name, such as 'opencl:0'."},
        {0},
    };
    static PyMethodDef methods[] = {{"numpy", download, METH_NOARGS, "A copy as a NumPy array."},
                                    {0}};
    static PyType_Slot slots[] = {
        {Py_tp_dealloc, deallocate}, {Py_tp_getset, attributes}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec specification = {
        "riffle._core.TensorBase", sizeof(tensor_object), 0,
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    static PyMethodDef functions[] = {{"upload", upload, METH_VARARGS, NULL},
                                      {"set_tensor_class", set_tensor_class, METH_O, NULL},
                                      {0}};
    tensor_base = (PyTypeObject *)PyType_FromSpec(&specification);
    return tensor_base && PyModule_AddType(module, tensor_base) == 0 &&
           PyModule_AddFunctions(module, functions) == 0;
}
