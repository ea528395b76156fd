/* Running an operation: the stream that it goes on, and the interpreter's lock. Outside the user's
 * own streams every call waits for its work, and for the work that is queued on its Tensors. */
#include "streams.h"

enum { QUICK_BYTES = 16384 };

_Thread_local thread_setting setting;
size_t users_streams;

static void destroy_stream(PyObject *capsule)
{
    riffle_stream_destroy(PyCapsule_GetPointer(capsule, NULL));
}

/* One stream per thread and device, lest a thread be told of another's fault. */
bool default_stream_for(riffle_device *device, riffle_stream **stream)
{
    *stream = NULL;
    if (!device || device == riffle_device_at(0)) return true;
    PyObject *streams = PyThreadState_GetDict(),
             *key = PyUnicode_FromFormat("riffle stream %p", (void *)device);
    PyObject *capsule = key ? Py_XNewRef(PyDict_GetItem(streams, key)) : NULL;
    if (key && !capsule && succeeded(riffle_stream_create(device, stream))) {
        capsule = PyCapsule_New(*stream, NULL, destroy_stream);
        if (!capsule) riffle_stream_destroy(*stream);
        if (capsule && PyDict_SetItem(streams, key, capsule) < 0) Py_CLEAR(capsule);
    }
    *stream = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
    Py_XDECREF(capsule);
    Py_XDECREF(key);
    return *stream != NULL;
}

static bool call_hook(PyObject **hook)
{
    PyObject *function = *hook;
    *hook = NULL;
    PyObject *result = PyObject_CallNoArgs(function);
    Py_DECREF(function);
    Py_XDECREF(result);
    return result != NULL;
}

bool stream_for(riffle_device *device, riffle_stream **stream)
{
    if (!device || !users_streams || !setting.stream) return default_stream_for(device, stream);
    if (device != setting.device)
        return setting.graph ? RAISE(PyExc_ValueError,
                                     "the fused function runs on %s, but this call is on %s",
                                     riffle_device_describe(setting.device)->name,
                                     riffle_device_describe(device)->name)
                             : default_stream_for(device, stream);
    *stream = setting.stream;
    return !setting.before_call || call_hook(&setting.before_call);
}

bool wait_for_tensor(const tensor_object *tensor)
{
    if (!users_streams || tensor->is_traced) return true;
    PyThreadState *state = PyEval_SaveThread();
    riffle_status status = riffle_tensor_synchronize(tensor->tensor);
    PyEval_RestoreThread(state);
    return succeeded(status);
}

bool note_argument(PyObject *object, const array *read)
{
    if (!users_streams) return true;
    bool is_queued = setting.stream && !setting.graph && read->device == setting.device;
    setting.has_host_arrays |= !read->device;
    if ((is_queued || setting.graph) && PyList_Append(setting.kept, object) < 0) return false;
    if (is_queued) setting.kept_bytes += view_bytes(&read->view);
    return is_queued || !read->device || wait_for_tensor((const tensor_object *)object);
}

PyThreadState *begin_operation(const riffle_stream *stream, size_t bytes)
{
    if (stream && stream == setting.stream && setting.graph) return NULL;
    return stream || bytes > QUICK_BYTES ? PyEval_SaveThread() : NULL;
}

/* A NumPy array can be read or freed at any time, so work on one is waited for. So is work whose
 * Tensors have piled up: freeing one waits for its streams, so they are kept until then. */
static bool must_wait(const riffle_stream *stream)
{
    enum { MOST_KEPT_BYTES = 1 << 28, MOST_QUEUED = 4096 };
    return stream != setting.stream ||
           (!setting.graph && (setting.has_host_arrays || setting.kept_bytes > MOST_KEPT_BYTES ||
                               ++setting.queued > MOST_QUEUED));
}

bool end_operation(PyThreadState *state, riffle_stream *stream, riffle_status status)
{
    /* The write would come only with the replay, after Python might have looked. */
    if (users_streams && stream && stream == setting.stream && setting.graph &&
        setting.writes_real_array && status == RIFFLE_OK) {
        return RAISE(
            PyExc_ValueError,
            "within a fused function, out must be a traced value; pass the array as an argument");
    }
    bool waits = stream && status == RIFFLE_OK && must_wait(stream);
    if (waits) status = riffle_stream_synchronize(stream);
    if (state) PyEval_RestoreThread(state);
    bool ok = succeeded(status);
    if (!users_streams) return ok;
    setting.has_host_arrays = setting.writes_real_array = false;
    if (!ok || !waits || stream != setting.stream) return ok;
    setting.kept_bytes = setting.queued = 0;
    return PyList_SetSlice(setting.kept, 0, PY_SSIZE_T_MAX, NULL) == 0;
}
