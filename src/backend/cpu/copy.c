/* Strided copies on the CPU. They go in the order of the target's memory, a line at a time, or
 * where the source runs along another axis, in blocks that the caches hold from both sides. */
#include "backend/cpu/cpu.h"
#include "backend/cpu/move_item.h"
#include "base/pool.h"

#include <stdlib.h>

enum { THREAD_BYTES };

/* Long enough for the hardware to notice a stream. */
enum { BLOCK_SIDE_BYTES = 2048, MOST_BLOCK_SIDE = 512 };

ALWAYS_INLINE void move_items(char *to, ptrdiff_t to_stride, const char *from,
                              ptrdiff_t from_stride, size_t count, size_t item_bytes)
{
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++)
        move_item(to + i * to_stride, from + i * from_stride, item_bytes);
}

static void copy_line(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride,
                      size_t count, size_t item_bytes)
{
    if (to_stride == from_stride && to_stride == (ptrdiff_t)item_bytes) {
        memcpy(to, from, count * item_bytes);
        return;
    }
    if (to_stride == (ptrdiff_t)item_bytes && riffle_is_lane_width(item_bytes)) {
        riffle_kernels_for(item_bytes)->gather(to, from, from_stride, count);
        return;
    }
    switch (item_bytes) {
    case 1: move_items(to, to_stride, from, from_stride, count, 1); break;
    case 2: move_items(to, to_stride, from, from_stride, count, 2); break;
    case 4: move_items(to, to_stride, from, from_stride, count, 4); break;
    case 8: move_items(to, to_stride, from, from_stride, count, 8); break;
    default: move_items(to, to_stride, from, from_stride, count, item_bytes); break;
    }
}

/* The last two axes are cut into blocks. */
typedef struct copy_work {
    riffle_copy_job job;
    size_t sides[2], blocks[2];
} copy_work;

/* Where the element with that number is, among the first `axes`. */
static void locate(const riffle_copy_job *job, int axes, size_t number, riffle_address *from,
                   riffle_address *to)
{
    *from = job->from;
    *to = job->to;
    for (int axis = axes - 1; axis >= 0; number /= job->shape[axis--]) {
        from->offset += number % job->shape[axis] * (size_t)job->from_strides[axis];
        to->offset += number % job->shape[axis] * (size_t)job->to_strides[axis];
    }
}

static void copy_lines(void *context, size_t share, size_t done, size_t end)
{
    (void)share;
    const riffle_copy_job *job = context;
    int last = job->rank - 1;
    while (done < end) {
        riffle_address from, to;
        locate(job, job->rank, done, &from, &to);
        size_t count = min_size(end - done, job->shape[last] - done % job->shape[last]);
        copy_line(riffle_host_pointer(to), job->to_strides[last], riffle_host_pointer(from),
                  job->from_strides[last], count, job->item_bytes);
        done += count;
    }
}

static void copy_block(const riffle_copy_job *job, char *to, const char *from,
                       const size_t *lengths)
{
    const ptrdiff_t *from_strides = job->from_strides + job->rank - 2,
                    *to_strides = job->to_strides + job->rank - 2;
    ptrdiff_t bytes = (ptrdiff_t)job->item_bytes;
    if (riffle_is_lane_width(job->item_bytes) && from_strides[0] == bytes &&
        to_strides[1] == bytes) {
        riffle_kernels_for(job->item_bytes)
            ->transpose(from, from_strides[1], to, to_strides[0], lengths[1], lengths[0]);
        return;
    }
    size_t inner = 2 * lengths[1] >= lengths[0];
    for (ptrdiff_t line = 0; line < (ptrdiff_t)lengths[!inner]; line++)
        copy_line(to + line * to_strides[!inner], to_strides[inner],
                  from + line * from_strides[!inner], from_strides[inner], lengths[inner],
                  job->item_bytes);
}

static void copy_blocks(void *context, size_t share, size_t begin, size_t end)
{
    (void)share;
    const copy_work *work = context;
    const riffle_copy_job *job = &work->job;
    int outer = job->rank - 2;
    for (size_t block = begin; block < end; block++) {
        riffle_address from, to;
        size_t lengths[2], rest = block;
        locate(job, outer, block / (work->blocks[0] * work->blocks[1]), &from, &to);
        for (int i = 1; i >= 0; rest /= work->blocks[i--]) {
            size_t first = rest % work->blocks[i] * work->sides[i];
            lengths[i] = min_size(work->sides[i], job->shape[outer + i] - first);
            from.offset += first * (size_t)job->from_strides[outer + i];
            to.offset += first * (size_t)job->to_strides[outer + i];
        }
        copy_block(job, riffle_host_pointer(to), riffle_host_pointer(from), lengths);
    }
}

/* Among the first `axes`, moves the one with the shortest of `strides` to the end. */
static void put_finest_last(riffle_copy_job *job, int axes, const ptrdiff_t *strides)
{
    int finest = axes - 1;
    for (int axis = 0; axis < axes - 1; axis++)
        if (strides[axis] && (!strides[finest] || labs(strides[axis]) < labs(strides[finest])))
            finest = axis;
    size_t length = job->shape[finest];
    ptrdiff_t from_stride = job->from_strides[finest], to_stride = job->to_strides[finest];
    for (int axis = finest; axis < axes - 1; axis++) {
        job->shape[axis] = job->shape[axis + 1];
        job->from_strides[axis] = job->from_strides[axis + 1];
        job->to_strides[axis] = job->to_strides[axis + 1];
    }
    job->shape[axes - 1] = length;
    job->from_strides[axes - 1] = from_stride;
    job->to_strides[axes - 1] = to_stride;
}

/* Orders the axes. Returns the number of blocks, or 0 if lines will do. */
static size_t cut_into_blocks(copy_work *work)
{
    riffle_copy_job *job = &work->job;
    int last = job->rank - 1;
    if (last == 0) return 0;
    put_finest_last(job, last + 1, job->to_strides);
    put_finest_last(job, last, job->from_strides);
    ptrdiff_t across = job->from_strides[last - 1];
    if (!across || labs(across) >= labs(job->from_strides[last])) return 0;
    /* A block that is narrow one way is longer the other. */
    const size_t *shape = job->shape + last - 1;
    size_t side = min_size(divide_up(BLOCK_SIDE_BYTES, job->item_bytes), MOST_BLOCK_SIDE);
    for (size_t i = 0; i < 2; i++) {
        work->sides[i] = side * max_size(side / 16 / shape[!i], 1);
        work->blocks[i] = divide_up(shape[i], work->sides[i]);
    }
    return job->count / (shape[0] * shape[1]) * work->blocks[0] * work->blocks[1];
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
    copy_work work = {*(const riffle_copy_job *)job};
    size_t blocks = cut_into_blocks(&work);
    if (blocks)
        riffle_parallel_shares(copy_blocks, &work, blocks, min_size(plan->tiles, blocks));
    else
        riffle_parallel_shares(copy_lines, &work.job, work.job.count, plan->tiles);
    return RIFFLE_OK;
}

const riffle_kernel riffle_cpu_copy = {
    .parameters = {1, {[THREAD_BYTES] = {"thread_bytes", 1, (size_t)1 << 40}}},
    .plan = plan_copy,
    .run = run_copy,
};
