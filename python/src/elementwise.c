/* The elementwise operations, as one function of (number, out, dtype, inputs...). With a dtype, the
 * Python layer has settled every type; without, only the common cases are taken. */
#include "widening.h"

enum { NUMBER, OUT, DTYPE, FIRST_INPUT, MOST_INPUTS = 3 };

typedef enum typing { SAME_TYPE, FLOATS_ONLY, INTEGERS_ONLY, TRUTH } typing;

static const struct function {
    const char *name;
    typing gives;
    riffle_binary_function *binary;
    riffle_unary_function *unary;
} functions[] = {
    {"add", SAME_TYPE, riffle_add},
    {"subtract", SAME_TYPE, riffle_subtract},
    {"multiply", SAME_TYPE, riffle_multiply},
    {"divide", FLOATS_ONLY, riffle_divide},
    {"floor_divide", INTEGERS_ONLY, riffle_divide},
    {"minimum", SAME_TYPE, riffle_minimum},
    {"maximum", SAME_TYPE, riffle_maximum},
    {"equal", TRUTH, riffle_equal},
    {"not_equal", TRUTH, riffle_not_equal},
    {"less", TRUTH, riffle_less},
    {"less_equal", TRUTH, riffle_less_equal},
    {"greater", TRUTH, riffle_greater},
    {"greater_equal", TRUTH, riffle_greater_equal},
    {"logical_and", TRUTH, riffle_logical_and},
    {"logical_or", TRUTH, riffle_logical_or},
    {"logical_xor", TRUTH, riffle_logical_xor},
    {"logical_not", TRUTH, .unary = riffle_logical_not},
    {"negative", SAME_TYPE, .unary = riffle_negate},
    {"abs", SAME_TYPE, .unary = riffle_abs},
    {"sqrt", FLOATS_ONLY, .unary = riffle_sqrt},
    {"exp", FLOATS_ONLY, .unary = riffle_exp},
    {"log", FLOATS_ONLY, .unary = riffle_log},
    {"cast", SAME_TYPE, .unary = riffle_cast},
    {"where", SAME_TYPE}, /* of a, b and the mask */
};

enum { FUNCTION_COUNT = sizeof functions / sizeof *functions, CAST = FUNCTION_COUNT - 2 };
_Static_assert((int)FUNCTION_COUNT <= MOST_ELEMENTWISE_FUNCTIONS, "each has its widenings");

static reading read_inputs(PyObject *const *objects, Py_ssize_t count, PyArray_Descr *settled,
                           array *inputs, array *like)
{
    bool is_number[MOST_INPUTS];
    like->dtype = NULL;
    like->device = NULL;
    for (Py_ssize_t i = 0; i < count; i++) {
        reading outcome = read_counted_array(objects[i], &inputs[i]);
        is_number[i] = outcome == READ_NEEDS_CONVERSION;
        if (outcome == READ_FAILED) return outcome;
        if (is_number[i]) continue;
        like->device = device_of_both(like->device, inputs[i].device);
        make_scalar_if_possible(&inputs[i]);
        if (i == 2) continue;
        if (!settled && like->dtype && !same_dtype(like->dtype, inputs[i].dtype))
            return READ_NEEDS_CONVERSION;
        like->dtype = inputs[i].dtype;
        like->view.type = inputs[i].view.type;
    }
    if (!like->dtype && settled && count == MOST_INPUTS) {
        like->dtype = settled;
        like->view.type = view_of_dtype(settled, 0, NULL).type;
    }
    if (!like->dtype || (!settled && like->view.type >= RIFFLE_TIME64))
        return READ_NEEDS_CONVERSION;
    for (Py_ssize_t i = 0; i < count; i++)
        if (i == 2 ? is_number[i] || inputs[i].view.type != RIFFLE_BOOL
                   : is_number[i] && !read_number(objects[i], like, &inputs[i].view))
            return READ_NEEDS_CONVERSION;
    return READ_OK;
}

static bool fail_to_broadcast(const char *name, const riffle_view *a, const riffle_view *b)
{
    PyObject *first = PyArray_IntTupleFromIntp(a->rank, (const npy_intp *)a->shape),
             *second = PyArray_IntTupleFromIntp(b->rank, (const npy_intp *)b->shape);
    if (first && second)
        PyErr_Format(PyExc_ValueError, "%s: the shapes %S and %S do not broadcast together", name,
                     first, second);
    Py_XDECREF(first);
    Py_XDECREF(second);
    return false;
}

