/* Mapping a tensor into host memory. Riffle keeps the state, since drivers differ in what they
 * forgive. */
#include "graph/stream.h"
#include "tensor/tensor.h"

static riffle_status check_state(const char *name, const riffle_stream *stream,
                                 const riffle_tensor *tensor, bool mapped)
{
    REQUIRE_POINTER(name, tensor);
    TRY(riffle_refuse_capture(name, stream));
    const riffle_storage *storage = tensor->view.storage;
    if (stream && stream->queue->device != storage->device)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: the tensor is on %s but the stream is on %s",
                           name, storage->device->info.name, stream->queue->device->info.name);
    const char *obstacle = storage->mapped != mapped
                               ? (mapped ? "is not mapped" : "is mapped already")
                           : mapped ? NULL
                                    : riffle_storage_obstacle(storage);
    return obstacle ? riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: the tensor %s", name, obstacle)
                    : RIFFLE_OK;
}

riffle_status riffle_tensor_map(riffle_stream *stream, riffle_tensor *tensor, void **data)
{
    REQUIRE_POINTER("tensor_map", data);
    TRY(check_state("tensor_map", stream, tensor, false));
    riffle_storage *storage = tensor->view.storage;
    TRY(riffle_storage_map(storage, stream ? stream->queue : NULL));
    *data = storage->bytes ? (char *)storage->mapping.pointer + tensor->view.offset : NULL;
    return RIFFLE_OK;
}

riffle_status riffle_tensor_unmap(riffle_stream *stream, riffle_tensor *tensor)
{
    TRY(check_state("tensor_unmap", stream, tensor, true));
    return riffle_storage_unmap(tensor->view.storage, stream ? stream->queue : NULL);
}
