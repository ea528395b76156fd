/* Results whose length depends on the data. */
#include "streams.h"

bool open_length(riffle_device *device, result_length *length)
{
    *length = (result_length){RIFFLE_VIEW(&length->count, 1), -1};
    if (!device) return true;
    length->tensor = new_tensor(device, index_dtype(), 1, length->view.shape);
    array read;
    if (!length->tensor || read_array(length->tensor, &read) != READ_OK) return false;
    length->view = read.view;
    return true;
}

static PyObject *cut_array(PyArrayObject *result, int64_t count)
{
    if (PyArray_DIM(result, 0) == count) return Py_NewRef((PyObject *)result);
    npy_intp shape[RIFFLE_MAX_RANK];
    memcpy(shape, PyArray_DIMS(result), (size_t)PyArray_NDIM(result) * sizeof *shape);
    shape[0] = count;
    PyObject *nothing =
        PyArray_Resize(result, &(PyArray_Dims){shape, PyArray_NDIM(result)}, false, NPY_CORDER);
    Py_XDECREF(nothing);
    return nothing ? Py_NewRef((PyObject *)result) : NULL;
}

/* A small part is copied, lest it keep all the memory. */
static PyObject *cut_tensor(const tensor_object *result, result_length *length)
{
    riffle_tensor *part = NULL, *copy = NULL;
    PyThreadState *state = begin_operation(NULL, SIZE_MAX);
    riffle_status status = riffle_download(length->view, RIFFLE_VIEW(&length->count, 1));
    if (status == RIFFLE_OK)
        status = riffle_tensor_slice(result->tensor, 0, 0, (size_t)length->count, 1, &part);
    if (status == RIFFLE_OK && (size_t)length->count < result->view.shape[0] / 2) {
        status = riffle_tensor_transfer(part, riffle_tensor_device(part), &copy);
        riffle_tensor_destroy(part);
        part = copy;
    }
    return end_operation(state, NULL, status) ? wrap_tensor(RIFFLE_OK, part, result->dtype) : NULL;
}

PyObject *cut_to_length(PyObject *result, result_length *length)
{
    tensor_object *holder = (tensor_object *)length->tensor;
    if (holder && holder->is_traced) {
        riffle_view counted = {.length = &holder->view};
        pass_length(&counted, result, &counted);
        return result;
    }
    PyObject *cut = length->tensor ? cut_tensor((tensor_object *)result, length)
                                   : cut_array((PyArrayObject *)result, length->count);
    Py_DECREF(result);
    return cut;
}
