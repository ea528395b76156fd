/* Set operations, joins and runs. */
#include "sorted.h"
#include "streams.h"

typedef enum set_kind { INTERSECT, UNION, DIFFERENCE, SYMMETRIC_DIFFERENCE } set_kind;

/* `lists` has room for the indices after the inputs. */
static reading combine_lists(sorted_call *call, PyObject *const *arguments, riffle_view *lists,
                             size_t count)
{
    set_kind kind = (set_kind)PyLong_AsLong(arguments[0]);
    size_t capacity = 0;
    for (size_t l = 0; l < count; l++) {
        reading outcome = read_keys(call, PyTuple_GetItem(arguments[1], (Py_ssize_t)l), &lists[l]);
        if (outcome != READ_OK) return outcome;
        size_t length = lists[l].rank == 1 ? lists[l].shape[0] : 0;
        if (l == 0 || (kind == INTERSECT && length < capacity))
            capacity = length;
        else if (kind == UNION || kind == SYMMETRIC_DIFFERENCE)
            capacity += length;
    }
    riffle_view out, *indices = arguments[2] == Py_True ? lists + count : NULL;
    bool ready = add_list(call, call->dtype, capacity, true, &out);
    for (size_t l = 0; ready && indices && l < count; l++)
        ready = add_list(call, index_dtype(), capacity, true, &indices[l]);
    if (!ready || !start_call(call)) return READ_FAILED;
    riffle_set_options options = {call->descending, call->assume_sorted, indices, call->parameters};
    if (count != 2)
        return finish_call(call, riffle_intersect_many(call->stream, lists, count, out, &options));
    return finish_call(call, (kind == INTERSECT    ? riffle_intersect
                              : kind == UNION      ? riffle_union
                              : kind == DIFFERENCE ? riffle_difference
                                                   : riffle_symmetric_difference)(
                                 call->stream, lists[0], lists[1], out, &options));
}

/* (a set_kind, a tuple of one or more lists, whether to give indices) */
static reading run_sets(sorted_call *call, PyObject *const *arguments)
{
    Py_ssize_t count = PyTuple_Size(arguments[1]);
    if (count < 0) return READ_FAILED;
    riffle_view few[4], *lists = count <= 2 ? few : PyMem_Malloc(2 * (size_t)count * sizeof *lists);
    if (!lists) return PyErr_NoMemory(), READ_FAILED;
    reading outcome = combine_lists(call, arguments, lists, (size_t)count);
    if (lists != few) PyMem_Free(lists);
    return outcome;
}

/* The columns are converted already, and are left and right in turn. */
static reading read_by(sorted_call *call, PyObject *columns, riffle_view by[2][RIFFLE_MAX_BY],
                       size_t *count)
{
    *count = (size_t)PyTuple_Size(columns) / 2;
    if (*count > RIFFLE_MAX_BY)
        return PyErr_Format(PyExc_ValueError, "join: there are %zu by columns; the most is %d",
                            *count, RIFFLE_MAX_BY),
               READ_FAILED;
    for (size_t c = 0; c < 2 * *count; c++) {
        array column;
        reading outcome = read_argument(call, PyTuple_GetItem(columns, (Py_ssize_t)c), &column);
        if (outcome != READ_OK) return outcome;
        by[c % 2][c / 2] = column.view;
    }
    return READ_OK;
}

/* The system may promise more memory than it has, and would then end the process. */
static bool pairs_fit(riffle_device *device, size_t pairs)
{
    const riffle_device_info *info = riffle_device_describe(device ? device : riffle_device_at(0));
    return pairs <= info->memory_bytes / (2 * sizeof(int64_t)) ||
           RAISE(PyExc_MemoryError, "join: %zu pairs need more memory than %s has", pairs,
                 info->name);
}

static reading join_into(sorted_call *call, const riffle_view *left, const riffle_view *right,
                         size_t capacity, const riffle_join_options *options)
{
    bool is_counted = options->how < RIFFLE_JOIN_BACKWARD || left->length;
    riffle_view out[2];
    if (!pairs_fit(call->device, capacity) ||
        !add_list(call, index_dtype(), capacity, is_counted, &out[0]) ||
        !add_list(call, index_dtype(), capacity, is_counted, &out[1]))
        return READ_FAILED;
    call->bytes += 2 * view_bytes(out);
    return start_call(call) ? finish_call(call, riffle_join(call->stream, *left, *right, out[0],
                                                            out[1], options))
                            : READ_FAILED;
}

/* Gives the pairs, or else their number. Unused room in a host array costs little, so there
 * a guess at the size usually saves a pass. */