static bool broadcast(const char *name, const array *inputs, Py_ssize_t count, riffle_view *space)
{
    space->rank = 0;
    for (Py_ssize_t i = 0; i < count; i++)
        if (inputs[i].view.rank > space->rank) space->rank = inputs[i].view.rank;
    for (int k = 1; k <= space->rank; k++) {
        const riffle_view *longest = NULL;
        for (const array *input = inputs; input < inputs + count; input++) {
            const riffle_view *view = &input->view;
            if (view->rank < k || view->shape[view->rank - k] == 1) continue;
            if (longest && longest->shape[longest->rank - k] != view->shape[view->rank - k])
                return fail_to_broadcast(name, longest, view);
            longest = view;
        }
        space->shape[space->rank - k] = longest ? longest->shape[longest->rank - k] : 1;
    }
    return true;
}

static bool share_length(const array *inputs, Py_ssize_t count, const PyObject *given,
                         PyObject *result, riffle_view *out)
{
    const array *counted = NULL;
    bool all_follow = given == Py_None;
    for (const array *input = inputs; input < inputs + count; input++) {
        counted = input->view.length ? input : counted;
        all_follow &= input->view.length || view_bytes(&input->view) == input->view.item_bytes;
    }
    if (counted && all_follow) pass_length(&counted->view, result, out);
    return !counted || all_follow ||
           RAISE(PyExc_TypeError, "a traced value whose length depends on the data goes only with "
                                  "numbers, and with values of that same length");
}

/* As in NumPy, a new result lies like its inputs. This is one of them, or null for row-major. */
static PyArrayObject *model_for(PyObject *const *objects, Py_ssize_t count, const array *like)
{
    PyArrayObject *model = NULL;
    for (Py_ssize_t i = 0; !like->device && like->view.rank > 1 && i < count; i++) {
        PyArrayObject *input = (PyArrayObject *)objects[i];
        bool is_whole = PyArray_CheckExact(objects[i]) && PyArray_NDIM(input) == like->view.rank;
        for (int axis = 0; is_whole && axis < like->view.rank; axis++)
            is_whole = (size_t)PyArray_DIM(input, axis) == like->view.shape[axis] &&
                       (PyArray_STRIDE(input, axis) || PyArray_DIM(input, axis) == 1);
        if (is_whole && PyArray_IS_C_CONTIGUOUS(input)) return NULL;
        if (is_whole && !model) model = input;
    }
    return model;
}

/* `dtype` is null unless the types are settled. */
static reading run(const struct function *own, PyObject *given, PyArray_Descr *dtype,
                   PyObject *const *objects, Py_ssize_t count, PyObject **result)
{
    array inputs[MOST_INPUTS], like;
    reading outcome = read_inputs(objects, count, dtype, inputs, &like);
    if (outcome != READ_OK) return outcome;
    if (dtype)
        like.dtype = dtype;
    else if (own->gives == TRUTH)
        like.dtype = dtype_of(RIFFLE_BOOL);
    else if (own->gives == (like.view.type >= RIFFLE_F16 ? INTEGERS_ONLY : FLOATS_ONLY))
        return READ_NEEDS_CONVERSION;
    riffle_view out;
    riffle_stream *stream;
    if (!broadcast(own->name, inputs, count, &like.view)) return READ_FAILED;
    PyArrayObject *model = given == Py_None ? model_for(objects, count, &like) : NULL;
    PyObject *room = model ? new_array_like(model, like.dtype) : Py_NewRef(given);
    bool has_room = room && prepare_output(room, &like, -1, result, &out);
    Py_XDECREF(room);
    if (!has_room || !stream_for(like.device, &stream) ||
        !share_length(inputs, count, given, *result, &out))
        return READ_FAILED;
    PyThreadState *state = begin_operation(stream, view_bytes(&out));
    riffle_status status =
        own->unary ? own->unary(stream, inputs[0].view, out, NULL)
        : own->binary
            ? own->binary(stream, inputs[0].view, inputs[1].view, out, NULL)
            : riffle_where(stream, inputs[2].view, inputs[0].view, inputs[1].view, out, NULL);
    return end_operation(state, stream, status) ? READ_OK : READ_FAILED;
}

