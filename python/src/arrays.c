/* NumPy arrays and Tensors as views. */
#include "streams.h"

/* NumPy has no bfloat16; the ml_dtypes package registers one. */
static bool is_bfloat16(PyArray_Descr *dtype)
{
    PyObject *name = PyObject_GetAttrString((PyObject *)dtype->typeobj, "__name__");
    bool matches = name && PyUnicode_CompareWithASCIIString(name, "bfloat16") == 0;
    Py_XDECREF(name);
    PyErr_Clear();
    return matches;
}

static riffle_type type_of(PyArray_Descr *dtype, size_t bytes)
{
    static const riffle_type by_kind_and_size[][9] = {
        {[1] = RIFFLE_U8, [2] = RIFFLE_U16, [4] = RIFFLE_U32, [8] = RIFFLE_U64},
        {[1] = RIFFLE_I8, [2] = RIFFLE_I16, [4] = RIFFLE_I32, [8] = RIFFLE_I64},
        {[2] = RIFFLE_F16, [4] = RIFFLE_F32, [8] = RIFFLE_F64},
    };
    if (!PyArray_ISNBO(dtype->byteorder) || bytes > 8) return RIFFLE_BYTES;
    if (PyTypeNum_ISUSERDEF(dtype->type_num))
        return is_bfloat16(dtype) ? RIFFLE_BF16 : RIFFLE_BYTES;
    switch (dtype->kind) {
    case 'u': return by_kind_and_size[0][bytes];
    case 'i': return by_kind_and_size[1][bytes];
    case 'f': return by_kind_and_size[2][bytes];
    case 'b': return RIFFLE_BOOL;
    case 'M':
    case 'm': return RIFFLE_TIME64;
    default: return RIFFLE_BYTES;
    }
}

/* In place: copying a view whose fields are still being stored stalls a short call. */
static void describe(riffle_view *view, PyArray_Descr *dtype, int rank, const size_t *shape)
{
    *view = riffle_view_bytes((size_t)PyDataType_ELSIZE(dtype), NULL, 0);
    view->type = type_of(dtype, (size_t)PyDataType_ELSIZE(dtype));
    view->rank = rank;
    for (int axis = 0; axis < rank; axis++)
        view->shape[axis] = shape[axis];
}

riffle_view view_of_dtype(PyArray_Descr *dtype, int rank, const size_t *shape)
{
    riffle_view view;
    describe(&view, dtype, rank, shape);
    return view;
}

static bool read_numpy(PyArrayObject *source, array *result)
{
    int rank = PyArray_NDIM(source);
    result->dtype = PyArray_DESCR(source);
    result->device = NULL;
    if (PyDataType_REFCHK(result->dtype))
        return RAISE(PyExc_TypeError, "dtype %S holds references; elements must have a fixed size",
                     result->dtype);
    if (rank > RIFFLE_MAX_RANK)
        return RAISE(PyExc_ValueError, "an array has %d dimensions; the limit is %d", rank,
                     RIFFLE_MAX_RANK);
    describe(&result->view, result->dtype, rank, (const size_t *)PyArray_DIMS(source));
    result->view.data = PyArray_DATA(source);
    for (int axis = 0; axis < rank; axis++)
        result->view.strides[axis] = PyArray_STRIDES(source)[axis];
    return !users_streams || note_argument((PyObject *)source, result);
}

reading read_counted_array(PyObject *object, array *result)
{
    if (PyArray_CheckExact(object))
        return read_numpy((PyArrayObject *)object, result) ? READ_OK : READ_FAILED;
    if (!PyObject_TypeCheck(object, tensor_base)) return READ_NEEDS_CONVERSION;
    const tensor_object *tensor = (const tensor_object *)object;
    *result = (array){tensor->view, tensor->dtype, riffle_tensor_device(tensor->tensor)};
    if (tensor->is_traced && !graph_tracing(result->device)) {
        PyErr_SetString(
            PyExc_RuntimeError,
            "a traced value has left the call of its fused function; return it instead");
        return READ_FAILED;
    }
    return note_argument(object, result) ? READ_OK : READ_FAILED;
}

reading read_array(PyObject *object, array *result)
{
    reading outcome = read_counted_array(object, result);
    return outcome == READ_OK && result->view.length && !has_fixed_shape(object) ? READ_FAILED
                                                                                 : outcome;
}

