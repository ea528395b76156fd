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

/* Some indices, for some lines of the first axis. */
typedef struct tile {
    const char *indices;
    size_t count, lines;
    uintptr_t items;
    char *out;
} tile;

ALWAYS_INLINE size_t index_at(const tile *own, size_t i)
{
    return (size_t)riffle_load_signed(own->indices + i * sizeof(size_t), sizeof(size_t));
}

/* These stop at the first index that is past the end, and give its place. */
ALWAYS_INLINE size_t take_along(tile own, size_t i, size_t end, size_t length, size_t stride,
                                size_t bytes, bool looks_ahead)
{
#pragma GCC unroll 4
    for (; i < end; i++) {
        size_t index = index_at(&own, i);
        if (__builtin_expect(index >= length, false)) break;
        if (looks_ahead)
            __builtin_prefetch((const void *)(own.items + index_at(&own, i + LOOKAHEAD) * stride));
        if (bytes)
            move_item(own.out + i * bytes, (const char *)(own.items + index * stride), bytes);
    }
    return i;
}

/* Returns how many it took before a bad index. */
ALWAYS_INLINE size_t take_line(const riffle_sweep_job *job, tile own, size_t bytes)
{
    size_t length = job->length, stride = (size_t)job->item_strides[1];
    size_t fetched = length * bytes > riffle_this_cpu.private_cache_bytes
                         ? own.count - min_size(own.count, LOOKAHEAD)
                         : 0;
    for (size_t i = 0;; i++) {
        i = take_along(own, i, fetched, length, stride, bytes, true);
        i = take_along(own, i, own.count, length, stride, bytes, false);
        if (i == own.count || index_at(&own, i) >= job->capacity) return i;
        fill_item(job, own.out + i * bytes);
    }
}

/* With few indices the inner loop goes down the lines, while those stay in the cache. */
ALWAYS_INLINE void take_down(const riffle_sweep_job *job, tile own, const size_t *indices,
                             size_t bytes)
{
    enum { TOGETHER = 64 };
    size_t stride = (size_t)job->item_strides[0], out_stride = job->program.count * bytes;
    for (size_t first = 0; first < own.lines; first += TOGETHER) {
        for (size_t i = 0; i < own.count; i++) {
            uintptr_t column = own.items + indices[i] * (size_t)job->item_strides[1];
#pragma GCC unroll 4
            for (size_t line = first; line < min_size(first + TOGETHER, own.lines); line++)
                move_item(own.out + line * out_stride + i * bytes,
                          (const char *)(column + line * stride), bytes);
        }
    }
}

ALWAYS_INLINE size_t take_lines(const riffle_sweep_job *job, tile own, size_t bytes)
{
    enum { FEW_INDICES = 16 };
    size_t indices[FEW_INDICES];
    bool goes_down = own.count < FEW_INDICES && own.lines > own.count && bytes;
    for (size_t i = 0; goes_down && i < own.count; i++)
        goes_down = (indices[i] = index_at(&own, i)) < job->length;
    if (goes_down) take_down(job, own, indices, bytes);
    for (; !goes_down && own.lines; own.lines--) {
        size_t taken = take_line(job, own, bytes);
        if (taken < own.count) return taken;
        own.items += (size_t)job->item_strides[0];
        own.out += job->program.count * bytes;
    }
    return own.count;
}

static size_t take_tile(const riffle_sweep_job *job, tile own, size_t bytes)
{
    switch (bytes) {
    case 1: return take_lines(job, own, 1);
    case 2: return take_lines(job, own, 2);
    case 4: return take_lines(job, own, 4);
    case 8: return take_lines(job, own, 8);
    default: return take_lines(job, own, bytes);
    }
}

/* Threads share the lines of the first axis if there are enough, and else the indices. */
static void take_share(void *context, size_t share)
{
    lookup *own = context;
    const riffle_sweep *sweep = own->sweep;
    const riffle_sweep_job *job = sweep->job;
    size_t bytes = job->inner * job->item_bytes;
    bool by_lines = job->outer > divide_up(sweep->count, RIFFLE_TILE);
    size_t first_line = by_lines ? share_start(job->outer, sweep->threads, share) : 0,
           end_line = by_lines ? share_start(job->outer, sweep->threads, share + 1) : job->outer;
    riffle_evaluator evaluator;
    riffle_start_worker(&evaluator, sweep, share, RIFFLE_STORE);
    size_t end = by_lines ? sweep->count : riffle_share_of_tiles(sweep, share + 1),
           most = job->outer == 1 && riffle_only_reads(&job->program) ? SIZE_MAX : RIFFLE_TILE;
    for (size_t begin = by_lines ? 0 : riffle_share_of_tiles(sweep, share), count; begin < end;
         begin += count) {
        count = min_size(most, end - begin);
        tile part = {riffle_evaluate(&evaluator, begin, count), count, end_line - first_line,
                     (uintptr_t)riffle_host_pointer(job->items) +
                         first_line * (size_t)job->item_strides[0],
                     riffle_element(job->out, first_line * job->program.count + begin, bytes)};
        size_t taken = take_tile(job, part, bytes);
        if (taken < count) riffle_lower(&own->first_bad, begin + taken);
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
