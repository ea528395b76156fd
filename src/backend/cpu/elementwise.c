/* A program that only stores. */
#include "backend/cpu/sweep.h"

typedef struct elementwise_work {
    const riffle_sweep *sweep;
    riffle_storing storing;
} elementwise_work;

static void run_share(void *context, size_t share)
{
    const elementwise_work *work = context;
    riffle_evaluator evaluator;
    riffle_start_worker(&evaluator, work->sweep, share, work->storing);
    EACH_TILE_OF_SHARE (begin, count, work->sweep, share)
        riffle_evaluate(&evaluator, begin, count);
    if (work->storing == RIFFLE_STREAM_STORES) riffle_kernels_for(1)->fence();
}

/* An array that is read and then written is in the cache by then. */
static bool stores_in_place(const riffle_program *program)
{
    for (size_t a = 0; a < program->array_count; a++)
        for (size_t b = 0; b < a; b++)
            if (riffle_same_address(program->arrays[a].address, program->arrays[b].address) &&
                a == program->steps[program->step_count - 1].array)
                return true;
    return false;
}

static riffle_status sweep_elements(const riffle_sweep *sweep, const riffle_plan *plan)
{
    const riffle_program *program = &sweep->job->program;
    bool streams =
        riffle_should_stream(plan, sweep->count * program->widest * program->array_count) &&
        !stores_in_place(program);
    riffle_each_share(run_share,
                      &(elementwise_work){sweep, streams ? RIFFLE_STREAM_STORES : RIFFLE_STORE},
                      sweep);
    return RIFFLE_OK;
}

static riffle_status plan_elementwise(const riffle_device *device, const void *job,
                                      riffle_plan *plan)
{
    (void)device;
    riffle_plan_sweep(job, 0, plan);
    return RIFFLE_OK;
}

static riffle_status run_elementwise(riffle_queue *queue, const void *job, const riffle_plan *plan,
                                     riffle_address scratch)
{
    return riffle_run_sweep(sweep_elements, queue, job, plan, scratch);
}

const riffle_kernel riffle_cpu_elementwise = {SWEEP_PARAMETERS(2), plan_elementwise,
                                              run_elementwise};
