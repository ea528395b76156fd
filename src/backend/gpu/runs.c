/* Launches kernels/runs.cl. */
#include "backend/gpu/walkers.h"

/* As in the kernel. */
enum { VALUE_UNSIGNED, VALUE_SIGNED, VALUE_TIME, VALUE_F16 };
#define FOLD_FANOUT 8
#define TEXT_OF(name) #name
#define DEFINITION_OF(name) "#define " #name " " TEXT_OF(name) "\n"

typedef struct runs_scratch {
    riffle_address counts, starts, tree;
} runs_scratch;

static bool has_tree(const riffle_runs_job *job) { return job->fold < RIFFLE_RUN_FIRST; }

static runs_scratch lay_out(const riffle_runs_job *job, const riffle_plan *plan,
                            riffle_address *rest)
{
    size_t count = job->keys.capacity;
    runs_scratch own = {riffle_carve(rest, riffle_walkers_for(plan, count) * sizeof(uint64_t))};
    if (job->fold != RIFFLE_RUN_NOTHING)
        own.starts =
            riffle_carve(rest, (min_size(count, job->out.capacity) + 1) * sizeof(uint64_t));
    if (has_tree(job)) own.tree = riffle_carve(rest, count / (FOLD_FANOUT - 1) * sizeof(uint64_t));
    return own;
}

static riffle_status plan_runs(const riffle_device *device, const void *description,
                               riffle_plan *plan)
{
    const riffle_runs_job *job = description;
    if (has_tree(job) && job->value_type == RIFFLE_F64 &&
        ((const riffle_gpu *)device)->lacks_doubles)
        return riffle_fail(RIFFLE_ERROR_UNAVAILABLE, "the values need f64, which %s lacks",
                           device->info.name);
    riffle_address rest = {0};
    lay_out(job, plan, &rest);
    plan->scratch_bytes = rest.offset;
    TRY(riffle_plan_sums(device, riffle_walkers_for(plan, job->keys.capacity),
                         &plan->scratch_bytes));
    return riffle_plan_walk(device, job->keys.capacity, plan);
}

static riffle_status fold_values(const riffle_walk *walk, const riffle_runs_job *job,
                                 const runs_scratch *own)
{
    riffle_type given = job->value_type;
    size_t type = riffle_is_float(given)    ? VALUE_F16 + (given - RIFFLE_F16)
                  : given == RIFFLE_TIME64  ? VALUE_TIME
                  : riffle_is_signed(given) ? VALUE_SIGNED
                                            : VALUE_UNSIGNED;
    riffle_address below = {0};
    riffle_list level = {own->tree, .capacity = has_tree(job) ? job->keys.capacity : 0};
    while (level.capacity /= FOLD_FANOUT) {
        TRY(LAUNCH_WALKERS(walk, "fold_level", level.capacity, {&level},
                           ADDRESSES(job->values, below),
                           NUMBERS(job->value_bytes, type, job->fold)));
        below = level.items;
        level.items = riffle_advance(below, level.capacity * sizeof(uint64_t));
    }
    riffle_list results = {job->out_values, job->out.length, job->out.capacity};
    return LAUNCH_WALKERS(walk, "fold_runs", min_size(job->keys.capacity, job->out.capacity),
                          {&results}, ADDRESSES(own->starts, job->values, own->tree),
                          NUMBERS(job->value_bytes, type, job->fold, job->keys.capacity));
}

static riffle_status launch_runs(riffle_walk *walk)
{
    const riffle_runs_job *job = (const riffle_runs_job *)walk->job;
    size_t count = job->keys.capacity, walkers = riffle_walkers_for(walk->plan, count);
    runs_scratch own = lay_out(job, walk->plan, &walk->scratch);
    TRY(riffle_check_input(walk, &job->keys));
    riffle_address faults = {0};
    for (size_t writing = 0; writing < 2; writing++) {
        if (writing) TRY(riffle_run_sums(walk, own.counts, walkers));
        if (writing) TRY(riffle_log_output(walk, &job->out, count, &faults));
        TRY(LAUNCH_WALKERS(walk, "find_runs", count, {&job->keys, &job->out},
                           ADDRESSES(own.counts, own.starts, faults), NUMBERS(walkers, writing)));
    }
    return job->fold == RIFFLE_RUN_NOTHING ? RIFFLE_OK : fold_values(walk, job, &own);
}

static riffle_status run_runs(riffle_queue *queue, const void *job, const riffle_plan *plan,
                              riffle_address scratch)
{
    unsigned long types =
        1UL << RIFFLE_U64 | 1UL << RIFFLE_I64 | 1UL << RIFFLE_TIME64 | 1UL << RIFFLE_F32;
    if (!((const riffle_gpu *)queue->device)->lacks_doubles) types |= 1UL << RIFFLE_F64;
    return riffle_run_walk(launch_runs,
                           (riffle_walk_source){"runs.cl", types, DEFINITION_OF(FOLD_FANOUT)},
                           queue, job, plan, scratch);
}

const riffle_kernel riffle_gpu_runs = {WALK_PARAMETERS, plan_runs, run_runs};
