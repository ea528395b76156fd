/* Launches kernels/reduce.cl, level by level until each result is one number. */
#include "backend/gpu/sweep.h"
#include "backend/scratch.h"

/* As in the kernel. They fix the order of a sum, and so cannot be tuned. */
enum { LANES = 256, PER_LANE = 64, LEAST_PER_LANE = 4 };

typedef struct level {
    size_t lanes, chunks, blocks;
} level;

/* Neighbouring lanes must read neighbouring elements: those of one row, or of several columns. */
static level level_for(const riffle_sweep_job *job, size_t length)
{
    size_t lanes = 1;
    while (job->inner == 1 && lanes < LANES && lanes * LEAST_PER_LANE < length)
        lanes *= 2;
    size_t chunks = max_size(1, divide_up(length, lanes * PER_LANE));
    return (level){lanes, chunks, divide_up(job->outer * chunks * job->inner * lanes, LANES)};
}

typedef struct partials {
    riffle_address values, indices;
} partials;

static partials carve_partials(const riffle_sweep_job *job, size_t chunks, riffle_address *rest)
{
    size_t count = job->outer * chunks * job->inner;
    partials carved = {
        riffle_carve(rest, count * riffle_type_bytes(riffle_partial_type(
                                       riffle_result_type(&job->program, 0), job->fold)))};
    if (job->gives_indices) carved.indices = riffle_carve(rest, count * sizeof(uint64_t));
    return carved;
}

static riffle_status plan_reduce(const riffle_device *device, const void *description,
                                 riffle_plan *plan)
{
    const riffle_sweep_job *job = description;
    riffle_address rest = {0};
    for (level own = level_for(job, job->length); own.chunks > 1; own = level_for(job, own.chunks))
        carve_partials(job, own.chunks, &rest);
    plan->scratch_bytes = rest.offset;
    return riffle_gpu_plan_sweep(device, job, level_for(job, job->length).blocks,
                                 2 * sizeof(uint64_t) * LANES, plan);
}

static riffle_status launch(riffle_gpu_sweep *sweep)
{
    const riffle_sweep_job *job = sweep->job;
    riffle_print_fold(sweep);
    riffle_address faults = {0};
    if (job->program.length.memory && job->fold != RIFFLE_SUM)
        faults = riffle_sweep_faults(sweep, RIFFLE_OP_REDUCE);
    partials from = {0};
    for (size_t length = job->length;;) {
        level own = level_for(job, length);
        partials to = own.chunks > 1 ? carve_partials(job, own.chunks, &sweep->scratch)
                                     : (partials){job->out};
        const riffle_address addresses[] = {from.values, from.indices, to.values, to.indices,
                                            faults};
        const uint64_t numbers[] = {job->outer, length, job->inner, floor_log2(own.lanes),
                                    own.chunks};
        TRY(LAUNCH_SWEEP(sweep, "reduce", own.blocks, addresses, numbers));
        if (own.chunks == 1) return RIFFLE_OK;
        from = to;
        length = own.chunks;
    }
}

static riffle_status run_reduce(riffle_queue *queue, const void *job, const riffle_plan *plan,
                                riffle_address scratch)
{
    return riffle_gpu_run_sweep(launch, "reduce.cl", queue, job, plan, scratch);
}

const riffle_kernel riffle_gpu_reduce = {SWEEP_PARAMETERS(1), plan_reduce, run_reduce};
