/* Launches kernels/take.cl. */
#include "backend/gpu/sweep.h"

static size_t word_bytes_of(const riffle_sweep_job *job)
{
    bool fills = job->capacity > job->length;
    return riffle_word_bytes(job->item_bytes * (fills ? 1 : job->inner) | job->items.offset |
                             job->out.offset | job->fill.offset |
                             (size_t)(job->item_strides[0] | job->item_strides[1]));
}

static size_t item_words_of(const riffle_sweep_job *job)
{
    return job->inner * job->item_bytes / word_bytes_of(job);
}

static riffle_status plan_take(const riffle_device *device, const void *description,
                               riffle_plan *plan)
{
    const riffle_sweep_job *job = description;
    return riffle_gpu_plan_sweep(
        device, job,
        riffle_blocks_for(plan, job->outer * job->program.count * max_size(1, item_words_of(job))),
        0, plan);
}

static riffle_status launch(riffle_gpu_sweep *sweep)
{
    const riffle_sweep_job *job = sweep->job;
    riffle_define_words(&sweep->variant, word_bytes_of(job));
    const riffle_address addresses[] = {job->items, job->out, job->fill,
                                        riffle_sweep_faults(sweep->queue, job, RIFFLE_OP_TAKE)};
    const uint64_t numbers[] = {job->length,
                                job->capacity,
                                item_words_of(job),
                                job->item_bytes / word_bytes_of(job),
                                job->bits,
                                job->outer,
                                job->program.count,
                                (uint64_t)job->item_strides[0],
                                (uint64_t)job->item_strides[1]};
    return LAUNCH_SWEEP(sweep, "take", sweep->plan->tiles, addresses, numbers);
}

static riffle_status run_take(riffle_queue *queue, const void *job, const riffle_plan *plan,
                              riffle_address scratch)
{
    return riffle_gpu_run_sweep(launch, "take.cl", queue, job, plan, scratch);
}

const riffle_kernel riffle_gpu_take = {SWEEP_PARAMETERS(2), plan_take, run_take};
