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
    riffle_source_print(&sweep->source, "#define EACH_PROGRAM(RUN) RUN(0)\n");
    const uint64_t blocks[] = {0, sweep->plan->tiles};
    return riffle_launch_sweep(sweep, "elementwise", sweep->plan->tiles, NULL, 0, blocks, 2);
}

static riffle_status run_elementwise(riffle_queue *queue, const void *job, const riffle_plan *plan,
                                     riffle_address scratch)
{
    return riffle_gpu_run_sweep(launch, "elementwise.cl", queue, job, plan, scratch);
}

const riffle_kernel riffle_gpu_elementwise = {SWEEP_PARAMETERS(2), plan_elementwise,
                                              run_elementwise};
