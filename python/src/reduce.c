/* Reductions, scans and histograms. */
#include "binding.h"

/* A kind is a riffle_fold, or one of these added to it. */
enum { GIVES_INDICES = 3, SCANS = 6, SCANS_EXCLUSIVELY = 9 };
enum { KIND, X, AXIS, OUT, ARGUMENT_COUNT };

static reading read_numbers(PyObject *object, array *x)
{
    reading outcome = read_counted_array(object, x);
    return outcome == READ_OK && x->view.type == RIFFLE_BYTES ? READ_NEEDS_CONVERSION : outcome;
}

static void shape_result(riffle_view *view, bool scans, const riffle_reduce_options *options)
{
    if (!options->along_axis) {
        view->shape[0] = view_bytes(view) / view->item_bytes;
        view->rank = scans;
    } else if (!scans) {
        view->rank--;
        for (int axis = options->axis; axis < view->rank; axis++)
            view->shape[axis] = view->shape[axis + 1];
    }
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
    uint64_t number;
    bool gives_number = !x.device && like.view.rank == 0 && arguments[OUT] == Py_None;
    riffle_view out = view_of_dtype(like.dtype, 0, NULL);
    out.data = &number;
    riffle_stream *stream;
    if ((!gives_number && !prepare_output(arguments[OUT], &like, -1, result, &out)) ||
        !stream_for(x.device, &stream))
        return READ_FAILED;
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
             *integer = run((PyObject *[]){kind, source, Py_None, Py_None}, &highest) == READ_OK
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
