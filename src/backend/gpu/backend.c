/* The back-end interface on top of a driver. */
#include "backend/gpu/generate.h"
#include "backend/gpu/matmul.h"
#include "backend/sorted.h"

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

static riffle_status allocate(riffle_device *device, riffle_memory *memory)
{
    riffle_gpu *gpu = (riffle_gpu *)device;
    TRY(riffle_gpu_enter(gpu));
    riffle_status status = gpu->driver->allocate(gpu, memory);
    if (status != RIFFLE_ERROR_MEMORY) return status;
    return riffle_fail(status, "out of memory: %zu more bytes are needed (%s)", memory->bytes,
                       riffle_last_error());
}

static void release(riffle_device *device, const riffle_memory *memory)
{
    riffle_gpu *gpu = (riffle_gpu *)device;
    if (!is_forked(gpu)) gpu->driver->release(gpu, memory);
}

static riffle_status adopt(riffle_device *device, riffle_memory *memory, bool *read_only)
{
    riffle_gpu *gpu = (riffle_gpu *)device;
    TRY(riffle_gpu_enter(gpu));
    TRY(gpu->driver->adopt(gpu, memory, read_only));
    /* Launches judge alignment by the offset alone. */
    size_t excess = memory->kind == RIFFLE_MEMORY_BUFFER ? 0 : (uintptr_t)memory->handle % 16;
    memory->handle = (void *)((uintptr_t)memory->handle - excess);
    memory->offset += excess;
    return RIFFLE_OK;
}

static void disown(riffle_device *device, const riffle_memory *memory)
{
    riffle_gpu *gpu = (riffle_gpu *)device;
    if (!is_forked(gpu)) gpu->driver->disown(gpu, memory);
}

static riffle_status change_mapping(riffle_device *device, riffle_queue *queue,
                                    riffle_mapping *mapping, bool mapped)
{
    riffle_gpu *gpu = (riffle_gpu *)device;
    TRY(riffle_gpu_enter(gpu));
    TRY((mapped ? gpu->driver->map
                : gpu->driver->unmap)(gpu, queue ? queue->handle : gpu->transfers, mapping));
    return queue ? RIFFLE_OK : gpu->driver->finish(gpu, gpu->transfers);
}

static riffle_status map(riffle_device *device, riffle_queue *queue, riffle_mapping *mapping)
{
    return change_mapping(device, queue, mapping, true);
}

static riffle_status unmap(riffle_device *device, riffle_queue *queue, riffle_mapping *mapping)
{
    return change_mapping(device, queue, mapping, false);
}

static void free_staging(riffle_device *device, riffle_mapping *mapping)
{
    riffle_gpu *gpu = (riffle_gpu *)device;
    if (!is_forked(gpu)) gpu->driver->free_staging(gpu, mapping->staging);
}

static riffle_status get_context(riffle_device *device, void **context)
{
    riffle_gpu *gpu = (riffle_gpu *)device;
    TRY(riffle_gpu_enter(gpu));
    *context = gpu->context;
    return RIFFLE_OK;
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
    return base->borrowed ? gpu->driver->adopt_queue(gpu, base->handle)
                          : gpu->driver->create_queue(gpu, &base->handle);
}

static void close_queue(riffle_queue *base)
{
    riffle_gpu_queue *queue = (riffle_gpu_queue *)base;
    riffle_gpu *gpu = riffle_gpu_of(queue);
    riffle_faults_free(queue);
    if (!is_forked(gpu)) gpu->driver->destroy_queue(gpu, base->handle, base->borrowed);
}

static riffle_status drain(riffle_queue *base)
{
    riffle_gpu_queue *queue = (riffle_gpu_queue *)base;
    riffle_gpu *gpu = riffle_gpu_of(queue);
    TRY(riffle_gpu_enter(gpu));
    TRY(gpu->driver->finish(gpu, base->handle));
    return riffle_faults_collect(queue);
}

extern const riffle_kernel riffle_gpu_user, riffle_gpu_fused;

const riffle_backend riffle_gpu_backend = {
    .kernels = {[RIFFLE_OP_COPY] = &riffle_gpu_copy,
                [RIFFLE_OP_MATMUL] = &riffle_gpu_matmul,
                [RIFFLE_OP_MERGE] = &riffle_gpu_merge,
                [RIFFLE_OP_SORT] = &riffle_gpu_sort,
                [RIFFLE_OP_TOP_K] = &riffle_gpu_sort,
                [RIFFLE_OP_SEARCH] = &riffle_gpu_search,
                [RIFFLE_OP_SETS] = &riffle_gpu_sets,
                [RIFFLE_OP_JOIN] = &riffle_gpu_join,
                [RIFFLE_OP_RUNS] = &riffle_gpu_runs,
                [RIFFLE_OP_COMPARE_SORT] = &riffle_gpu_compare_sort,
                [RIFFLE_OP_CALIBRATE] = &riffle_gpu_quantize,
                [RIFFLE_OP_QUANTIZE] = &riffle_gpu_quantize,
                [RIFFLE_OP_DEQUANTIZE] = &riffle_gpu_quantize,
                [RIFFLE_OP_ELEMENTWISE] = &riffle_gpu_elementwise,
                [RIFFLE_OP_REDUCE] = &riffle_gpu_reduce,
                [RIFFLE_OP_SCAN] = &riffle_gpu_scan,
                [RIFFLE_OP_SELECT] = &riffle_gpu_select,
                [RIFFLE_OP_TAKE] = &riffle_gpu_take,
                [RIFFLE_OP_HISTOGRAM] = &riffle_gpu_histogram,
                [RIFFLE_OP_USER] = &riffle_gpu_user,
                [RIFFLE_OP_FUSED] = &riffle_gpu_fused},
    .queue_bytes = sizeof(riffle_gpu_queue),
    .needs_alignment = true,
    .arguments_of = riffle_needed_arguments,
    .allocate = allocate,
    .release = release,
    .adopt = adopt,
    .disown = disown,
    .map = map,
    .unmap = unmap,
    .free_staging = free_staging,
    .context = get_context,
    .write = write_bytes,
    .read = read_bytes,
    .open_queue = open_queue,
    .close_queue = close_queue,
    .drain = drain,
};
