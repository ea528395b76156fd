/* Merge and sort of byte strings and records on the CPU. Each thread is one walker. */
#include "backend/compare_sort.h"

#include "backend/cpu/pieces.h"
#include "base/pool.h"

#include "backend/gpu/kernels/compare_sort.cl"

enum { THREAD_BYTES };

typedef struct comparing {
    const riffle_compare_sort_job *job;
    const riffle_plan *plan;
    size_t threads; /* of this merge */
    key_list verified[2];
    key_kind kind;
    opaque_merge merge;
    opaque_sort sort;
    const riffle_sort_step *step;
    atomic_bool disorder;
} comparing;

/* A thread verifies its share of each side, in all rows. */
static bool is_sorted_share(const comparing *work, key_list side, size_t share)
{
    size_t total = work->job->merge.rows * side.count,
           end = share_start(total, work->threads, share + 1);
    for (size_t begin = share_start(total, work->threads, share), stop; begin < end; begin = stop) {
        stop = min_size(begin - begin % side.count + side.count, end);
        if (!riffle_keys_are_sorted(
                &work->kind, part_of(work->kind, side, begin - (begin % side.count > 0), stop)))
            return false;
    }
    return true;
}

static void merge_share(void *context, size_t share, size_t begin, size_t end)
{
    comparing *work = context;
    key_kind kind = work->kind;
    kind.opaque = true;
    merge_opaque(kind, work->merge, begin, end);
    for (size_t side = 0; side < 2; side++)
        if (!is_sorted_share(work, work->verified[side], share))
            atomic_store(&work->disorder, true);
}

static riffle_status merge_pair(void *context, const riffle_run *a, const riffle_run *b,
                                const riffle_run *out)
{
    comparing *work = context;
    const riffle_keyed *base = &work->job->base;
    const riffle_merge_job *job = &work->job->merge;
    const riffle_list lists[] = {riffle_merged_list(job, a), riffle_merged_list(job, b),
                                 riffle_merged_list(job, out)};
    key_list sides[2];
    for (size_t side = 0; side < 2; side++) {
        TRY(riffle_open_list(base, &lists[side], &sides[side]));
        work->verified[side] = base->verify && lists[side].name ? sides[side] : (key_list){0};
    }
    work->merge = (opaque_merge){sides[0],
                                 sides[1],
                                 riffle_host_pointer(a->values),
                                 riffle_host_pointer(b->values),
                                 riffle_host_pointer(out->keys),
                                 riffle_host_pointer(out->values),
                                 job->value_bytes,
                                 job->indices};
    size_t total = sides[0].count + sides[1].count;
    work->threads = riffle_threads_for(job->rows * total * work->kind.order.bytes,
                                       work->plan->parameters[THREAD_BYTES]);
    riffle_parallel_shares(merge_share, work, job->rows * total, work->threads);
    return riffle_finish_list(base, &lists[2], total);
}

static void step_share(void *context, size_t share, size_t begin, size_t end)
{
    (void)share;
    const comparing *work = context;
    const riffle_sort_step *step = work->step;
    sort_entry *entries = (sort_entry *)riffle_host_pointer(step->entries);
    void *to = riffle_host_pointer(step->to);
    key_kind kind = work->kind;
    kind.opaque = true;
    if (step->action == RIFFLE_MAKE_ENTRIES)
        make_entries(kind, work->sort.keys, entries, begin, end);
    else if (step->action == RIFFLE_MERGE_ENTRIES)
        merge_entries(kind, work->sort, entries, to, step->size, begin, end);
    else if (step->action == RIFFLE_GATHER_ITEMS)
        gather_items(entries, riffle_host_pointer(step->from), to, step->size, begin, end);
    else
        write_indices(work->sort, entries, to, begin, end);
}

static riffle_status sort_step(void *context, const riffle_sort_step *step)
{
    comparing *work = context;
    work->step = step;
    riffle_parallel_shares(step_share, work, work->sort.keys.count, work->plan->tiles);
    return RIFFLE_OK;
}

static riffle_status compare_all(const riffle_compare_sort_job *job, const riffle_plan *plan,
                                 riffle_address scratch)
{
    const riffle_sort_job *sort = &job->sort;
    comparing work = {job, plan, .kind = job->base.kind};
    if (!job->merges)
        work.sort = (opaque_sort){{riffle_host_pointer(sort->columns->keys), sort->count},
                                  (const index_cell *)riffle_host_pointer(sort->offsets),
                                  sort->segments,
                                  sort->length};
    for (size_t s = 0; work.sort.offsets && s <= sort->segments; s++) {
        riffle_checked_input input = riffle_offsets_input(sort, 0);
        if (is_bad_offset(work.sort, s)) return riffle_fail_at(&input, s);
    }
    TRY(riffle_run_compare_sort(job, &(riffle_compare_steps){merge_pair, sort_step, &work},
                                scratch));
    if (!atomic_load(&work.disorder)) return RIFFLE_OK;
    for (size_t r = 0; r < job->merge.run_count; r++) {
        riffle_list run = riffle_merged_list(&job->merge, &job->merge.runs[r]);
        TRY(riffle_locate_disorder(&job->base, &run, 1, job->merge.rows));
    }
    return riffle_fail_disorder(&job->base, NULL, 0);
}

static riffle_status plan_compare_sort(const riffle_device *device, const void *description,
                                       riffle_plan *plan)
{
    (void)device;
    const riffle_compare_sort_job *job = description;
    plan->tiles = riffle_threads_for(riffle_compare_sort_count(job) * sizeof(sort_entry),
                                     plan->parameters[THREAD_BYTES]);
    plan->scratch_bytes = riffle_compare_sort_scratch(job);
    return RIFFLE_OK;
}

static riffle_status run_compare_sort(riffle_queue *queue, const void *job, const riffle_plan *plan,
                                      riffle_address scratch)
{
    return riffle_cpu_report(queue, compare_all(job, plan, scratch));
}

const riffle_kernel riffle_cpu_compare_sort = {
    {1, {[THREAD_BYTES] = {"thread_bytes", 1, (size_t)1 << 40}}},
    plan_compare_sort,
    run_compare_sort};
