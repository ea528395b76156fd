/* Launches kernels/chains.cl, for any number of independent programs that only store or that end in
 * a reduction. Reductions go on level by level, until each result is one number. */
#include "backend/fused.h"
#include "backend/gpu/sweep.h"
#include "backend/scratch.h"

/* As in the kernel. They fix the order of a sum, and so cannot be tuned. */
enum { LANES = 256, PER_LANE = 64, LEAST_PER_LANE = 4 };

_Static_assert(RIFFLE_SHARED_ARGUMENTS < RIFFLE_MAX_ARGUMENTS, "the kernel has one of its own");

typedef struct level {
    size_t length, lanes, chunks, blocks;
    riffle_address from, to;
} level;

/* Neighbouring lanes must read neighbouring elements: those of one row, or of several columns. */
static level level_for(const riffle_sweep_job *job, size_t length, riffle_address from,
                       riffle_address *scratch)
{
    size_t lanes = 1;
    while (job->inner == 1 && lanes < LANES && lanes * LEAST_PER_LANE < length)
        lanes *= 2;
    size_t chunks = max_size(1, divide_up(length, lanes * PER_LANE)),
           results = job->outer * chunks * job->inner,
           bytes = riffle_type_bytes(
                       riffle_partial_type(riffle_result_type(&job->program, 0), job->fold)) +
                   job->gives_indices * sizeof(uint64_t);
    return (level){length, lanes,
                   chunks, divide_up(results * lanes, LANES),
                   from,   chunks > 1 ? riffle_carve(scratch, results * bytes) : job->out};
}

static level first_level(const riffle_sweep_job *job, const riffle_plan *plan,
                         riffle_address *scratch)
{
    return riffle_folds(job) ? level_for(job, job->length, (riffle_address){0}, scratch)
                             : (level){.blocks = riffle_blocks_for(plan, job->program.count)};
}

/* After the last comes one without blocks. */
static level next_level(const riffle_sweep_job *job, const level *own, riffle_address *scratch)
{
    return own->chunks > 1 ? level_for(job, own->chunks, own->to, scratch) : (level){0};
}

riffle_status riffle_gpu_plan_chains(const riffle_device *device, const riffle_sweep_job *jobs,
                                     size_t count, riffle_plan *plan)
{
    riffle_address rest = {0};
    size_t blocks = 0;
    for (const riffle_sweep_job *job = jobs; job < jobs + count; job++) {
        level own = first_level(job, plan, &rest);
        blocks += own.blocks;
        while (own.blocks)
            own = next_level(job, &own, &rest);
        TRY(riffle_gpu_plan_sweep(device, job, blocks,
                                  riffle_folds(job) ? 2 * sizeof(uint64_t) * LANES : 0, plan));
    }
    plan->scratch_bytes = rest.offset;
    return RIFFLE_OK;
}

/* As riffle_chain_arguments counts them. */
static void pass_level(riffle_arguments *arguments, const riffle_sweep_job *job, const level *own,
                       riffle_address faults)
{
    riffle_pass_number(arguments, own->blocks);
    if (!riffle_folds(job)) return;
    const riffle_address addresses[] = {own->from, own->to, faults};
    const uint64_t numbers[] = {job->outer, own->length, job->inner, floor_log2(own->lanes | 1),
                                own->chunks};
    riffle_pass_all(arguments, addresses, COUNT_OF(addresses), numbers, COUNT_OF(numbers));
}

static riffle_status launch(riffle_gpu_sweep *sweep)
{
    const riffle_sweep_job *jobs = sweep->job;
    level levels[RIFFLE_MOST_SHARING];
    riffle_address faults[RIFFLE_MOST_SHARING];
    sweep->source.part = "chain.cl";
    for (size_t j = 0; j < sweep->job_count; j++) {
        levels[j] = first_level(&jobs[j], sweep->plan, &sweep->scratch);
        bool may_be_empty =
            riffle_folds(&jobs[j]) && jobs[j].program.length.memory && jobs[j].fold != RIFFLE_SUM;
        faults[j] = may_be_empty ? riffle_sweep_faults(sweep->queue, &jobs[j], RIFFLE_OP_REDUCE)
                                 : (riffle_address){0};
    }
    for (;;) {
        riffle_arguments arguments = {.count = 1};
        size_t blocks = 0;
        for (size_t j = 0; j < sweep->job_count; j++) {
            pass_level(&arguments, &jobs[j], &levels[j], faults[j]);
            blocks += levels[j].blocks;
            levels[j] = next_level(&jobs[j], &levels[j], &sweep->scratch);
        }
        if (!blocks) return RIFFLE_OK;
        TRY(riffle_source_launch(&sweep->source, sweep->queue, &sweep->variant, "run_chains",
                                 blocks, sweep->plan->parameters[SWEEP_BLOCK_SIZE], &arguments));
    }
}

riffle_status riffle_gpu_run_chains(riffle_queue *queue, const riffle_sweep_job *jobs, size_t count,
                                    const riffle_plan *plan, riffle_address scratch)
{
    size_t room = RIFFLE_SHARED_ARGUMENTS;
    for (size_t j = 0; j < count; j++)
        room -= riffle_chain_arguments(&jobs[j]);
    return riffle_gpu_run_sweeps(
        launch, "chains.cl", &(riffle_gpu_sweep){(riffle_gpu_queue *)queue, jobs, plan, scratch},
        count, room);
}

static riffle_status plan_chain(const riffle_device *device, const void *job, riffle_plan *plan)
{
    return riffle_gpu_plan_chains(device, job, 1, plan);
}

static riffle_status run_chain(riffle_queue *queue, const void *job, const riffle_plan *plan,
                               riffle_address scratch)
{
    return riffle_gpu_run_chains(queue, job, 1, plan, scratch);
}

const riffle_kernel riffle_gpu_elementwise = {SWEEP_PARAMETERS(2), plan_chain, run_chain},
                    riffle_gpu_reduce = {SWEEP_PARAMETERS(1), plan_chain, run_chain};