void pass_length(const riffle_view *from, PyObject *result, riffle_view *view)
{
    if (!from->length) return;
    tensor_object *counted = (tensor_object *)result;
    view->length = counted->view.length = from->length;
    counted->length =
        Py_NewRef((PyObject *)((uintptr_t)from->length - offsetof(tensor_object, view)));
}

bool same_dtype(PyArray_Descr *a, PyArray_Descr *b) { return a == b || PyArray_EquivTypes(a, b); }

bool read_output(PyObject *object, const char *name, PyArray_Descr *dtype, array *result)
{
    if (PyArray_Check(object)) {
        if (PyArray_FailUnlessWriteable((PyArrayObject *)object, name) < 0 ||
            !read_numpy((PyArrayObject *)object, result))
            return false;
    } else if (!PyObject_TypeCheck(object, tensor_base)) {
        return RAISE(PyExc_TypeError, "%s must be a NumPy array or a Tensor, not %S", name,
                     Py_TYPE(object));
    } else if (read_array(object, result) != READ_OK) {
        return false;
    }
    if (users_streams)
        setting.writes_real_array |= !result->device || !((tensor_object *)object)->is_traced;
    return same_dtype(result->dtype, dtype) ||
           RAISE(PyExc_TypeError, "%s has dtype %S but the result has %S", name, result->dtype,
                 dtype);
}

bool read_axis(PyObject *object, int rank, int *axis)
{
    Py_ssize_t given = PyNumber_AsSsize_t(object, NULL);
    if (given == -1 && PyErr_Occurred()) return false;
    if (given < -rank || given >= rank)
        return RAISE(PyExc_ValueError, "axis %zd is out of range for an array of %d dimensions",
                     given, rank);
    *axis = (int)(given < 0 ? given + rank : given);
    return true;
}

bool fold_into_items(riffle_view *view, int rank)
{
    bool dense = true, empty = false;
    for (int axis = 0; axis < view->rank; axis++)
        empty |= view->shape[axis] == 0;
    view->type = RIFFLE_BYTES;
    for (; view->rank > rank; view->item_bytes *= view->shape[view->rank]) {
        view->rank--;
        dense &= view->shape[view->rank] == 1 ||
                 view->strides[view->rank] == (ptrdiff_t)view->item_bytes;
    }
    return dense || empty;
}

bool same_item_shape(const riffle_view *a, const riffle_view *b, int rank)
{
    bool same = a->rank == b->rank && a->rank >= rank;
    for (int axis = rank; same && axis < a->rank; axis++)
        same = a->shape[axis] == b->shape[axis];
    return same || RAISE(PyExc_ValueError,
                         "values must have the shape of their keys, followed by one item shape");
}

bool prepare_output(PyObject *given, const array *like, int key_rank, PyObject **result,
                    riffle_view *view)
{
    array out;
    *result = given == Py_None
                  ? new_array(like->device, like->dtype, like->view.rank, like->view.shape)
                  : Py_NewRef(given);
    if (!*result || !read_output(*result, "out", like->dtype, &out)) return false;
    *view = out.view;
    if (key_rank < 0) return true;
    return same_item_shape(view, &like->view, key_rank) &&
           (fold_into_items(view, key_rank) ||
            RAISE(PyExc_ValueError, "each value of out must be contiguous"));
}

PyArray_Descr *dtype_of(riffle_type type)
{
    static const int numbers[RIFFLE_BYTES] = {
        0,          NPY_BOOL,  NPY_UINT8,  NPY_INT8,  NPY_UINT16, NPY_INT16,
        NPY_UINT32, NPY_INT32, NPY_UINT64, NPY_INT64, NPY_HALF,   [RIFFLE_F32] = NPY_FLOAT32,
        NPY_FLOAT64};
    static PyArray_Descr *known[RIFFLE_BYTES];
    if (!known[type]) known[type] = PyArray_DescrFromType(numbers[type]);
    return known[type];
}

PyArray_Descr *index_dtype(void) { return dtype_of(RIFFLE_I64); }

PyObject *conclude(reading outcome, PyObject *first, PyObject *second)
{
    PyObject *result = outcome == READ_FAILED             ? NULL
                       : outcome == READ_NEEDS_CONVERSION ? Py_NewRef(Py_NotImplemented)
                       : first && second                  ? PyTuple_Pack(2, first, second)
                                                          : Py_XNewRef(first ? first : second);
    Py_XDECREF(first);
    Py_XDECREF(second);
    return result;
}
