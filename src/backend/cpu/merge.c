/* The merge operation on the CPU: lengths, threads, and what happens on unsorted input. */
#include "backend/cpu/merge_many.h"
#include "backend/fault.h"
#include "backend/scratch.h"
#include "base/pool.h"

#include <stdatomic.h>

enum { TILE_BYTES, THREAD_BYTES, STREAM_PERCENT, SLAB_PERCENT };

typedef struct pair_work {
    const riffle_many_runs *many;
    atomic_bool disorder;
} pair_work;

/* Threads share the output evenly, across the ends of rows. */
static void merge_share(void *context, size_t share, size_t begin, size_t end)
{
    (void)share;
    pair_work *work = context;
    const riffle_many_runs *many = work->many;
    size_t length = many->out.capacity;
    for (size_t row = begin / length; row * length < end; row++) {
        riffle_run a = riffle_row_of(many, &many->runs[0], row),
                   b = riffle_row_of(many, &many->runs[1], row);
        riffle_run out = riffle_row_of(many, &many->out, row);
        size_t start = row * length;
        if (!riffle_merge_span(&many->style, &a, &b, &out, max_size(begin, start) - start,
                               min_size(end - start, length)))
            atomic_store(&work->disorder, true);
    }
}

static bool merge_two_runs(const riffle_many_runs *many)
{
    if (many->threads == 1 && many->rows == 1)
        return riffle_merge_span(&many->style, &many->runs[0], &many->runs[1], &many->out, 0,
                                 many->out.capacity);
    pair_work work = {.many = many};
    riffle_parallel_shares(merge_share, &work, many->rows * many->out.capacity, many->threads);
    return !atomic_load(&work.disorder);
}

/* Kernels only notice disorder. Finding its first place here gives the same message at any thread
 * count and instruction set. */
static riffle_status locate_disorder(const riffle_merge_job *job, const riffle_run *runs)
{
    for (size_t r = 0; r < job->run_count; r++) {
        size_t count = runs[r].capacity;
        for (size_t start = 0; start < job->rows * count; start += count) {
            const char *keys = riffle_host_pointer(runs[r].keys) + start * job->order.bytes;
            size_t index = riffle_first_disorder(&job->order, keys, count);
            riffle_checked_input input = riffle_merge_input(job, r);
            if (index < count) return riffle_fail_at(&input, start + index);
        }
    }
    return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: an input changed during the call", job->name);
}

/* The result of wrongly assuming order: it exposes no stale memory, and its indices are valid. */
static void concatenate(const riffle_many_runs *many)
{
    const riffle_merge_style *style = &many->style;
    for (size_t row = 0, position = 0; row < many->rows; row++) {
        for (size_t r = 0; r < many->run_count && !style->indices;
             position += many->runs[r++].capacity) {
            riffle_run from = riffle_row_of(many, &many->runs[r], row);
            riffle_run to = riffle_run_part(style, &many->out, position, position);
            if (from.capacity == 0) continue;
            memcpy(riffle_host_pointer(to.keys), riffle_host_pointer(from.keys),
                   from.capacity * style->order.bytes);
            if (style->value_bytes)
                memcpy(riffle_host_pointer(to.values), riffle_host_pointer(from.values),
                       from.capacity * style->value_bytes);
        }
        for (size_t i = 0; i < many->out.capacity && style->indices; i++)
            memcpy(riffle_host_pointer(many->out.values) + position++ * sizeof i, &i, sizeof i);
    }
}

static size_t output_bytes(const riffle_merge_job *job)
{
    return job->rows * job->out.capacity * (job->order.bytes + job->value_bytes);
}

