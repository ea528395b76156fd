/* Tensors over the memory of another: by indices, with axes exchanged, or in another shape. */
#include "views.h"

/* A Tensor on its way to becoming a view. */
typedef struct narrowing {
    const tensor_object *source;
    riffle_tensor *tensor; /* null while it is still the source's */
} narrowing;

static const riffle_tensor *so_far(const narrowing *own)
{
    return own->tensor ? own->tensor : own->source->tensor;
}

static bool advance(narrowing *own, riffle_status status, riffle_tensor *const *next)
{
    riffle_tensor_destroy(own->tensor);
    own->tensor = *next;
    return succeeded(status);
}

static PyObject *finish(const narrowing *own, bool ok)
{
    if (!ok) return riffle_tensor_destroy(own->tensor), NULL;
    if (!own->tensor) return Py_NewRef((PyObject *)own->source);
    tensor_object *result =
        (tensor_object *)wrap_tensor(RIFFLE_OK, own->tensor, own->source->dtype);
    if (result) result->is_traced = own->source->is_traced;
    return (PyObject *)result;
}

static bool choose(narrowing *own, int axis, PyObject *part)
{
    Py_ssize_t length = (Py_ssize_t)own->source->view.shape[axis], first, end, step;
    riffle_tensor *next;
    if (PySlice_Check(part)) {
        if (PySlice_Unpack(part, &first, &end, &step) < 0) return false;
        size_t count = (size_t)PySlice_AdjustIndices(length, &first, &end, step);
        return advance(
            own, riffle_tensor_slice(so_far(own), axis, (size_t)first, count, step, &next), &next);
    }
    if (PyBool_Check(part) || !PyIndex_Check(part))
        return RAISE(PyExc_TypeError, "a Tensor takes integers, slices and ..., not %R", part);
    first = PyNumber_AsSsize_t(part, NULL);
    if (first == -1 && PyErr_Occurred()) return false;
    if (first < -length || first >= length)
        return RAISE(PyExc_IndexError, "index %S is outside axis %d, of length %zd", part, axis,
                     length);
    first += first < 0 ? length : 0;
    return advance(own, riffle_tensor_index(so_far(own), axis, (size_t)first, &next), &next);
}

PyObject *subscript(tensor_object *self, PyObject *key)
{
    if (!has_fixed_shape((PyObject *)self)) return NULL;
    bool is_tuple = PyTuple_Check(key), ok = true;
    Py_ssize_t count = is_tuple ? PyTuple_Size(key) : 1, ellipsis = 0;
    while (ellipsis < count && (is_tuple ? PyTuple_GetItem(key, ellipsis) : key) != Py_Ellipsis)
        ellipsis++;
    Py_ssize_t indices = count - (ellipsis < count);
    if (indices > self->view.rank)
        return PyErr_Format(PyExc_IndexError, "%zd indices for a Tensor of %d dimensions", indices,
                            self->view.rank);
    narrowing own = {self};
    /* From the last axis, so that dropping one does not renumber those still to come. */
    for (Py_ssize_t i = count; ok && i-- > 0;)
        ok = i == ellipsis || choose(&own, (int)(i < ellipsis ? i : i + self->view.rank - count),
                                     is_tuple ? PyTuple_GetItem(key, i) : key);
    return finish(&own, ok);
}

PyObject *item_at(PyObject *self, Py_ssize_t index)
{
    PyObject *key = PyLong_FromSsize_t(index),
             *item = key ? subscript((tensor_object *)self, key) : NULL;
    Py_XDECREF(key);
    return item;
}

Py_ssize_t length_of(tensor_object *self)
{
    bool has_length =
        has_fixed_shape((PyObject *)self) &&
        (self->view.rank || RAISE(PyExc_TypeError, "a Tensor of no dimensions has no length"));
    return has_length ? (Py_ssize_t)self->view.shape[0] : -1;
}

static bool swap(narrowing *own, int first, int second)
{
    riffle_tensor *next;
    return advance(own, riffle_tensor_swap_axes(so_far(own), first, second, &next), &next);
}

PyObject *swap_axes(tensor_object *self, PyObject *const *arguments, Py_ssize_t count)
{
    int first, second;
    narrowing own = {self};
    return finish(&own, has_arguments(count, 2, 2) && has_fixed_shape((PyObject *)self) &&
                            read_axis(arguments[0], self->view.rank, &first) &&
                            read_axis(arguments[1], self->view.rank, &second) &&
                            swap(&own, first, second));
}

PyObject *reverse_axes(tensor_object *self, void *nothing)
{
    (void)nothing;
    narrowing own = {self};
    bool ok = true;
    for (int axis = 0; ok && axis < self->view.rank / 2; axis++)
        ok = swap(&own, axis, self->view.rank - 1 - axis);
    return finish(&own, ok);
}

/* A length that cannot be found is left for the reshape to refuse. */
static bool fill_in_length(npy_intp *lengths, int rank, size_t count)
{
    npy_intp *unknown = NULL;
    for (npy_intp *length = lengths; length < lengths + rank; length++) {
        if (*length < -1 || (*length == -1 && unknown))
            return RAISE(PyExc_ValueError, "no length can be negative, but that one may be -1");
        if (*length == -1) unknown = length;
        if (*length > 0) count /= (size_t)*length;
    }
    if (unknown) *unknown = (npy_intp)count;
    return true;
}

PyObject *reshape(tensor_object *self, PyObject *shape)
{
    npy_intp lengths[NPY_MAXDIMS];
    if (PyTuple_Size(shape) == 1) shape = PyTuple_GetItem(shape, 0);
    int rank = PyArray_IntpFromSequence(shape, lengths, NPY_MAXDIMS);
    if (rank > RIFFLE_MAX_RANK)
        return PyErr_Format(PyExc_ValueError, "the shape has %d dimensions; the limit is %d", rank,
                            RIFFLE_MAX_RANK);
    narrowing own = {self};
    riffle_tensor *next;
    return finish(
        &own, rank >= 0 && has_fixed_shape((PyObject *)self) &&
                  fill_in_length(lengths, rank, view_count(&self->view)) &&
                  advance(&own, riffle_tensor_reshape(self->tensor, rank, (size_t *)lengths, &next),
                          &next));
}
