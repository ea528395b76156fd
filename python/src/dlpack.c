/* DLPack capsules. A consumer renames the capsule; one that keeps its name still owns the tensor.
 */
#include "streams.h"

#include <dlpack/dlpack.h>

#define VERSIONED_NAME "dltensor_versioned"
#define LEGACY_NAME "dltensor"

static void destroy_capsule(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, VERSIONED_NAME)) {
        DLManagedTensorVersioned *managed = PyCapsule_GetPointer(capsule, VERSIONED_NAME);
        managed->deleter(managed);
    } else if (PyCapsule_IsValid(capsule, LEGACY_NAME)) {
        DLManagedTensor *managed = PyCapsule_GetPointer(capsule, LEGACY_NAME);
        managed->deleter(managed);
    }
}

static PyObject *to_capsule(PyObject *module, PyObject *arguments)
{
    (void)module;
    tensor_object *self;
    int is_versioned, is_copy;
    if (!PyArg_ParseTuple(arguments, "O&pp", to_tensor, &self, &is_versioned, &is_copy))
        return NULL;
    DLManagedTensorVersioned *versioned = NULL;
    DLManagedTensor *legacy = NULL;
    if ((is_versioned ? riffle_tensor_to_dlpack(self->tensor, &versioned)
                      : riffle_tensor_to_legacy_dlpack(self->tensor, &legacy)) != RIFFLE_OK)
        return PyErr_Format(PyExc_BufferError, "%s", riffle_last_error());
    if (versioned && is_copy) versioned->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
    PyObject *capsule = versioned ? PyCapsule_New(versioned, VERSIONED_NAME, destroy_capsule)
                                  : PyCapsule_New(legacy, LEGACY_NAME, destroy_capsule);
    if (!capsule && versioned) versioned->deleter(versioned);
    if (!capsule && legacy) legacy->deleter(legacy);
    return capsule;
}

/* `dtype_of` turns the name of one of Riffle's types into a dtype. */
static PyObject *from_capsule(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *capsule, *dtype_of;
    if (!PyArg_ParseTuple(arguments, "OO", &capsule, &dtype_of)) return NULL;
    bool is_versioned = PyCapsule_IsValid(capsule, VERSIONED_NAME);
    if (!is_versioned && !PyCapsule_IsValid(capsule, LEGACY_NAME))
        return PyErr_Format(PyExc_ValueError,
                            "%R is not a DLPack capsule, or has been used already", capsule);
    void *managed = PyCapsule_GetPointer(capsule, is_versioned ? VERSIONED_NAME : LEGACY_NAME);
    riffle_tensor *tensor;
    if (!succeeded(is_versioned ? riffle_tensor_from_dlpack(managed, &tensor)
                                : riffle_tensor_from_legacy_dlpack(managed, &tensor)))
        return NULL;
    PyCapsule_SetName(capsule, is_versioned ? "used_" VERSIONED_NAME : "used_" LEGACY_NAME);
    PyObject *dtype =
        PyObject_CallFunction(dtype_of, "s", riffle_type_name(riffle_tensor_view(tensor).type));
    if (!dtype) riffle_tensor_destroy(tensor);
    PyObject *result = dtype ? wrap_tensor(RIFFLE_OK, tensor, (PyArray_Descr *)dtype) : NULL;
    Py_XDECREF(dtype);
    return result;
}

/* Waits for this thread's stream on a device, and gives its handle, for a producer to order with.
 */
static PyObject *idle_stream(PyObject *module, PyObject *name)
{
    (void)module;
    riffle_device *device;
    riffle_stream *stream;
    if (!to_device(name, &device) || !default_stream_for(device, &stream) ||
        !end_operation(begin_operation(stream, 0), stream, RIFFLE_OK))
        return NULL;
    return PyLong_FromVoidPtr(riffle_stream_handle(stream));
}

bool add_dlpack(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"to_capsule", to_capsule, METH_VARARGS, NULL},
        {"from_capsule", from_capsule, METH_VARARGS, NULL},
        {"idle_stream", idle_stream, METH_O, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
