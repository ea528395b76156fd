/* Strided copies on the CPU. */
#include "backend/cpu/cpu.h"
#include "backend/cpu/move_item.h"
#include "base/pool.h"

enum { THREAD_BYTES };

static void copy_line(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride,
                      size_t count, size_t item_bytes)
{
    if (to_stride == from_stride && to_stride == (ptrdiff_t)item_bytes) {
        memcpy(to, from, count * item_bytes);
        return;
    }
    for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++)
        move_item(to + i * to_stride, from + i * from_stride, item_bytes);
}

static void copy_part(void *context, size_t share, size_t done, size_t end)
{
    (void)share;
    const riffle_copy_job *job = context;
    int last = job->rank - 1;
    while (done < end) {
        riffle_address from = job->from, to = job->to;
        size_t rest = done;
        for (int axis = last; axis >= 0; rest /= job->shape[axis--]) {
            from.offset += rest % job->shape[axis] * (size_t)job->from_strides[axis];
            to.offset += rest % job->shape[axis] * (size_t)job->to_strides[axis];
        }
        size_t count = min_size(end - done, job->shape[last] - done % job->shape[last]);
        copy_line(riffle_host_pointer(to), job->to_strides[last], riffle_host_pointer(from),
                  job->from_strides[last], count, job->item_bytes);
        done += count;
    }
}

static riffle_status plan_copy(const riffle_device *device, const void *description,
                               riffle_plan *plan)
{
    (void)device;
    const riffle_copy_job *job = description;
    plan->tiles = riffle_threads_for(job->count * job->item_bytes, plan->parameters[THREAD_BYTES]);
    return RIFFLE_OK;
}

static riffle_status run_copy(riffle_queue *queue, const void *job, const riffle_plan *plan,
                              riffle_address scratch)
{
    (void)queue, (void)scratch;
    riffle_parallel_shares(copy_part, (void *)job, ((const riffle_copy_job *)job)->count,
                           plan->tiles);
    return RIFFLE_OK;
}

const riffle_kernel riffle_cpu_copy = {
    .parameters = {1, {[THREAD_BYTES] = {"thread_bytes", 1, (size_t)1 << 40}}},
    .plan = plan_copy,
    .run = run_copy,
};
