/* Reductions, scans and histograms. */
#include "binding.h"

/* A kind is a riffle_fold, or one of these added to it. */
enum { GIVES_INDICES = 3, SCANS = 6, SCANS_EXCLUSIVELY = 9 };
enum { KIND, X, AXIS, OUT, KEEPS_AXES, ARGUMENT_COUNT };

static reading read_numbers(PyObject *object, array *x)
{
    reading outcome = read_counted_array(object, x);
    return outcome == READ_OK && x->view.type == RIFFLE_BYTES ? READ_NEEDS_CONVERSION : outcome;
}

static void drop_axis(riffle_view *view, int axis)
{
    for (view->rank--; axis < view->rank; axis++) {
        view->shape[axis] = view->shape[axis + 1];
        view->strides[axis] = view->strides[axis + 1];
    }
}

static void shape_result(riffle_view *view, bool scans, const riffle_reduce_options *options)
{
    if (!options->along_axis) {
        view->shape[0] = view_count(view);
        view->rank = scans;
    } else if (!scans) {
        drop_axis(view, options->axis);
    }
}

static void keep_axes(riffle_view *result, const riffle_view *x,
                      const riffle_reduce_options *options)
{
    result->rank = x->rank;
    for (int axis = 0; axis < x->rank; axis++)
        result->shape[axis] = options->along_axis && axis != options->axis ? x->shape[axis] : 1;
}

/* The result of all axes is one element in any shape. */
static bool drop_kept_axes(riffle_view *out, int rank, const riffle_reduce_options *options)
{
    if (!options->along_axis) return true;
    if (out->rank != rank || out->shape[options->axis] != 1)
        return RAISE(PyExc_ValueError,
                     "with keepdims, out must have %d axes, and axis %d a length of 1", rank,
                     options->axis);
    drop_axis(out, options->axis);
    return true;
}

static reading run(PyObject *const *arguments, PyObject **result)
{
    static riffle_reduction *const reductions[] = {riffle_sum, riffle_min,    riffle_max,
                                                   NULL,       riffle_argmin, riffle_argmax};
    size_t kind = PyLong_AsSize_t(arguments[KIND]);
    riffle_fold fold = (riffle_fold)(kind % 3);
    array x;
    reading outcome = read_numbers(arguments[X], &x);
    if (outcome != READ_OK) return outcome;
    riffle_reduce_options options = {arguments[AXIS] != Py_None,
                                     .exclusive = kind >= SCANS_EXCLUSIVELY};
    if (options.along_axis && !read_axis(arguments[AXIS], x.view.rank, &options.axis))
        return READ_FAILED;
    array like = x;
    riffle_type sum_type = riffle_sum_type(x.view.type);
    if (fold == RIFFLE_SUM && sum_type && sum_type != x.view.type) like.dtype = dtype_of(sum_type);
    if (kind > GIVES_INDICES && kind < SCANS) like.dtype = index_dtype();
    shape_result(&like.view, kind >= SCANS, &options);
    int keeps_axes = PyObject_IsTrue(arguments[KEEPS_AXES]);
    if (keeps_axes < 0) return READ_FAILED;
    if (keeps_axes) keep_axes(&like.view, &x.view, &options);
    uint64_t number;
    bool gives_number = !x.device && like.view.rank == 0 && arguments[OUT] == Py_None;
    riffle_view out = view_of_dtype(like.dtype, 0, NULL);
    out.data = &number;
    riffle_stream *stream;
    if ((!gives_number && !prepare_output(arguments[OUT], &like, -1, result, &out)) ||
        !stream_for(x.device, &stream))
        return READ_FAILED;
    if (keeps_axes && !drop_kept_axes(&out, x.view.rank, &options)) return READ_FAILED;
    if (kind >= SCANS && arguments[OUT] == Py_None) pass_length(&x.view, *result, &out);
    PyThreadState *state = begin_operation(stream, view_bytes(&x.view));
    riffle_status status = kind >= SCANS ? riffle_scan(stream, fold, x.view, out, &options)
                                         : reductions[kind](stream, x.view, out, &options);
    if (!end_operation(state, stream, status)) return READ_FAILED;
    if (gives_number) *result = PyArray_Scalar(&number, like.dtype, NULL);
    return *result ? READ_OK : READ_FAILED;
}

