/* What a thread is within: a `with` block of a Stream, or the trace of a fused function. */
#ifndef RIFFLE_PYTHON_STREAMS_H
#define RIFFLE_PYTHON_STREAMS_H

#include "binding.h"

/* The Python layer keeps the stream, the graph and the list alive. */
typedef struct thread_setting {
    riffle_stream *stream; /* or null, and then nothing else counts */
    riffle_device *device;
    riffle_graph *graph;   /* that is capturing the stream, or null */
    PyObject *kept;        /* a list of the arrays that queued or recorded work uses */
    PyObject *before_call; /* null, or a reference to what must precede the next recorded call */
    size_t kept_bytes, queued;
    bool has_host_arrays, writes_real_array; /* in the call that is being made */
} thread_setting;

extern _Thread_local thread_setting setting;

/* How many exist, those of traces too. With none, calls skip all of this. */
extern size_t users_streams;

static inline riffle_graph *graph_tracing(const riffle_device *device)
{
    return users_streams && setting.stream && setting.device == device ? setting.graph : NULL;
}

bool default_stream_for(riffle_device *device, riffle_stream **stream);

/* For every array that a call takes. */
bool note_argument(PyObject *object, const array *read);
bool wait_for_tensor(const tensor_object *tensor);

#endif