ALWAYS_INLINE riffle_many_runs describe_work(const riffle_merge_job *job, const riffle_plan *plan)
{
    const size_t *parameters = plan->parameters;
    const riffle_cpu *cpu = &riffle_this_cpu;
    size_t tile_keys = parameters[TILE_BYTES] >> floor_log2(job->order.bytes);
    size_t traffic = 2 * output_bytes(job);
    return (riffle_many_runs){
        .style = {job->order,
                  job->value_bytes,
                  job->indices,
                  job->verify,
                  tile_keys,
                  {.lookahead = traffic > cpu->private_cache_bytes * plan->tiles ? tile_keys : 0,
                   .streaming =
                       traffic > cpu->shared_cache_bytes * parameters[STREAM_PERCENT] / 100}},
        .threads = plan->tiles,
        .slab_bytes = cpu->private_cache_bytes * parameters[SLAB_PERCENT] / 100,
        .rows = job->rows,
        .run_count = job->run_count,
        .runs = job->runs,
        .out = job->out,
    };
}

static size_t shortened_runs_bytes(const riffle_merge_job *job)
{
    return job->out.length.memory ? round_up(job->run_count * sizeof(riffle_run), CACHE_LINE) : 0;
}

static riffle_status plan_merge(const riffle_device *device, const void *description,
                                riffle_plan *plan)
{
    (void)device;
    const riffle_merge_job *job = description;
    size_t levels = floor_log2(max_size(job->run_count, 2));
    plan->tiles =
        riffle_threads_for(output_bytes(job), plan->parameters[THREAD_BYTES] / levels + 1);
    plan->scratch_bytes = shortened_runs_bytes(job);
    if (job->run_count != 2) {
        riffle_many_runs many = describe_work(job, plan);
        plan->scratch_bytes += riffle_many_runs_scratch(&many);
    }
    return RIFFLE_OK;
}

/* Replaces capacities by lengths, and writes the output's. */
static riffle_status apply_lengths(const riffle_merge_job *job, riffle_run *shortened,
                                   riffle_many_runs *many)
{
    size_t total = 0;
    for (size_t r = 0; r < job->run_count; r++) {
        riffle_run *run = &shortened[r];
        *run = job->runs[r];
        if (run->length.memory)
            memcpy(&run->capacity, riffle_host_pointer(run->length), sizeof total);
        riffle_checked_input input = riffle_merge_input(job, r);
        if (run->capacity > input.capacity) return riffle_fail_length(&input);
        total += run->capacity;
    }
    memcpy(riffle_host_pointer(job->out.length), &total, sizeof total);
    many->runs = shortened;
    many->out.capacity = total;
    return RIFFLE_OK;
}

static riffle_status run_merge(riffle_queue *queue, const void *description,
                               const riffle_plan *plan, riffle_address scratch)
{
    const riffle_merge_job *job = description;
    riffle_many_runs many = describe_work(job, plan);
    if (job->out.length.memory) {
        riffle_address shortened = riffle_carve(&scratch, shortened_runs_bytes(job));
        riffle_status fault =
            apply_lengths(job, (riffle_run *)riffle_host_pointer(shortened), &many);
        if (fault != RIFFLE_OK) return riffle_cpu_report(queue, fault);
    }
    if (many.rows == 0 || many.out.capacity == 0) return RIFFLE_OK;
    if (job->run_count == 2 ? merge_two_runs(&many)
                            : riffle_merge_many_runs(&many, job->out.capacity, scratch))
        return RIFFLE_OK;
    if (job->verify) return riffle_cpu_report(queue, locate_disorder(job, many.runs));
    concatenate(&many);
    return RIFFLE_OK;
}

const riffle_kernel riffle_cpu_merge = {
    .parameters = {4,
                   {
                       [TILE_BYTES] = {"tile_bytes", 128, RIFFLE_MAX_TILE_BYTES},
                       [THREAD_BYTES] = {"thread_bytes", 1, (size_t)1 << 40},
                       [STREAM_PERCENT] = {"stream_percent", 0, 1000000},
                       [SLAB_PERCENT] = {"slab_percent", 1, 1000000},
                   }},
    .plan = plan_merge,
    .run = run_merge,
};
