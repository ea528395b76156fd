/* Launches kernels/search.cl. */
#include "backend/gpu/walkers.h"

static riffle_status plan_search(const riffle_device *device, const void *description,
                                 riffle_plan *plan)
{
    const riffle_search_job *job = description;
    return riffle_plan_walk(device, max_size(job->keys.capacity, job->needles.capacity), plan);
}

static riffle_status launch_search(riffle_walk *walk)
{
    const riffle_search_job *job = (const riffle_search_job *)walk->job;
    size_t shift = riffle_node_shift(job->base.kind.order.bytes);
    TRY(riffle_check_input(walk, &job->keys));
    if (job->builds)
        return LAUNCH_WALKERS(walk, "build_tree", job->keys.capacity >> shift, {&job->keys},
                              ADDRESSES(job->tree), NUMBERS(shift));
    TRY(riffle_check_rows(walk, &job->needles, 1, false));
    return LAUNCH_WALKERS(walk, "search", job->needles.capacity,
                          {&job->keys, &job->needles, &job->out}, ADDRESSES(job->tree),
                          NUMBERS(shift, job->right, job->finds));
}

static riffle_status run_search(riffle_queue *queue, const void *job, const riffle_plan *plan,
                                riffle_address scratch)
{
    return riffle_run_walk(launch_search, (riffle_walk_source){"search.cl"}, queue, job, plan,
                           scratch);
}

const riffle_kernel riffle_gpu_search = {WALK_PARAMETERS, plan_search, run_search};
