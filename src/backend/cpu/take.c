/* Looking up items by their indices. */
#include "backend/cpu/move_item.h"
#include "backend/cpu/sweep.h"

/* Enough to keep the memory busy. */
enum { LOOKAHEAD = 32 };

typedef struct lookup {
    const riffle_sweep *sweep;
    atomic_size_t first_bad;
} lookup;

static void fill_item(const riffle_sweep_job *job, char *item)
{
    const char *element =
        job->fill.memory ? riffle_host_pointer(job->fill) : (const char *)&job->bits;
    for (size_t k = 0; k < job->inner; k++)
        memcpy(item + k * job->item_bytes, element, job->item_bytes);
}

/* Returns how many it took before a bad index. */
ALWAYS_INLINE size_t take_sized(const riffle_sweep_job *job, uintptr_t items, const char *indices,
                                size_t count, char *out, size_t bytes, bool looks_ahead)
{
    size_t length = job->length, stride = (size_t)job->item_strides[1];
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        size_t index = (size_t)riffle_load_signed(indices + i * sizeof index, sizeof index);
        if (looks_ahead && i + LOOKAHEAD < count)
            __builtin_prefetch(
                (const void *)(items + (size_t)riffle_load_signed(
                                           indices + (i + LOOKAHEAD) * sizeof index, sizeof index) *
                                           stride));
        if (__builtin_expect(index < length, true)) {
            if (bytes) move_item(out + i * bytes, (const char *)(items + index * stride), bytes);
        } else if (index < job->capacity) {
            fill_item(job, out + i * bytes);
        } else {
            return i;
        }
    }
    return count;
}

ALWAYS_INLINE size_t take_tile(const riffle_sweep_job *job, uintptr_t items, const char *indices,
                               size_t count, char *out, size_t bytes, bool looks_ahead)
{
    switch (bytes) {
    case 1: return take_sized(job, items, indices, count, out, 1, looks_ahead);
    case 2: return take_sized(job, items, indices, count, out, 2, looks_ahead);
    case 4: return take_sized(job, items, indices, count, out, 4, looks_ahead);
    case 8: return take_sized(job, items, indices, count, out, 8, looks_ahead);
    default: return take_sized(job, items, indices, count, out, bytes, looks_ahead);
    }
}

/* Threads share the lines of the first axis if there are enough, and else the indices. */
static void take_share(void *context, size_t share)
{
    lookup *own = context;
    const riffle_sweep *sweep = own->sweep;
    const riffle_sweep_job *job = sweep->job;
    size_t bytes = job->inner * job->item_bytes;
    bool by_lines = job->outer > divide_up(sweep->count, RIFFLE_TILE),
         looks_ahead = job->length * bytes > riffle_this_cpu.private_cache_bytes;
    size_t first_line = by_lines ? share_start(job->outer, sweep->threads, share) : 0,
           end_line = by_lines ? share_start(job->outer, sweep->threads, share + 1) : job->outer;
    riffle_evaluator evaluator;
    riffle_start_worker(&evaluator, sweep, share, RIFFLE_STORE);
    EACH_TILE (begin, count, by_lines ? 0 : riffle_share_of_tiles(sweep, share),
               by_lines ? sweep->count : riffle_share_of_tiles(sweep, share + 1)) {
        const char *indices = riffle_evaluate(&evaluator, begin, count);
        for (size_t line = first_line; line < end_line; line++) {
            uintptr_t items =
                (uintptr_t)riffle_host_pointer(job->items) + line * (size_t)job->item_strides[0];
            char *out = riffle_element(job->out, line * job->program.count + begin, bytes);
            size_t taken = looks_ahead ? take_tile(job, items, indices, count, out, bytes, true)
                                       : take_tile(job, items, indices, count, out, bytes, false);
            if (taken < count) riffle_lower(&own->first_bad, begin + taken);
        }
    }
}

static riffle_status take_all(const riffle_sweep *sweep, const riffle_plan *plan)
{
    (void)plan;
    lookup own = {sweep, SIZE_MAX};
    riffle_each_share(take_share, &own, sweep);
    return own.first_bad == SIZE_MAX ? RIFFLE_OK
                                     : riffle_fail_sweep(RIFFLE_OP_TAKE, sweep->job, own.first_bad);
}

static riffle_status plan_take(const riffle_device *device, const void *description,
                               riffle_plan *plan)
{
    (void)device;
    const riffle_sweep_job *job = description;
    riffle_plan_sweep(job, job->outer * job->inner * job->item_bytes, plan);
    return RIFFLE_OK;
}

static riffle_status run_take(riffle_queue *queue, const void *job, const riffle_plan *plan,
                              riffle_address scratch)
{
    return riffle_run_sweep(take_all, queue, job, plan, scratch);
}

const riffle_kernel riffle_cpu_take = {SWEEP_PARAMETERS(1), plan_take, run_take};
