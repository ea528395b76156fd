#include "graph/stream.h"

#include <stdlib.h>

riffle_status riffle_stream_create(riffle_device *device, riffle_stream **stream)
{
    if (!device || !stream)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "stream_create: %s is null",
                           device ? "stream" : "device");
    *stream = malloc(sizeof **stream);
    if (!*stream) return riffle_fail_memory(sizeof **stream);
    riffle_status status = riffle_queue_create(device, &(*stream)->queue);
    if (status != RIFFLE_OK) {
        free(*stream);
        *stream = NULL;
    }
    return status;
}

riffle_status riffle_stream_synchronize(riffle_stream *stream)
{
    return stream ? riffle_queue_finish(stream->queue) : RIFFLE_OK;
}

void riffle_stream_destroy(riffle_stream *stream)
{
    if (!stream) return;
    riffle_queue_retire(stream->queue);
    free(stream);
}