static PyObject *reduce(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    if (!has_arguments(count, ARGUMENT_COUNT, ARGUMENT_COUNT)) return NULL;
    PyObject *result = NULL;
    reading outcome = run(arguments, &result);
    return conclude(outcome, result, NULL);
}

/* One more than the highest integer. Other types are left for the count to refuse. */
static bool find_bins(PyObject *source, const array *x, Py_ssize_t *bins)
{
    *bins = 0;
    if (x->view.type > RIFFLE_I64 || !view_bytes(&x->view)) return true;
    PyObject *kind = PyLong_FromLong(RIFFLE_MAX), *highest = NULL,
             *integer =
                 run((PyObject *[]){kind, source, Py_None, Py_None, Py_False}, &highest) == READ_OK
                     ? PyNumber_Long(highest)
                     : NULL;
    Py_ssize_t top = integer ? PyNumber_AsSsize_t(integer, NULL) : 0;
    *bins = top < 0 ? 1 : top + (top < PY_SSIZE_T_MAX);
    Py_XDECREF(integer);
    Py_XDECREF(highest);
    Py_XDECREF(kind);
    return integer;
}

/* (x, out, bins or None) or (x, out, bins, low, high, the bytes of the range's floats or 0) */
static PyObject *histogram(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    PyObject *result = NULL;
    array x;
    bool has_range = count == 6, finds_bins = count == 3 && arguments[2] == Py_None;
    if (!has_range && !has_arguments(count, 3, 3)) return NULL;
    reading outcome = read_numbers(arguments[0], &x);
    if (outcome != READ_OK) return conclude(outcome, NULL, NULL);
    Py_ssize_t bins = finds_bins ? 0 : PyNumber_AsSsize_t(arguments[2], NULL);
    double low = 0, high = 0;
    int range_bytes = -1;
    if ((bins == -1 && PyErr_Occurred()) || (finds_bins && !find_bins(arguments[0], &x, &bins)) ||
        (has_range &&
         !(PyArg_Parse(arguments[3], "d", &low) && PyArg_Parse(arguments[4], "d", &high) &&
           PyArg_Parse(arguments[5], "i", &range_bytes))))
        return NULL;
    if (bins < 0 || bins > INT32_MAX)
        return PyErr_Format(PyExc_ValueError, "there are %zd bins; there can be up to %d", bins,
                            INT32_MAX);
    array like = {riffle_view_1d(RIFFLE_I64, NULL, (size_t)bins), index_dtype(), x.device};
    riffle_view counts;
    riffle_stream *stream;
    if (!prepare_output(arguments[1], &like, -1, &result, &counts) ||
        !stream_for(x.device, &stream))
        return conclude(READ_FAILED, result, NULL);
    riffle_histogram_options options = {range_bytes == 4   ? RIFFLE_F32
                                        : range_bytes == 8 ? RIFFLE_F64
                                                           : 0};
    PyThreadState *state = begin_operation(stream, view_bytes(&x.view) + view_bytes(&counts));
    riffle_status status = range_bytes < 0
                               ? riffle_bincount(stream, x.view, counts, NULL)
                               : riffle_histogram(stream, x.view, low, high, counts, &options);
    return conclude(end_operation(state, stream, status) ? READ_OK : READ_FAILED, result, NULL);
}

bool add_reduce(PyObject *module)
{
    static PyMethodDef functions[] = {
        FAST_FUNCTION("reduce", reduce), FAST_FUNCTION("histogram", histogram), {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
