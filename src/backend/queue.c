#include "backend/queue.h"

#include "backend/layout.h"

#include <stdlib.h>

riffle_status riffle_queue_create(riffle_device *device, void *const *borrowed,
                                  riffle_queue **queue)
{
    riffle_queue *created = calloc(1, device->backend->queue_bytes);
    if (!created) return riffle_fail_memory(device->backend->queue_bytes);
    created->device = device;
    created->borrowed = borrowed != NULL;
    created->handle = borrowed ? *borrowed : NULL;
    riffle_status status = device->backend->open_queue(created);
    if (status != RIFFLE_OK) {
        free(created);
        return status;
    }
    atomic_init(&created->references, 1);
    atomic_init(&created->shared, created->borrowed);
    riffle_lock_init(&created->lock);
    *queue = created;
    return RIFFLE_OK;
}

const riffle_error riffle_lost_in_fork = {
    RIFFLE_ERROR_UNAVAILABLE,
    "work that was queued when the process forked has not run in the child"};

void riffle_queue_lock(riffle_queue *queue)
{
    if (!riffle_lock_take(&queue->lock)) return;
    if (queue->busy) queue->fault = riffle_lost_in_fork;
    /* It may be half released. */
    queue->scratch = (riffle_block){0};
    queue->scratch_bytes = 0;
}

void riffle_queue_retain(riffle_queue *queue) { atomic_fetch_add(&queue->references, 1); }

void riffle_queue_release(riffle_queue *queue)
{
    if (atomic_fetch_sub(&queue->references, 1) != 1) return;
    riffle_lock_destroy(&queue->lock);
    free(queue);
}

void riffle_queue_drain(riffle_queue *queue)
{
    if (queue->busy || (queue->borrowed && !queue->retired))
        riffle_error_keep(&queue->fault, queue->device->backend->drain(queue));
    queue->busy = false;
}

static void make_idle(riffle_queue *queue)
{
    riffle_queue_drain(queue);
    riffle_block_release(queue->device, &queue->scratch);
    queue->scratch_bytes = 0;
}

void riffle_queue_retire(riffle_queue *queue)
{
    riffle_backlog_close(queue);
    riffle_queue_lock(queue);
    make_idle(queue);
    queue->device->backend->close_queue(queue);
    queue->retired = true;
    atomic_store(&queue->spent, queue->fault.status == RIFFLE_OK);
    riffle_lock_drop(&queue->lock);
    riffle_queue_release(queue);
}

static riffle_status reserve_scratch(riffle_queue *queue, size_t bytes)
{
    if (bytes <= queue->scratch_bytes) return RIFFLE_OK;
    if (queue->scratch_bytes) make_idle(queue);
    /* Small needs that grow would otherwise wait here at every step. */
    bytes = max_size(bytes, 65536);
    TRY(riffle_block_allocate(queue->device, bytes, &queue->scratch));
    queue->scratch_bytes = bytes;
    return RIFFLE_OK;
}

void riffle_queue_enter(riffle_queue *queue)
{
    if (!queue) return;
    riffle_backlog_flush(queue);
    riffle_queue_lock(queue);
}

void riffle_queue_leave(riffle_queue *queue)
{
    if (!queue) return;
    queue->busy = true;
    riffle_lock_drop(&queue->lock);
}

/* Allocating this much scratch would be much of a short call. */
enum { STACK_SCRATCH = 16384 };

__attribute__((noinline)) static riffle_status
run_on_stack(const riffle_kernel *kernel, const void *job, const riffle_plan *plan)
{
    _Alignas(CACHE_LINE) char scratch[STACK_SCRATCH];
    return kernel->run(NULL, job, plan, (riffle_address){scratch, 0});
}

static riffle_status run_now(riffle_device *device, const riffle_kernel *kernel, const void *job,
                             const riffle_plan *plan)
{
    if (!plan->scratch_bytes) return kernel->run(NULL, job, plan, (riffle_address){0});
    if (plan->scratch_bytes <= STACK_SCRATCH) return run_on_stack(kernel, job, plan);
    riffle_block scratch;
    TRY(riffle_block_allocate(device, plan->scratch_bytes, &scratch));
    riffle_status status = kernel->run(NULL, job, plan, riffle_block_address(&scratch));
    riffle_block_release(device, &scratch);
    return status;
}

static riffle_status run_queued(riffle_queue *queue, const riffle_operation *operation,
                                const riffle_plan *plan)
{
    TRY(reserve_scratch(queue, plan->scratch_bytes));
    queue->busy = true; /* for a fork to find; a drain on the way may clear it */
    riffle_status status = queue->device->backend->kernels[operation->code]->run(
        queue, operation->job, plan, riffle_block_address(&queue->scratch));
    queue->busy = true;
    return status;
}

/* The job follows it. */
typedef struct operation_chore {
    riffle_chore base;
    riffle_operation operation;
    riffle_plan plan;
} operation_chore;

static riffle_status run_chore(riffle_queue *queue, riffle_chore *base)
{
    operation_chore *chore = (operation_chore *)base;
    return run_queued(queue, &chore->operation, &chore->plan);
}

static riffle_status defer(riffle_queue *queue, const riffle_operation *operation,
                           const riffle_plan *plan)
{
    operation_chore *chore = (operation_chore *)riffle_chore_create(
        sizeof *chore + riffle_operation_bytes(operation), run_chore);
    if (!chore) return RIFFLE_ERROR_MEMORY;
    chore->operation = riffle_copy_operation(chore + 1, operation);
    chore->plan = *plan;
    riffle_backlog_add(queue, &chore->base);
    return RIFFLE_OK;
}

ALWAYS_INLINE riffle_status submit(riffle_queue *queue, riffle_device *device,
                                   const riffle_operation *operation, bool is_brief)
{
    const riffle_kernel *kernel = device->backend->kernels[operation->code];
    riffle_plan plan;
    riffle_status status = riffle_plan_operation(device, operation, &plan);
    if (status != RIFFLE_OK)
        return riffle_fail(status, "%s: %s", operation->name, riffle_last_error());
    if (!queue) return run_now(device, kernel, operation->job, &plan);
    if (atomic_load(&queue->backlog.pending) ||
        (!is_brief && device->backend == &riffle_cpu_backend))
        return defer(queue, operation, &plan);
    riffle_queue_enter(queue);
    status = run_queued(queue, operation, &plan);
    riffle_queue_leave(queue);
    return status;
}

riffle_status riffle_queue_submit(riffle_queue *queue, riffle_device *device,
                                  const riffle_operation *operation)
{
    return submit(queue, device, operation, true);
}

riffle_status riffle_queue_submit_long(riffle_queue *queue, const riffle_operation *operation)
{
    return submit(queue, queue->device, operation, false);
}

void riffle_queue_wait(riffle_queue *queue)
{
    riffle_queue_enter(queue);
    make_idle(queue);
    riffle_lock_drop(&queue->lock);
}

riffle_status riffle_queue_finish(riffle_queue *queue)
{
    riffle_queue_enter(queue);
    make_idle(queue);
    riffle_status status = riffle_error_take(&queue->fault);
    riffle_lock_drop(&queue->lock);
    return status;
}
