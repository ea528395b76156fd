/* A program that only stores. */
#include "backend/cpu/sweep.h"

typedef struct elementwise_work {
    const riffle_sweep *sweep;
    riffle_storing storing;
} elementwise_work;

/* Vectors that straddle cache lines are slow, and large arrays tend to be misaligned alike.
 * Streamed stores suffer most. */
static size_t elements_to_line(const riffle_program *program, riffle_storing storing)
{
    for (size_t s = 0; s < program->step_count; s++) {
        const riffle_step *step = &program->steps[s];
        size_t bytes = riffle_type_bytes(step->type);
        if (step->array == RIFFLE_NO_ARRAY || program->arrays[step->array].rank ||
            (storing == RIFFLE_STREAM_STORES ? step->code == RIFFLE_STEP_LOAD
                                             : bytes != program->widest))
            continue;
        uintptr_t start = (uintptr_t)riffle_host_pointer(program->arrays[step->array].address);
        return -start % CACHE_LINE >> floor_log2(bytes);
    }
    return 0;
}

static void run_share(void *context, size_t share)
{
    const elementwise_work *work = context;
    riffle_evaluator evaluator;
    riffle_start_worker(&evaluator, work->sweep, share, work->storing);
    size_t first = riffle_share_of_tiles(work->sweep, share),
           last = riffle_share_of_tiles(work->sweep, share + 1);
    size_t lead =
        last - first > 4 * RIFFLE_TILE ? elements_to_line(evaluator.program, work->storing) : 0;
    if (lead) riffle_evaluate(&evaluator, first, lead);
    if (evaluator.takes_any_count)
        riffle_evaluate(&evaluator, first + lead, last - first - lead);
    else
        EACH_TILE (begin, count, first + lead, last)
            riffle_evaluate(&evaluator, begin, count);
    if (work->storing == RIFFLE_STREAM_STORES) riffle_kernels_for(1)->fence();
}

/* Its output is too small a part of its traffic. */
static bool narrows_much(const riffle_program *program)
{
    return 4 * riffle_type_bytes(program->steps[program->step_count - 1].type) <= program->widest;
}

static riffle_status sweep_elements(const riffle_sweep *sweep, const riffle_plan *plan)
{
    const riffle_program *program = &sweep->job->program;
    /* An array that is read and then written is in the cache by then. */
    bool streams =
        riffle_should_stream(plan, sweep->count * program->widest * program->array_count) &&
        !riffle_stores_in_place(program) && !narrows_much(program);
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
