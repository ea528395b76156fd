/* CUDA's device memory, and the pinned host memory through which it is mapped and transferred. */
#include "backend/gpu/cuda/api.h"

#define STAGING_HALF ((size_t)2 << 20)

static cuda_pointer pointer_to(riffle_address address)
{
    return (uintptr_t)riffle_device_pointer(address);
}

riffle_status riffle_cuda_allocate(riffle_gpu *gpu, riffle_memory *memory)
{
    cuda_pointer pointer;
    TRY(CALL(gpu, MemAlloc, &pointer, memory->bytes));
    memory->kind = RIFFLE_MEMORY_CUDA;
    memory->handle = (void *)(uintptr_t)pointer;
    return RIFFLE_OK;
}

void riffle_cuda_release(riffle_gpu *gpu, const riffle_memory *memory)
{
    (void)CALL(gpu, MemFree, (uintptr_t)memory->handle);
}

riffle_status riffle_cuda_adopt(riffle_gpu *gpu, riffle_memory *memory, bool *read_only)
{
    (void)read_only;
    cuda_pointer first = riffle_memory_position(memory), start;
    cuda_context context = NULL;
    size_t bytes;
    int ordinal;
    if (CALL(gpu, PointerGetAttribute, &ordinal, CUDA_POINTER_DEVICE, first) != RIFFLE_OK)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "the pointer is not to CUDA memory");
    /* Memory from a pool, or mapped by hand, has a device but no context. */
    (void)CALL(gpu, PointerGetAttribute, &context, CUDA_POINTER_CONTEXT, first);
    if (ordinal != own(gpu)->ordinal || (context && context != gpu->context))
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "the pointer is from another context or device than %s",
                           gpu->device.info.name);
    TRY(CALL(gpu, PointerGetAttribute, &start, CUDA_POINTER_RANGE_START, first));
    TRY(CALL(gpu, PointerGetAttribute, &bytes, CUDA_POINTER_RANGE_BYTES, first));
    if (first + memory->bytes <= start + bytes) return RIFFLE_OK;
    return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                       "the allocation is too small: it has %llu bytes from there on, not %zu",
                       start + bytes - first, memory->bytes);
}

void riffle_cuda_disown(riffle_gpu *gpu, const riffle_memory *memory) { (void)gpu, (void)memory; }

riffle_status riffle_cuda_map(riffle_gpu *gpu, void *queue, riffle_mapping *mapping)
{
    void *staging = mapping->staging;
    if (!staging) TRY(CALL(gpu, MemHostAlloc, &staging, mapping->bytes, 0));
    mapping->pointer = mapping->staging = staging;
    return CALL(gpu, MemcpyDtoHAsync, staging, pointer_to(mapping->address), mapping->bytes, queue);
}

riffle_status riffle_cuda_unmap(riffle_gpu *gpu, void *queue, riffle_mapping *mapping)
{
    if (mapping->read_only) return RIFFLE_OK;
    return CALL(gpu, MemcpyHtoDAsync, pointer_to(mapping->address), mapping->staging,
                mapping->bytes, queue);
}

void riffle_cuda_free_staging(riffle_gpu *gpu, void *staging)
{
    (void)CALL(gpu, MemFreeHost, staging);
}

static riffle_status prepare_staging(riffle_gpu *gpu)
{
    riffle_cuda_device *device = own(gpu);
    for (int half = 0; half < 2; half++) {
        void *stream = device->staging_streams[half];
        if (!stream) TRY(gpu->driver->create_queue(gpu, &stream));
        device->staging_streams[half] = stream;
    }
    void *staging = device->staging;
    if (!staging) TRY(CALL(gpu, MemHostAlloc, &staging, 2 * STAGING_HALF, 0));
    device->staging = staging;
    return RIFFLE_OK;
}

/* Step n finishes piece n - 2 and starts piece n in the same half, while piece n - 1 is on the bus.
 */
static riffle_status pipeline(riffle_gpu *gpu, char *host, cuda_pointer remote, size_t bytes,
                              bool uploading)
{
    TRY(prepare_staging(gpu));
    size_t pieces = divide_up(bytes, STAGING_HALF);
    for (size_t step = 0; step < pieces + 2; step++) {
        char *half = own(gpu)->staging + step % 2 * STAGING_HALF;
        cuda_stream stream = own(gpu)->staging_streams[step % 2];
        size_t start = step * STAGING_HALF, earlier = start - 2 * STAGING_HALF;
        if (step >= 2) TRY(CALL(gpu, StreamSynchronize, stream));
        if (step >= 2 && !uploading)
            memcpy(host + earlier, half, min_size(STAGING_HALF, bytes - earlier));
        if (step >= pieces) continue;
        size_t length = min_size(STAGING_HALF, bytes - start);
        if (uploading) memcpy(half, host + start, length);
        TRY(uploading ? CALL(gpu, MemcpyHtoDAsync, remote + start, half, length, stream)
                      : CALL(gpu, MemcpyDtoHAsync, half, remote + start, length, stream));
    }
    return RIFFLE_OK;
}

static riffle_status transfer(riffle_gpu *gpu, void *host, riffle_address remote, size_t bytes,
                              bool uploading)
{
    pthread_mutex_lock(&own(gpu)->staging_mutex);
    riffle_status status = pipeline(gpu, host, pointer_to(remote), bytes, uploading);
    pthread_mutex_unlock(&own(gpu)->staging_mutex);
    return status;
}

riffle_status riffle_cuda_write(riffle_gpu *gpu, riffle_address to, const void *from, size_t bytes)
{
    return transfer(gpu, (void *)from, to, bytes, true);
}

riffle_status riffle_cuda_read(riffle_gpu *gpu, void *to, riffle_address from, size_t bytes)
{
    return transfer(gpu, to, from, bytes, false);
}
