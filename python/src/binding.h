/* The extension module riffle._core. It turns arrays into views and statuses into exceptions.
 * A function given arrays that need converting returns NotImplemented, and the Python layer
 * converts them and calls again; so the common call pays for no conversion. */
#ifndef RIFFLE_PYTHON_BINDING_H
#define RIFFLE_PYTHON_BINDING_H

#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_1_25_API_VERSION
#define NPY_TARGET_VERSION NPY_1_25_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL riffle_numpy_api
#ifndef RIFFLE_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <riffle/riffle.h>

/* Functions that return bool or a pointer set an exception when they fail. */

#define RAISE(...) (PyErr_Format(__VA_ARGS__), false)

/* Raises the exception that goes with a failure. */
bool succeeded(riffle_status status);

/* A NumPy array or a Tensor. It borrows from the object. */
typedef struct array {
    riffle_view view; /* of type RIFFLE_BYTES unless the dtype is a key type in native order */
    PyArray_Descr *dtype;
    riffle_device *device; /* null for a NumPy array */
} array;

typedef enum reading { READ_OK, READ_NEEDS_CONVERSION, READ_FAILED } reading;

reading read_array(PyObject *object, array *result);

/* The same for an operation that also takes a traced value whose length depends on the data. */
reading read_counted_array(PyObject *object, array *result);
/* Gives a new result the length of a view, if that has one. */
void pass_length(const riffle_view *from, PyObject *result, riffle_view *view);

/* A number that the array's type plainly holds, as a scalar. The first rounds to a float. Neither
 * sets an exception. */
bool read_number(PyObject *object, const array *beside, riffle_view *view);
bool read_exact_number(PyObject *object, const array *beside, riffle_view *view);

/* Whether an array that NumPy has made of a list has floats so large that an integer may have been
 * rounded to one. */
PyObject *may_have_rounded(PyObject *module, PyObject *object);

/* Reads an `out` argument, which must be writable and have this dtype. */
bool read_output(PyObject *object, const char *name, PyArray_Descr *dtype, array *result);

bool prepare_results(riffle_device *cpu);
/* A new Tensor on `device`, or a NumPy array if that is null. */
PyObject *new_array(riffle_device *device, PyArray_Descr *dtype, int rank, const size_t *shape);

/* A new NumPy array whose axes lie in the same order as the model's. */
PyObject *new_array_like(PyArrayObject *model, PyArray_Descr *dtype);

bool same_dtype(PyArray_Descr *a, PyArray_Descr *b);
riffle_view view_of_dtype(PyArray_Descr *dtype, int rank, const size_t *shape);

/* Turns an axis that may be negative into a position. */
bool read_axis(PyObject *object, int rank, int *axis);

/* A view that lacks the axis is left for the operation to refuse. */
static inline void swap_to_last(riffle_view *view, int axis)
{
    if (axis < view->rank - 1) *view = riffle_view_swap_axes(*view, axis, view->rank - 1);
}

/* A converter for PyArg_ParseTuple's "O&", to a tensor_object pointer. */
int to_tensor(PyObject *object, void *result);
/* Likewise from a name to a riffle_device pointer. */
int to_device(PyObject *name, void *result);

/* Lets go of a Python object from any thread. */
void release_object(void *object);

/* Makes the axes from `rank` on part of the item. False, with no exception, if they have gaps. */
bool fold_into_items(riffle_view *view, int rank);

/* Whether two arrays of values agree in the axes from `rank` on. */
bool same_item_shape(const riffle_view *a, const riffle_view *b, int rank);

/* Takes `given` as an output like `like`, or makes one if it is None. *result gets a reference even
 * on failure. For values, `key_rank` says where their items begin; otherwise it is -1. */
bool prepare_output(PyObject *given, const array *like, int key_rank, PyObject **result,
                    riffle_view *view);

PyArray_Descr *index_dtype(void);

/* Of any type that NumPy has, but times. */
PyArray_Descr *dtype_of(riffle_type type);

/* The number of results of an operation whose data decides it. The results are made as long as they
 * could be, and their views point to `view`. It must not move. */
