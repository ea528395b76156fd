/* The back-end interface on top of a driver. */
#include "backend/gpu/gpu.h"

#include <unistd.h>

void riffle_gpu_init(riffle_gpu *gpu, const riffle_driver *driver, const char *family)
{
    riffle_device *device = &gpu->device;
    device->backend = &riffle_gpu_backend;
    riffle_target_init(&device->target, device->info.model, device->info.architecture, family);
    gpu->driver = driver;
    gpu->process = getpid();
    pthread_mutex_init(&gpu->mutex, NULL);
}

static bool is_forked(const riffle_gpu *gpu) { return gpu->process != getpid(); }

riffle_status riffle_gpu_enter(riffle_gpu *gpu)
{
    if (is_forked(gpu))
        return riffle_fail(
            RIFFLE_ERROR_UNAVAILABLE,
            "%s is unavailable: its driver was loaded before this process was forked",
            gpu->device.info.name);
    pthread_mutex_lock(&gpu->mutex);
    riffle_status status = gpu->active ? RIFFLE_OK : gpu->driver->activate(gpu);
    gpu->active = status == RIFFLE_OK;
    pthread_mutex_unlock(&gpu->mutex);
    return status;
}

static riffle_status allocate(riffle_device *device, size_t bytes, void **memory)
{
    riffle_gpu *gpu = (riffle_gpu *)device;
    TRY(riffle_gpu_enter(gpu));
    riffle_status status = gpu->driver->allocate(gpu, bytes, memory);
    if (status != RIFFLE_ERROR_MEMORY) return status;
    return riffle_fail(status, "out of memory: %zu more bytes are needed (%s)", bytes,
                       riffle_last_error());
}

static void release(riffle_device *device, void *memory)
{
    riffle_gpu *gpu = (riffle_gpu *)device;
    if (!is_forked(gpu)) gpu->driver->release(gpu, memory);
}

static riffle_status write_bytes(riffle_device *device, riffle_address to, const void *from,
                                 size_t bytes)
{
    riffle_gpu *gpu = (riffle_gpu *)device;
    TRY(riffle_gpu_enter(gpu));
    return gpu->driver->write(gpu, to, from, bytes);
}

static riffle_status read_bytes(riffle_device *device, void *to, riffle_address from, size_t bytes)
{
    riffle_gpu *gpu = (riffle_gpu *)device;
    TRY(riffle_gpu_enter(gpu));
    return gpu->driver->read(gpu, to, from, bytes);
}

static riffle_status open_queue(riffle_queue *base)
{
    riffle_gpu_queue *queue = (riffle_gpu_queue *)base;
    riffle_gpu *gpu = riffle_gpu_of(queue);
    TRY(riffle_gpu_enter(gpu));
    return gpu->driver->create_queue(gpu, &queue->handle);
}

static void close_queue(riffle_queue *base)
{
    riffle_gpu_queue *queue = (riffle_gpu_queue *)base;
    riffle_gpu *gpu = riffle_gpu_of(queue);
    riffle_faults_free(queue);
    if (!is_forked(gpu)) gpu->driver->destroy_queue(gpu, queue->handle);
}

static riffle_status drain(riffle_queue *base)
{
    riffle_gpu_queue *queue = (riffle_gpu_queue *)base;
    riffle_gpu *gpu = riffle_gpu_of(queue);
    TRY(riffle_gpu_enter(gpu));
    TRY(gpu->driver->finish(gpu, queue->handle));
    return riffle_faults_collect(queue);
}

const riffle_backend riffle_gpu_backend = {
    .kernels = {[RIFFLE_OP_COPY] = &riffle_gpu_copy, [RIFFLE_OP_MERGE] = &riffle_gpu_merge},
    .queue_bytes = sizeof(riffle_gpu_queue),
    .needs_alignment = true,
    .allocate = allocate,
    .release = release,
    .write = write_bytes,
    .read = read_bytes,
    .open_queue = open_queue,
    .close_queue = close_queue,
    .drain = drain,
};
