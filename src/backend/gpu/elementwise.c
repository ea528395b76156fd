/* Launches kernels/elementwise.cl. */
#include "backend/gpu/sweep.h"

static riffle_status plan_elementwise(const riffle_device *device, const void *description,
                                      riffle_plan *plan)
{
    const riffle_sweep_job *job = description;
    return riffle_gpu_plan_sweep(device, job, riffle_blocks_for(plan, job->program.count), 0, plan);
}

static riffle_status launch(riffle_gpu_sweep *sweep)
{
    uint64_t numbers[RIFFLE_PROGRAM_ARGUMENTS] = {0}, blocks = 0;
    riffle_source_print(&sweep->source, "#define EACH_PROGRAM(RUN)");
    for (size_t j = 0; j < sweep->job_count; j++) {
        riffle_source_print(&sweep->source, " RUN(%zu)", j);
        blocks += numbers[j + 1] = riffle_blocks_for(sweep->plan, sweep->job[j].program.count);
    }
    riffle_source_print(&sweep->source, "\n");
    return riffle_launch_sweep(sweep, "elementwise", blocks, NULL, 0, numbers,
                               sweep->job_count + 1);
}

riffle_status riffle_gpu_store_all(riffle_queue *queue, const riffle_sweep_job *jobs, size_t count,
                                   const riffle_plan *plan)
{
    return riffle_gpu_run_sweeps(launch, "elementwise.cl",
                                 &(riffle_gpu_sweep){(riffle_gpu_queue *)queue, jobs, plan}, count);
}

static riffle_status run_elementwise(riffle_queue *queue, const void *job, const riffle_plan *plan,
                                     riffle_address scratch)
{
    return (void)scratch, riffle_gpu_store_all(queue, job, 1, plan);
}

const riffle_kernel riffle_gpu_elementwise = {SWEEP_PARAMETERS(2), plan_elementwise,
                                              run_elementwise};