typedef struct result_length {
    riffle_view view;
    int64_t count;
    PyObject *tensor; /* that holds it on a device; for the caller to release */
} result_length;

bool open_length(riffle_device *device, result_length *length);
/* Shortens the first axis of a new array, once the operation has ended. Takes the reference. */
PyObject *cut_to_length(PyObject *result, result_length *length);

/* A NumPy array of no dimensions stands for its number on any device. */
static inline void make_scalar_if_possible(array *input)
{
    if (!input->device && input->view.rank == 0 && input->view.type != RIFFLE_BYTES)
        input->view = riffle_view_scalar(input->view.type, input->view.data);
}

/* Likewise for results, unless they were given as `out`. Takes the reference. */
static inline PyObject *number_if_possible(PyObject *result, const PyObject *out)
{
    return result && result != out && PyArray_CheckExact(result)
               ? PyArray_Return((PyArrayObject *)result)
               : result;
}

static inline bool has_arguments(Py_ssize_t count, Py_ssize_t least, Py_ssize_t most)
{
    return (count >= least && count <= most) || RAISE(PyExc_TypeError, "wrong number of arguments");
}

/* What a function returns: its one or two results, whose references this takes over. */
PyObject *conclude(reading outcome, PyObject *first, PyObject *second);

/* Where an operation runs: on a GPU if any argument is there, so that a mismatch names the other.
 */
static inline riffle_device *device_of_both(riffle_device *a, riffle_device *b)
{
    return b && (!a || a == riffle_device_at(0)) ? b : a;
}

static inline bool read_parameters(PyObject *object, const char **text)
{
    return object == Py_None || PyArg_Parse(object, "s", text);
}

/* The stream that this thread's calls on a device go to; null for now, on the CPU. */
bool stream_for(riffle_device *device, riffle_stream **stream);

static inline size_t view_count(const riffle_view *view)
{
    size_t count = 1;
    for (int axis = 0; axis < view->rank; axis++)
        count *= view->shape[axis];
    return count;
}

static inline size_t view_bytes(const riffle_view *view)
{
    return view_count(view) * view->item_bytes;
}

/* Lets other threads run during an operation, unless it is over sooner than a thread switch. */
PyThreadState *begin_operation(const riffle_stream *stream, size_t bytes);
/* Outside the user's streams it waits, so that a fault is raised by the call that caused it. */
bool end_operation(PyThreadState *state, riffle_stream *stream, riffle_status status);

typedef struct tensor_object {
    PyObject_HEAD riffle_tensor *tensor;
    riffle_view view;
    PyArray_Descr *dtype;
    PyObject *length; /* null, or for a traced value, the Tensor that its view's length is */
    bool is_traced;   /* a variable of a graph, or a view of one */
    bool is_whole;    /* the variable itself */
} tensor_object;

extern PyTypeObject *tensor_base;
/* False, with an exception, for a Tensor whose length depends on the data. */
bool has_fixed_shape(PyObject *tensor);
/* Takes over `tensor` if `status` is good. */
PyObject *wrap_tensor(riffle_status status, riffle_tensor *tensor, PyArray_Descr *dtype);
PyObject *new_tensor(riffle_device *device, PyArray_Descr *dtype, int rank, const size_t *shape);
PyObject *new_variable(riffle_graph *graph, riffle_view like, PyArray_Descr *dtype);
/* A new NumPy array with the elements of a view of a tensor. */
PyObject *download(riffle_view view, PyArray_Descr *dtype);

bool add_tensors(PyObject *module);
bool add_matmul(PyObject *module);
bool add_merge(PyObject *module);
bool add_sort(PyObject *module);
bool add_sorted(PyObject *module);
bool add_dlpack(PyObject *module);
bool add_quantization(PyObject *module);
bool add_planner(PyObject *module);
bool add_elementwise(PyObject *module);
bool add_reduce(PyObject *module);
bool add_select(PyObject *module);
bool add_graphs(PyObject *module);

#define FAST_FUNCTION(name, function)                                      \
    {                                                                      \
        name, (PyCFunction)(void (*)(void))(function), METH_FASTCALL, NULL \
    }

#endif
