/* Launches kernels/sets.cl, for each step of the chain. */
#include "backend/gpu/walkers.h"

/* As set_span, for lists that are full. */
static size_t most_results(const riffle_sets_job *job, const riffle_set_step *step)
{
    size_t a = step->a->capacity, b = step->b->capacity;
    return job->keeps & RIFFLE_ONLY_B ? a + b : job->keeps & RIFFLE_ONLY_A ? a : min_size(a, b);
}

/* No step has more walkers than the first. */
static size_t most_walkers(const riffle_set_chain *chain, const riffle_plan *plan)
{
    riffle_set_step first = riffle_step_of(chain, 0);
    return riffle_walkers_for(plan, most_results(chain->job, &first));
}

static riffle_status plan_sets(const riffle_device *device, const void *description,
                               riffle_plan *plan)
{
    const riffle_sets_job *job = description;
    riffle_address rest = {0};
    riffle_set_chain chain;
    riffle_carve_chain(job, &rest, &chain);
    riffle_carve(&rest, most_walkers(&chain, plan) * sizeof(uint64_t));
    plan->scratch_bytes = rest.offset;
    TRY(riffle_plan_sums(device, most_walkers(&chain, plan), &plan->scratch_bytes));
    size_t total = 0;
    for (size_t l = 0; l < job->list_count; l++)
        total = job->list_count == 2 ? total + job->lists[l].capacity
                                     : max_size(total, job->lists[l].capacity);
    return riffle_plan_walk(device, max_size(total, job->out.capacity), plan);
}

static riffle_status launch_sets(riffle_walk *walk)
{
    const riffle_sets_job *job = (const riffle_sets_job *)walk->job;
    riffle_set_chain chain;
    riffle_carve_chain(job, &walk->scratch, &chain);
    riffle_address counts =
        riffle_carve(&walk->scratch, most_walkers(&chain, walk->plan) * sizeof(uint64_t));
    for (size_t l = 0; l < job->list_count; l++)
        TRY(riffle_check_input(walk, &job->lists[l]));
    for (size_t s = 0; s < chain.steps; s++) {
        riffle_set_step step = riffle_step_of(&chain, s);
        size_t span = most_results(job, &step), walkers = riffle_walkers_for(walk->plan, span);
        riffle_address faults = {0};
        for (size_t writing = 0; writing < 2; writing++) {
            if (writing) TRY(riffle_run_sums(walk, counts, walkers));
            if (writing) TRY(riffle_log_output(walk, step.out, span, &faults));
            TRY(LAUNCH_WALKERS(walk, "sets", span, {step.a, step.b, step.out},
                               ADDRESSES(counts, faults), NUMBERS(walkers, job->keeps, writing)));
        }
    }
    return riffle_find_indices(job, &riffle_gpu_search, &walk->queue->base, walk->plan);
}

static riffle_status run_sets(riffle_queue *queue, const void *job, const riffle_plan *plan,
                              riffle_address scratch)
{
    return riffle_run_walk(launch_sets, (riffle_walk_source){"sets.cl"}, queue, job, plan, scratch);
}

const riffle_kernel riffle_gpu_sets = {WALK_PARAMETERS, plan_sets, run_sets};
