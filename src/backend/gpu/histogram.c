/* Launches kernels/histogram.cl. */
#include "backend/gpu/sweep.h"

/* As in the kernel. */
enum { LOCAL_BINS = 4096 };

static riffle_status plan_histogram(const riffle_device *device, const void *description,
                                    riffle_plan *plan)
{
    const riffle_sweep_job *job = description;
    return riffle_gpu_plan_sweep(device, job, riffle_blocks_for(plan, job->program.count),
                                 LOCAL_BINS * sizeof(uint32_t), plan);
}

static riffle_status launch(riffle_gpu_sweep *sweep)
{
    const riffle_sweep_job *job = sweep->job;
    const riffle_bins *bins = &job->bins;
    uint64_t numbers[] = {job->length, bins->narrow_product, bins->narrow_edge, 0, 0, 0, 0};
    memcpy(numbers + 3, (double[]){bins->low, bins->high, bins->step, bins->scale},
           4 * sizeof(double));
    const riffle_address addresses[] = {
        job->out, riffle_sweep_faults(sweep->queue, job, RIFFLE_OP_HISTOGRAM)};
    riffle_source_print(&sweep->source, "#define EQUAL_BINS %d\n", bins->step > 0);
    TRY(LAUNCH_SWEEP(sweep, "clear_counts", riffle_blocks_for(sweep->plan, job->length), addresses,
                     numbers));
    return LAUNCH_SWEEP(sweep, "count", sweep->plan->tiles, addresses, numbers);
}

static riffle_status run_histogram(riffle_queue *queue, const void *job, const riffle_plan *plan,
                                   riffle_address scratch)
{
    return riffle_gpu_run_sweep(launch, "histogram.cl", queue, job, plan, scratch);
}

const riffle_kernel riffle_gpu_histogram = {SWEEP_PARAMETERS(2), plan_histogram, run_histogram};
