/* Running an operation: the stream that it goes on, and the interpreter's lock. */
#include "binding.h"

enum { QUICK_BYTES = 16384 };

static void destroy_stream(PyObject *capsule)
{
    riffle_stream_destroy(PyCapsule_GetPointer(capsule, NULL));
}

/* One stream per thread and device, lest a thread be told of another's fault. */
bool stream_for(riffle_device *device, riffle_stream **stream)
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

PyThreadState *begin_operation(const riffle_stream *stream, size_t bytes)
{
    return stream || bytes > QUICK_BYTES ? PyEval_SaveThread() : NULL;
}

bool end_operation(PyThreadState *state, riffle_stream *stream, riffle_status status)
{
    if (status == RIFFLE_OK) status = riffle_stream_synchronize(stream);
    if (state) PyEval_RestoreThread(state);
    return succeeded(status);
}