/* A second large allocation would cost more than the arithmetic. */
static bool can_take_result(PyObject *copy, const array *own, const array *other)
{
    if (!PyArray_CheckExact(copy) || !own->view.rank) return false;
    return !other ||
           (!other->device && other->view.rank == own->view.rank &&
            !memcmp(other->view.shape, own->view.shape, (size_t)own->view.rank * sizeof(size_t)));
}

/* Of the first two inputs, it takes NumPy's scalars as arrays, and casts to a common type. */
static reading widen_and_run(const struct function *own, PyObject *given, PyObject *const *objects,
                             Py_ssize_t count, PyObject **result)
{
    array inputs[2];
    const array *read[2] = {NULL, NULL};
    PyObject *ready[MOST_INPUTS] = {NULL}, *scalars[2] = {NULL}, *copies[2] = {NULL};
    memcpy(ready, objects, (size_t)count * sizeof(PyObject *));
    Py_ssize_t typed = count < 2 ? count : 2;
    reading outcome = READ_OK;
    for (Py_ssize_t i = 0; outcome == READ_OK && i < typed; i++) {
        if (PyArray_IsScalar(objects[i], Number))
            ready[i] = scalars[i] = PyArray_FromScalar(objects[i], NULL);
        reading found = ready[i] ? read_counted_array(ready[i], &inputs[i]) : READ_FAILED;
        if (found == READ_FAILED) outcome = found;
        if (found == READ_OK) read[i] = &inputs[i];
    }
    widening types;
    if (outcome == READ_OK)
        outcome = find_widening((size_t)(own - functions), own->name, ready, read, typed, &types);
    for (Py_ssize_t i = 0; outcome == READ_OK && i < typed; i++) {
        if (!read[i] || inputs[i].view.type == types.inputs) continue;
        outcome = run(&functions[CAST], Py_None, dtype_of(types.inputs), &ready[i], 1, &copies[i]);
        ready[i] = copies[i];
        if (outcome == READ_OK && given == Py_None && types.inputs == types.result &&
            count == typed && can_take_result(copies[i], read[i], read[!i]))
            given = copies[i];
    }
    if (outcome == READ_OK) outcome = run(own, given, dtype_of(types.result), ready, count, result);
    for (size_t i = 0; i < 2; i++) {
        Py_XDECREF(scalars[i]);
        Py_XDECREF(copies[i]);
    }
    return outcome;
}

static PyObject *elementwise(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    if (!has_arguments(count, FIRST_INPUT + 1, FIRST_INPUT + MOST_INPUTS)) return NULL;
    const struct function *own = &functions[PyLong_AsSize_t(arguments[NUMBER]) % FUNCTION_COUNT];
    Py_ssize_t inputs = own->unary ? 1 : own->binary ? 2 : 3;
    if (!has_arguments(count - FIRST_INPUT, inputs, inputs)) return NULL;
    PyArray_Descr *dtype =
        PyArray_DescrCheck(arguments[DTYPE]) ? (PyArray_Descr *)arguments[DTYPE] : NULL;
    PyObject *result = NULL;
    reading outcome = run(own, arguments[OUT], dtype, arguments + FIRST_INPUT, inputs, &result);
    if (outcome == READ_NEEDS_CONVERSION && !dtype)
        outcome = widen_and_run(own, arguments[OUT], arguments + FIRST_INPUT, inputs, &result);
    return number_if_possible(conclude(outcome, result, NULL), arguments[OUT]);
}

static PyObject *number_of(PyObject *module, PyObject *name)
{
    (void)module;
    for (size_t f = 0; f < FUNCTION_COUNT; f++)
        if (PyUnicode_CompareWithASCIIString(name, functions[f].name) == 0)
            return PyLong_FromSize_t(f);
    return PyErr_Format(PyExc_KeyError, "%S", name);
}

bool add_elementwise(PyObject *module)
{
    static PyMethodDef methods[] = {FAST_FUNCTION("elementwise", elementwise),
                                    {"elementwise_number", number_of, METH_O, NULL},
                                    {"set_widening_rules", set_widening_rules, METH_O, NULL},
                                    {0}};
    return PyModule_AddFunctions(module, methods) == 0;
}
