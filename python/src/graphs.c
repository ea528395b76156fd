/* Streams, events and graphs, as capsules for the Python layer. */
#include "streams.h"

static const char stream_name[] = "riffle stream", event_name[] = "riffle event",
                  graph_name[] = "riffle graph";

static void destroy_stream(PyObject *capsule)
{
    riffle_stream_destroy(PyCapsule_GetPointer(capsule, stream_name));
    users_streams--;
}

static void destroy_event(PyObject *capsule)
{
    riffle_event_destroy(PyCapsule_GetPointer(capsule, event_name));
}
static void destroy_graph(PyObject *capsule)
{
    riffle_graph_destroy(PyCapsule_GetPointer(capsule, graph_name));
}

/* None is null. */
static int to_pointer(PyObject *object, const char *name, void **result)
{
    *result = object == Py_None ? NULL : PyCapsule_GetPointer(object, name);
    return object == Py_None || *result;
}

static int to_stream(PyObject *object, void *result)
{
    return to_pointer(object, stream_name, result);
}
static int to_event(PyObject *object, void *result)
{
    return to_pointer(object, event_name, result);
}
static int to_graph(PyObject *object, void *result)
{
    return to_pointer(object, graph_name, result);
}

static PyObject *none_unless_failed(PyThreadState *state, riffle_status status)
{
    if (state) PyEval_RestoreThread(state);
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

/* Gives it with the device's own name. */
static PyObject *new_stream(PyObject *module, PyObject *name)
{
    (void)module;
    riffle_device *device;
    riffle_stream *stream;
    if (!to_device(name, &device) || !succeeded(riffle_stream_create(device, &stream))) return NULL;
    PyObject *capsule = PyCapsule_New(stream, stream_name, destroy_stream);
    if (!capsule) return riffle_stream_destroy(stream), NULL;
    users_streams++;
    return Py_BuildValue("Ns", capsule, riffle_device_describe(device)->name);
}

static PyObject *synchronize(PyObject *module, PyObject *capsule)
{
    (void)module;
    riffle_stream *stream;
    if (!to_stream(capsule, &stream)) return NULL;
    PyThreadState *state = PyEval_SaveThread();
    return none_unless_failed(state, riffle_stream_synchronize(stream));
}

/* () to leave, or (stream, device, kept, graph or None, before_call or None) */
static PyObject *enter(PyObject *module, PyObject *arguments)
{
    (void)module;
    thread_setting next = {.before_call = Py_None};
    if (!PyArg_ParseTuple(arguments, "|O&O&O!O&O", to_stream, &next.stream, to_device, &next.device,
                          &PyList_Type, &next.kept, to_graph, &next.graph, &next.before_call))
        return NULL;
    next.before_call = next.before_call == Py_None ? NULL : Py_NewRef(next.before_call);
    PyObject *old = setting.before_call;
    setting = next;
    Py_XDECREF(old);
    Py_RETURN_NONE;
}

static PyObject *new_event(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    riffle_event *event;
    if (!succeeded(riffle_event_create(&event))) return NULL;
    PyObject *capsule = PyCapsule_New(event, event_name, destroy_event);
    if (!capsule) riffle_event_destroy(event);
    return capsule;
}

/* (0 to notify, 1 to wait or 2 to reset, stream or None, event) */
static PyObject *use_event(PyObject *module, PyObject *arguments)
{
    (void)module;
    unsigned char action;
    riffle_stream *stream;
    riffle_event *event;
    if (!PyArg_ParseTuple(arguments, "bO&O&", &action, to_stream, &stream, to_event, &event))
        return NULL;
    PyThreadState *state = PyEval_SaveThread();
    return none_unless_failed(state, (action == 0   ? riffle_event_notify
                                      : action == 1 ? riffle_event_wait
                                                    : riffle_event_reset)(stream, event));
}

static PyObject *cut_scope(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    riffle_scope_begin(setting.stream);
    Py_RETURN_NONE;
}

static PyObject *new_graph(PyObject *module, PyObject *name)
{
    (void)module;
    riffle_device *device;
    riffle_graph *graph;
    if (!to_device(name, &device) || !succeeded(riffle_graph_create(device, &graph))) return NULL;
    PyObject *capsule = PyCapsule_New(graph, graph_name, destroy_graph);
    if (!capsule) riffle_graph_destroy(graph);
    return capsule;
}

static PyObject *capture(PyObject *module, PyObject *arguments)
{
    (void)module;
    riffle_graph *graph;
    riffle_stream *stream;
    if (!PyArg_ParseTuple(arguments, "O&O&", to_graph, &graph, to_stream, &stream)) return NULL;
    return none_unless_failed(NULL, riffle_graph_capture(graph, stream));
}

/* Whether a tuple holds only NumPy arrays that a graph takes as they are. */
static PyObject *are_dense_arrays(PyObject *module, PyObject *tuple)
{
    (void)module;
    for (Py_ssize_t i = 0, count = PyTuple_Size(tuple); i < count; i++) {
        PyArrayObject *item = (PyArrayObject *)PyTuple_GetItem(tuple, i);
        if (!PyArray_CheckExact((PyObject *)item) || !PyArray_IS_C_CONTIGUOUS(item) ||
            !PyArray_ISNOTSWAPPED(item))
            Py_RETURN_FALSE;
    }
    Py_RETURN_TRUE;
}

/* The traced value that stands for an array. */
static PyObject *stand_in(PyObject *module, PyObject *object)
{
    (void)module;
    array like;
    reading outcome = read_array(object, &like);
    return outcome == READ_OK ? new_variable(setting.graph, like.view, like.dtype)
                              : conclude(outcome, NULL, NULL);
}

static PyObject *wait_for(PyObject *module, PyObject *object)
{
    (void)module;
    tensor_object *tensor;
    return to_tensor(object, &tensor) && wait_for_tensor(tensor) ? Py_NewRef(Py_None) : NULL;
}

/* To no memory. */
static bool unbind_all(riffle_graph *graph, PyObject *variables)
{
    tensor_object *variable;
    for (Py_ssize_t i = 0; i < PyList_Size(variables); i++)
        if (!to_tensor(PyList_GetItem(variables, i), &variable) ||
            !succeeded(riffle_graph_bind(graph, variable->tensor, (riffle_view){0})))
            return false;
    return true;
}

/* (graph, variables, earlier graphs, interleaved): an earlier graph that has taken its place,
 * and left the list; or else None, once it is built. */
static PyObject *build(PyObject *module, PyObject *arguments)
{
    (void)module;
    riffle_graph *graph, *earlier;
    PyObject *variables, *cache;
    int interleaved;
    if (!PyArg_ParseTuple(arguments, "O&O!O!p", to_graph, &graph, &PyList_Type, &variables,
                          &PyList_Type, &cache, &interleaved) ||
        !unbind_all(graph, variables))
        return NULL;
    for (Py_ssize_t i = PyList_Size(cache); i-- > 0;) {
        bool same;
        if (!to_graph(PyList_GetItem(cache, i), &earlier) ||
            !succeeded(riffle_graph_update(earlier, graph, &same)))
            return NULL;
        if (!same) continue;
        /* Here, before another thread can find it too. */
        PyObject *taken = Py_NewRef(PyList_GetItem(cache, i));
        if (PySequence_DelItem(cache, i) < 0) Py_CLEAR(taken);
        return taken;
    }
    return none_unless_failed(
        NULL, riffle_graph_build(graph, &(riffle_graph_options){.lowest_first = !interleaved}));
}

static PyObject *graph_writes(PyObject *module, PyObject *arguments)
{
    (void)module;
    riffle_graph *graph;
    tensor_object *variable;
    return PyArg_ParseTuple(arguments, "O&O&", to_graph, &graph, to_tensor, &variable)
               ? PyBool_FromLong(riffle_graph_writes(graph, variable->tensor))
               : NULL;
}

static PyObject *take_text(char *text)
{
    PyObject *result = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    free(text);
    return result;
}

typedef struct replay {
    riffle_graph *graph;
    riffle_device *device;
    PyObject *variables;
    bool holds_tensors;
} replay;

/* Leaves to the Python layer whatever is not plainly like the variable. */
static reading bind_array(replay *own, Py_ssize_t number, PyObject *object)
{
    tensor_object *variable;
    array given;
    if (!to_tensor(PyList_GetItem(own->variables, number), &variable)) return READ_FAILED;
    reading outcome = read_array(object, &given);
    if (outcome != READ_OK) return outcome;
    if (given.device && !wait_for_tensor((tensor_object *)object)) return READ_FAILED;
    if (!same_dtype(given.dtype, variable->dtype) ||
        riffle_graph_bind(own->graph, variable->tensor, given.view) != RIFFLE_OK)
        return READ_NEEDS_CONVERSION;
    own->holds_tensors |= given.device != NULL;
    return given.device || !riffle_graph_writes(own->graph, variable->tensor) ||
                   PyArray_FailUnlessWriteable((PyArrayObject *)object, "an argument") == 0
               ? READ_OK
               : READ_FAILED;
}

static reading bind_arrays(replay *own, PyObject *inputs, PyObject *outputs)
{
    Py_ssize_t count = PyTuple_Size(inputs);
    reading outcome = READ_OK;
    for (Py_ssize_t i = 0; i < count && outcome == READ_OK; i++)
        outcome = bind_array(own, i, PyTuple_GetItem(inputs, i));
    riffle_device *device = own->holds_tensors || count == 0 ? own->device : NULL;
    for (Py_ssize_t i = 0; i < PyList_Size(outputs) && outcome == READ_OK; i++) {
        tensor_object *like;
        PyObject *output = to_tensor(PyList_GetItem(own->variables, count + i), &like)
                               ? new_array(device, like->dtype, like->view.rank, like->view.shape)
                               : NULL;
        outcome = output && PyList_SetItem(outputs, i, output) == 0
                      ? bind_array(own, count + i, output)
                      : READ_FAILED;
    }
    return outcome;
}

/* (graph, device, variables, inputs, timed): a list of new arrays for the other variables, or if
 * timed, the trace. They are NumPy's if the inputs are. */
static PyObject *run(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    replay own = {0};
    riffle_stream *stream;
    if (!has_arguments(count, 5, 5) || !to_graph(arguments[0], &own.graph) ||
        !to_device(arguments[1], &own.device) || !default_stream_for(own.device, &stream))
        return NULL;
    if (graph_tracing(setting.device))
        return PyErr_Format(PyExc_RuntimeError,
                            "a built graph cannot run within a fused function; call its function");
    own.variables = arguments[2];
    PyObject *outputs = PyList_New(PyList_Size(own.variables) - PyTuple_Size(arguments[3]));
    reading outcome = outputs ? bind_arrays(&own, arguments[3], outputs) : READ_FAILED;
    char *trace = NULL;
    if (outcome == READ_OK) {
        PyThreadState *state = PyEval_SaveThread();
        riffle_status status = arguments[4] == Py_True
                                   ? riffle_graph_trace(stream, own.graph, &trace)
                                   : riffle_graph_run(stream, own.graph);
        if (!end_operation(state, stream, status)) outcome = READ_FAILED;
    }
    /* The graph must not keep the caller's Tensors. */
    if (own.holds_tensors) {
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        unbind_all(own.graph, own.variables);
        PyErr_Restore(type, value, traceback);
    }
    if (!trace) return conclude(outcome, outputs, NULL);
    Py_XDECREF(outputs);
    return take_text(trace);
}

/* (graph, 0 for its numbers, 1 for an explanation or 2 for Graphviz) */
static PyObject *describe(PyObject *module, PyObject *arguments)
{
    (void)module;
    riffle_graph *graph;
    int form;
    char *text;
    if (!PyArg_ParseTuple(arguments, "O&i", to_graph, &graph, &form)) return NULL;
    if (form)
        return succeeded((form == 1 ? riffle_graph_explain : riffle_graph_to_dot)(graph, &text))
                   ? take_text(text)
                   : NULL;
    riffle_graph_info info = riffle_graph_describe(graph);
    return Py_BuildValue("nnnn", (Py_ssize_t)info.nodes, (Py_ssize_t)info.scopes,
                         (Py_ssize_t)info.launches, (Py_ssize_t)info.scratch_bytes);
}

bool add_graphs(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"new_stream", new_stream, METH_O, NULL},
        {"synchronize", synchronize, METH_O, NULL},
        {"enter", enter, METH_VARARGS, NULL},
        {"new_event", new_event, METH_NOARGS, NULL},
        {"use_event", use_event, METH_VARARGS, NULL},
        {"cut_scope", cut_scope, METH_NOARGS, NULL},
        {"new_graph", new_graph, METH_O, NULL},
        {"capture", capture, METH_VARARGS, NULL},
        {"wait_for", wait_for, METH_O, NULL},
        {"are_dense_arrays", are_dense_arrays, METH_O, NULL},
        {"stand_in", stand_in, METH_O, NULL},
        {"build_graph", build, METH_VARARGS, NULL},
        {"graph_writes", graph_writes, METH_VARARGS, NULL},
        FAST_FUNCTION("run_graph", run),
        {"describe_graph", describe, METH_VARARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
