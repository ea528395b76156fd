#include "graph/capture.h"

#include <riffle/interop.h>

#include <stdlib.h>

static riffle_status open_stream(const char *name, riffle_device *device, void *const *borrowed,
                                 riffle_stream **stream)
{
    if (!device || !stream)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: %s is null", name,
                           device ? "stream" : "device");
    *stream = calloc(1, sizeof **stream);
    if (!*stream) return riffle_fail_memory(sizeof **stream);
    riffle_status status = riffle_queue_create(device, borrowed, &(*stream)->queue);
    if (status == RIFFLE_OK) return RIFFLE_OK;
    free(*stream);
    *stream = NULL;
    return riffle_fail(status, "%s: %s", name, riffle_last_error());
}

riffle_status riffle_stream_create(riffle_device *device, riffle_stream **stream)
{
    return open_stream("stream_create", device, NULL, stream);
}

riffle_status riffle_stream_wrap(riffle_device *device, void *queue, riffle_stream **stream)
{
    return open_stream("stream_wrap", device, &queue, stream);
}

void *riffle_stream_handle(const riffle_stream *stream)
{
    if (!stream || !stream->queue->handle) return NULL;
    atomic_store(&stream->queue->shared, true);
    riffle_backlog_flush(stream->queue);
    return stream->queue->handle;
}

riffle_status riffle_stream_synchronize(riffle_stream *stream)
{
    if (!stream) return RIFFLE_OK;
    TRY(riffle_refuse_capture("stream_synchronize", stream));
    /* Marks it busy, since others may have queued work through its handle. */
    riffle_queue_enter(stream->queue);
    riffle_queue_leave(stream->queue);
    return riffle_queue_finish(stream->queue);
}

void riffle_stream_destroy(riffle_stream *stream)
{
    if (!stream) return;
    if (stream->graph) riffle_capture_forget(stream);
    riffle_queue_retire(stream->queue);
    free(stream);
}
