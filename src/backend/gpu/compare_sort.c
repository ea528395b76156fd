/* Launches kernels/compare_sort.cl. */
#include "backend/compare_sort.h"

#include "backend/gpu/walkers.h"

static const riffle_compare_sort_job *job_of(const riffle_walk *walk)
{
    return (const riffle_compare_sort_job *)walk->job;
}

static riffle_status merge_pair(void *context, const riffle_run *a, const riffle_run *b,
                                const riffle_run *out)
{
    const riffle_merge_job *job = &job_of(context)->merge;
    const riffle_list lists[] = {riffle_merged_list(job, a), riffle_merged_list(job, b),
                                 riffle_merged_list(job, out)};
    return LAUNCH_WALKERS(context, "merge_pair", job->rows * out->capacity,
                          {lists, lists + 1, lists + 2},
                          ADDRESSES(a->values, b->values, out->values),
                          NUMBERS(job->rows, job->value_bytes, job->indices));
}

static riffle_status sort_step(void *context, const riffle_sort_step *step)
{
    const riffle_sort_job *job = &job_of(context)->sort;
    const riffle_list keys = {job->columns->keys, .capacity = job->count};
    return LAUNCH_WALKERS(context, "sort_step",
                          step->action == RIFFLE_CHECK_OFFSETS ? job->segments + 1 : job->count,
                          {&keys}, ADDRESSES(job->offsets, step->entries, step->from, step->to),
                          NUMBERS(job->segments, job->length, step->action, step->size));
}

static riffle_status launch_compare_sort(riffle_walk *walk)
{
    const riffle_compare_sort_job *job = job_of(walk);
    for (size_t r = 0; r < job->merge.run_count; r++) {
        riffle_list run = riffle_merged_list(&job->merge, &job->merge.runs[r]);
        TRY(riffle_check_rows(walk, &run, job->merge.rows, job->base.verify));
    }
    if (job->sort.offsets.memory) {
        riffle_sort_step check = {RIFFLE_CHECK_OFFSETS};
        TRY(riffle_log_input(walk, riffle_offsets_input(&job->sort, 0), job->sort.segments,
                             &check.to));
        TRY(sort_step(walk, &check));
    }
    return riffle_run_compare_sort(job, &(riffle_compare_steps){merge_pair, sort_step, walk},
                                   walk->scratch);
}

static riffle_status plan_compare_sort(const riffle_device *device, const void *description,
                                       riffle_plan *plan)
{
    const riffle_compare_sort_job *job = description;
    plan->scratch_bytes = riffle_compare_sort_scratch(job);
    return riffle_plan_walk(device,
                            max_size(riffle_compare_sort_count(job), job->sort.segments + 1), plan);
}

static riffle_status run_compare_sort(riffle_queue *queue, const void *description,
                                      const riffle_plan *plan, riffle_address scratch)
{
    const riffle_compare_sort_job *job = description;
    riffle_status status = riffle_run_walk(
        launch_compare_sort, (riffle_walk_source){"compare_sort.cl", .comparison = job->source},
        queue, &job->base, plan, scratch);
    if (status != RIFFLE_ERROR_DEVICE || !job->source) return status;
    return riffle_fail(status, "%s: the source of the comparison could not be built or run: %s",
                       job->base.name, riffle_last_error());
}

const riffle_kernel riffle_gpu_compare_sort = {WALK_PARAMETERS, plan_compare_sort,
                                               run_compare_sort};
