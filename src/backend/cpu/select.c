/* Selection by a mask. Threads first count their shares, to know where each one's output begins. */
#include "backend/cpu/move_item.h"
#include "backend/cpu/sweep.h"

typedef struct selection {
    const riffle_sweep *sweep;
    size_t *starts; /* of each share's output, and the end of the last */
    bool streams;
} selection;

static size_t count_true(const char *mask, size_t count)
{
    uint16_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += mask[i] != 0;
    return total;
}

static void count_share(void *context, size_t share)
{
    const selection *own = context;
    riffle_evaluator evaluator;
    riffle_start_worker(&evaluator, own->sweep, share, RIFFLE_SKIP_STORES);
    size_t total = 0;
    EACH_TILE_OF_SHARE (begin, count, own->sweep, share)
        total += count_true(riffle_evaluate(&evaluator, begin, count), count);
    own->starts[share + 1] = total;
}

/* Kept items on their way out. Streaming part of a cache line is slow, so that waits for the rest.
 */
typedef struct stage {
    _Alignas(CACHE_LINE) char bytes[RIFFLE_TILE * sizeof(uint64_t) + CACHE_LINE];
    size_t held;
    bool streams;
} stage;

/* By way of their numbers, since a branch on the mask would often be mispredicted. */
static size_t keep_items(const char *mask, const char *items, size_t bytes, size_t count, char *out,
                         size_t room)
{
    uint16_t numbers[RIFFLE_TILE], chosen[RIFFLE_TILE];
    for (size_t i = 0; i < min_size(count, RIFFLE_TILE); i++)
        numbers[i] = (uint16_t)i;
    size_t kept = 0;
    EACH_TILE (begin, length, 0, count) {
        size_t found = riffle_numbers(RIFFLE_U16)
                           ->keep(mask + begin, (const char *)numbers, length, (char *)chosen, 0);
        for (size_t k = 0; k < found && kept + k < room; k++)
            move_item(out + (kept + k) * bytes, items + (begin + chosen[k]) * bytes, bytes);
        kept += found;
    }
    return kept;
}

/* Writes no more than `room` items, and returns how many there are. */
static size_t keep(const char *mask, const char *items, size_t bytes, size_t count, char *out,
                   size_t room, stage *staged)
{
    if (!riffle_is_lane_width(bytes)) return keep_items(mask, items, bytes, count, out, room);
    const riffle_number_kernels *kernels = riffle_numbers(riffle_integer_type(bytes, false));
    /* What is not streamed comes from a cache, and so sooner. */
    size_t ahead = RIFFLE_LOOKAHEAD_BYTES / (staged->streams ? 1 : 3);
    if (room >= count && !staged->streams) return kernels->keep(mask, items, count, out, ahead);
    size_t kept = kernels->keep(mask, items, count, staged->bytes + staged->held, ahead);
    if (!room) return kept;
    char *to = out - staged->held;
    size_t ready = staged->held + min_size(kept, room) * bytes;
    if (!staged->streams) {
        memcpy(to, staged->bytes, ready);
        return kept;
    }
    staged->held = min_size(ready, (uintptr_t)(to + ready) % CACHE_LINE);
    ready -= staged->held;
    riffle_kernels_for(1)->stream_copy(to, staged->bytes, ready, 0);
    memmove(staged->bytes, staged->bytes + ready, CACHE_LINE);
    return kept;
}

static void write_share(void *context, size_t share)
{
    const selection *own = context;
    const riffle_sweep_job *job = own->sweep->job;
    riffle_evaluator evaluator;
    riffle_start_worker(&evaluator, own->sweep, share, RIFFLE_STORE);
    stage staged;
    staged.held = 0;
    staged.streams = own->streams;
    size_t next = own->starts[share], limit = min_size(own->starts[share + 1], job->capacity);
    bool in_one_go = riffle_only_reads(&job->program) && !own->streams;
    for (size_t begin = riffle_share_of_tiles(own->sweep, share), count,
                end = riffle_share_of_tiles(own->sweep, share + 1);
         begin < end; begin += count) {
        size_t room = limit - min_size(next, limit);
        count = min_size(end - begin, max_size(in_one_go ? room : 0, RIFFLE_TILE));
        const char *mask = riffle_evaluate(&evaluator, begin, count);
        next += keep(mask,
                     job->items.memory ? riffle_element(job->items, begin, job->item_bytes)
                                       : evaluator.results[1],
                     job->item_bytes, count, riffle_element(job->out, next, job->item_bytes), room,
                     &staged);
    }
    if (staged.held)
        memcpy((char *)riffle_element(job->out, min_size(next, limit), job->item_bytes) -
                   staged.held,
               staged.bytes, staged.held);
    if (own->streams) riffle_kernels_for(1)->fence();
    if (own->sweep->threads == 1) own->starts[1] = next;
}

static riffle_status select_all(const riffle_sweep *sweep, const riffle_plan *plan)
{
    const riffle_sweep_job *job = sweep->job;
    size_t alone[] = {0, SIZE_MAX};
    selection own = {sweep, alone, riffle_should_stream(plan, sweep->count * job->item_bytes)};
    if (sweep->threads > 1) {
        own.starts = (size_t *)sweep->scratch;
        riffle_each_share(count_share, &own, sweep);
        own.starts[0] = 0;
        for (size_t share = 0; share < sweep->threads; share++)
            own.starts[share + 1] += own.starts[share];
    }
    riffle_each_share(write_share, &own, sweep);
    size_t total = own.starts[sweep->threads];
    memcpy(riffle_host_pointer(job->out_length), &total, sizeof total);
    return total <= job->capacity ? RIFFLE_OK : riffle_fail_sweep(RIFFLE_OP_SELECT, job, total);
}

static riffle_status plan_select(const riffle_device *device, const void *description,
                                 riffle_plan *plan)
{
    (void)device;
    const riffle_sweep_job *job = description;
    riffle_plan_sweep(job, job->items.memory ? job->item_bytes : 0, plan);
    if (plan->tiles > 1) plan->scratch_bytes += (plan->tiles + 1) * sizeof(size_t);
    return RIFFLE_OK;
}

static riffle_status run_select(riffle_queue *queue, const void *job, const riffle_plan *plan,
                                riffle_address scratch)
{
    return riffle_run_sweep(select_all, queue, job, plan, scratch);
}

const riffle_kernel riffle_cpu_select = {SWEEP_PARAMETERS(2), plan_select, run_select};
