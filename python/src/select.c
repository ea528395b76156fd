/* select and take. */
#include "binding.h"

static reading read_both(PyObject *const *arguments, array *x, array *chooser, array *like,
                         bool takes_length)
{
    reading outcome = read_array(arguments[0], x);
    if (outcome == READ_OK)
        outcome = (takes_length ? read_counted_array : read_array)(arguments[1], chooser);
    if (outcome == READ_OK)
        *like = (array){x->view, x->dtype, device_of_both(x->device, chooser->device)};
    return outcome;
}

/* Gives `like` these axes in place of `replaced` of its own, from `first` on. */
static bool replace_axes(riffle_view *like, int first, int replaced, int rank, const size_t *shape)
{
    int kept = like->rank - replaced;
    if (kept < 0)
        return RAISE(PyExc_ValueError, "x has %d dimensions but needs %d", like->rank, replaced);
    if (kept + rank > RIFFLE_MAX_RANK)
        return RAISE(PyExc_ValueError, "the result has %d dimensions; the limit is %d", kept + rank,
                     RIFFLE_MAX_RANK);
    memmove(like->shape + first + rank, like->shape + first + replaced,
            (size_t)(kept - first) * sizeof *shape);
    memcpy(like->shape + first, shape, (size_t)rank * sizeof *shape);
    like->rank = kept + rank;
    return true;
}

/* Past the first, room for all elements might be more than the system will promise. Up to the
 * second, counting takes less time than shortening the result. */
enum { MOST_UNCOUNTED_BYTES = 1 << 28, LEAST_UNCOUNTED = 1024 };

static bool count_first(const riffle_view *mask, size_t *capacity)
{
    int64_t count = (int64_t)*capacity;
    PyThreadState *state = begin_operation(NULL, *capacity);
    bool counted = end_operation(state, NULL,
                                 mask->type == RIFFLE_BOOL
                                     ? riffle_sum(NULL, *mask, RIFFLE_VIEW(&count, 1), NULL)
                                     : RIFFLE_OK);
    if ((size_t)count < *capacity) *capacity = (size_t)count;
    return counted;
}

static reading run_select(PyObject *const *arguments, PyObject **result, result_length *length)
{
    array x, mask, like;
    reading outcome = read_both(arguments, &x, &mask, &like, false);
    if (outcome != READ_OK) return outcome;
    size_t capacity = view_bytes(&mask.view) / mask.view.item_bytes;
    if (!like.device &&
        (capacity < LEAST_UNCOUNTED || view_bytes(&x.view) > MOST_UNCOUNTED_BYTES) &&
        !count_first(&mask.view, &capacity))
        return READ_FAILED;
    bool has_rows = x.view.rank > mask.view.rank;
    if (!replace_axes(&like.view, 0, mask.view.rank, 1, &capacity)) return READ_FAILED;
    if (has_rows && !fold_into_items(&x.view, mask.view.rank)) return READ_NEEDS_CONVERSION;
    riffle_view out;
    riffle_stream *stream;
    if (!prepare_output(Py_None, &like, has_rows ? 1 : -1, result, &out) ||
        !open_length(like.device, length) || !stream_for(like.device, &stream))
        return READ_FAILED;
    out.length = &length->view;
    PyThreadState *state = begin_operation(stream, view_bytes(&x.view));
    /* Empty rows leave nothing to do but count. */
    riffle_status status = x.view.item_bytes ? riffle_select(stream, x.view, mask.view, out, NULL)
                                             : riffle_sum(stream, mask.view, length->view, NULL);
    return end_operation(state, stream, status) && (*result = cut_to_length(*result, length))
               ? READ_OK
               : READ_FAILED;
}

/* (x, mask) */
static PyObject *select_elements(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    if (!has_arguments(count, 2, 2)) return NULL;
    PyObject *result = NULL;
    result_length length;
    length.tensor = NULL;
    reading outcome = run_select(arguments, &result, &length);
    Py_XDECREF(length.tensor);
    return conclude(outcome, result, NULL);
}

static reading run_take(PyObject *const *arguments, PyObject **result)
{
    array x, indices, like, fill;
    reading outcome = read_both(arguments, &x, &indices, &like, arguments[3] == Py_None);
    bool fills = arguments[2] != Py_None;
    if (outcome == READ_OK && fills) outcome = read_array(arguments[2], &fill);
    if (outcome != READ_OK) return outcome;
    if (fills) make_scalar_if_possible(&fill);
    riffle_view out;
    riffle_stream *stream;
    riffle_take_options options = {fills ? &fill.view : NULL};
    if (!read_axis(arguments[4], x.view.rank, &options.axis) ||
        !replace_axes(&like.view, options.axis, 1, indices.view.rank, indices.view.shape) ||
        !prepare_output(arguments[3], &like, -1, result, &out) || !stream_for(like.device, &stream))
        return READ_FAILED;
    pass_length(&indices.view, *result, &out);
    PyThreadState *state = begin_operation(stream, view_bytes(&out) + view_bytes(&indices.view));
    return end_operation(state, stream, riffle_take(stream, x.view, indices.view, out, &options))
               ? READ_OK
               : READ_FAILED;
}

/* (x, indices, fill or None, out or None, axis) */
static PyObject *take(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    if (!has_arguments(count, 5, 5)) return NULL;
    PyObject *result = NULL;
    reading outcome = run_take(arguments, &result);
    return number_if_possible(conclude(outcome, result, NULL), arguments[3]);
}

bool add_select(PyObject *module)
{
    static PyMethodDef functions[] = {
        FAST_FUNCTION("select", select_elements), FAST_FUNCTION("take", take), {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
