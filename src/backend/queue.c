#include "backend/queue.h"

#include <stdlib.h>

riffle_status riffle_queue_create(riffle_device *device, riffle_queue **queue)
{
    riffle_queue *created = calloc(1, device->backend->queue_bytes);
    if (!created) return riffle_fail_memory(device->backend->queue_bytes);
    created->device = device;
    riffle_status status = device->backend->open_queue(created);
    if (status != RIFFLE_OK) {
        free(created);
        return status;
    }
    atomic_init(&created->references, 1);
    pthread_mutex_init(&created->mutex, NULL);
    *queue = created;
    return RIFFLE_OK;
}

void riffle_queue_retain(riffle_queue *queue) { atomic_fetch_add(&queue->references, 1); }

void riffle_queue_drain(riffle_queue *queue)
{
    if (queue->busy) riffle_error_keep(&queue->fault, queue->device->backend->drain(queue));
    queue->busy = false;
}

static void drop_scratch(riffle_queue *queue)
{
    if (!queue->scratch) return;
    riffle_queue_drain(queue);
    queue->device->backend->release(queue->device, queue->scratch);
    queue->scratch = NULL;
    queue->scratch_bytes = 0;
}

void riffle_queue_release(riffle_queue *queue)
{
    if (atomic_fetch_sub(&queue->references, 1) != 1) return;
    pthread_mutex_destroy(&queue->mutex);
    free(queue);
}

void riffle_queue_retire(riffle_queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    riffle_queue_drain(queue);
    drop_scratch(queue);
    queue->device->backend->close_queue(queue);
    atomic_store(&queue->spent, queue->fault.status == RIFFLE_OK);
    pthread_mutex_unlock(&queue->mutex);
    riffle_queue_release(queue);
}

static riffle_status reserve_scratch(riffle_queue *queue, size_t bytes)
{
    if (bytes <= queue->scratch_bytes) return RIFFLE_OK;
    drop_scratch(queue);
    /* Rounded up by at most an eighth, so that slowly growing work seldom waits here. */
    bytes = round_up(bytes, max_size((size_t)1 << floor_log2(bytes / 8), 4096));
    void *scratch;
    TRY(queue->device->backend->allocate(queue->device, bytes, &scratch));
    queue->scratch = scratch;
    queue->scratch_bytes = bytes;
    return RIFFLE_OK;
}

riffle_status riffle_queue_submit(riffle_queue *queue, riffle_device *device,
                                  const riffle_operation *operation)
{
    const riffle_backend *backend = device->backend;
    const riffle_kernel *kernel = backend->kernels[operation->code];
    riffle_plan plan;
    riffle_status status = riffle_plan_operation(device, operation, &plan);
    if (status != RIFFLE_OK)
        return riffle_fail(status, "%s: %s", operation->name, riffle_last_error());
    if (!queue) {
        void *scratch = NULL;
        if (plan.scratch_bytes) TRY(backend->allocate(device, plan.scratch_bytes, &scratch));
        status = kernel->run(NULL, operation->job, &plan, (riffle_address){scratch, 0});
        if (scratch) backend->release(device, scratch);
        return status;
    }
    pthread_mutex_lock(&queue->mutex);
    status = reserve_scratch(queue, plan.scratch_bytes);
    if (status == RIFFLE_OK) {
        status = kernel->run(queue, operation->job, &plan, (riffle_address){queue->scratch, 0});
        queue->busy = true;
    }
    pthread_mutex_unlock(&queue->mutex);
    return status;
}

void riffle_queue_wait(riffle_queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    riffle_queue_drain(queue);
    pthread_mutex_unlock(&queue->mutex);
}

riffle_status riffle_queue_finish(riffle_queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    riffle_queue_drain(queue);
    riffle_status status = riffle_error_take(&queue->fault);
    pthread_mutex_unlock(&queue->mutex);
    return status;
}