static reading join_or_count(sorted_call *call, const riffle_view *left, const riffle_view *right,
                             bool may_join, const riffle_join_options *options)
{
    if (may_join && !call->device && !users_streams) {
        if (join_into(call, left, right, 2 * left->shape[0], options) == READ_OK) return READ_OK;
        /* Any other cause of the failure will show again. */
        PyErr_Clear();
        call->is_counted = false;
        if (PyList_SetSlice(call->results, 0, PY_SSIZE_T_MAX, NULL) < 0) return READ_FAILED;
    }
    riffle_view size;
    return add_list(call, index_dtype(), 1, false, &size) && start_call(call)
               ? finish_call(call, riffle_join_size(call->stream, *left, *right, size, options))
               : READ_FAILED;
}

/* (left, right, a riffle_join_kind, a tolerance or None, a tuple of by columns, capacity). The
 * capacity is Ellipsis to ask for the size, None if the pairs will do too, and ignored by an as-of
 * join. */
static reading run_join(sorted_call *call, PyObject *const *arguments)
{
    riffle_view left, right, by[2][RIFFLE_MAX_BY];
    array tolerance;
    riffle_join_options options = {(riffle_join_kind)PyLong_AsLong(arguments[2]),
                                   call->descending,
                                   call->assume_sorted,
                                   arguments[3] == Py_None ? NULL : &tolerance.view,
                                   by[0],
                                   by[1],
                                   .parameters = call->parameters};
    reading outcome = read_keys(call, arguments[0], &left);
    if (outcome == READ_OK) outcome = read_keys(call, arguments[1], &right);
    if (outcome == READ_OK) outcome = read_by(call, arguments[4], by, &options.by_count);
    if (outcome == READ_OK && options.tolerance) outcome = read_array(arguments[3], &tolerance);
    if (outcome != READ_OK) return outcome;
    if (options.tolerance) make_scalar_if_possible(&tolerance);
    if (arguments[5] == Py_None || arguments[5] == Py_Ellipsis)
        return join_or_count(call, &left, &right, arguments[5] == Py_None, &options);
    size_t capacity =
        options.how >= RIFFLE_JOIN_BACKWARD ? left.shape[0] : PyLong_AsSize_t(arguments[5]);
    return PyErr_Occurred() ? READ_FAILED : join_into(call, &left, &right, capacity, &options);
}

/* Besides the values of riffle_run_fold. */
enum { RUN_LENGTHS = RIFFLE_RUN_LAST + 1, UNIQUE };

/* Values that have no sum are left for the operation to refuse. */
static PyArray_Descr *folded_dtype(long fold, const array *values)
{
    riffle_type type = values->view.type, sum = riffle_sum_type(type);
    return fold == RIFFLE_RUN_SUM && sum && sum != type ? dtype_of(sum) : values->dtype;
}

/* (keys, values or None, fold) */
static reading run_runs(sorted_call *call, PyObject *const *arguments)
{
    long fold = PyLong_AsLong(arguments[2]);
    riffle_view keys, out, out_values;
    array values = {0};
    reading outcome = read_keys(call, arguments[0], &keys);
    if (outcome == READ_OK && fold < RUN_LENGTHS)
        outcome = read_argument(call, arguments[1], &values);
    if (outcome != READ_OK) return outcome;
    if (fold < RIFFLE_RUN_FIRST && !PyArray_ISNBO(values.dtype->byteorder))
        return READ_NEEDS_CONVERSION;
    size_t capacity = keys.rank == 1 ? keys.shape[0] : 0;
    if (!add_list(call, call->dtype, capacity, true, &out) ||
        (fold != UNIQUE &&
         !add_list(call, fold == RUN_LENGTHS ? index_dtype() : folded_dtype(fold, &values),
                   capacity, true, &out_values)) ||
        !start_call(call))
        return READ_FAILED;
    riffle_run_options options = {call->descending, call->assume_sorted, call->parameters};
    return finish_call(call, fold == UNIQUE ? riffle_unique(call->stream, keys, out, &options)
                             : fold == RUN_LENGTHS
                                 ? riffle_run_lengths(call->stream, keys, out, out_values, &options)
                                 : riffle_reduce_by_key(call->stream, (riffle_run_fold)fold, keys,
                                                        values.view, out, out_values, &options));
}

static PyObject *combine_sets(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    return (void)module, call_sorted(run_sets, 3, arguments, count);
}

static PyObject *join(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    return (void)module, call_sorted(run_join, 6, arguments, count);
}

static PyObject *find_runs(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    return (void)module, call_sorted(run_runs, 3, arguments, count);
}

bool add_sorted(PyObject *module)
{
    static PyMethodDef functions[] = {FAST_FUNCTION("combine_sets", combine_sets),
                                      FAST_FUNCTION("join", join),
                                      FAST_FUNCTION("find_runs", find_runs),
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0 && add_search(module);
}
