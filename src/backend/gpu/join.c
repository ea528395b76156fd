/* Launches kernels/join.cl. For groups, the right rows are first sorted by their columns. */
#include "backend/gpu/walkers.h"

typedef struct join_scratch {
    riffle_address starts, sizes;
    size_t group_bytes;
    riffle_address left_groups, right_groups;
    riffle_sort_column columns[RIFFLE_MAX_BY];
    riffle_sort_job sort;
    riffle_operation sorting; /* with no job if there is nothing to sort */
} join_scratch;

static void lay_out(const riffle_join_job *job, riffle_address *rest, join_scratch *own)
{
    size_t left = job->left.capacity, right = job->right.capacity;
    *own = (join_scratch){0};
    if (!riffle_is_asof(job->how)) {
        own->starts = riffle_carve(rest, left * sizeof(uint64_t));
        own->sizes = riffle_carve(rest, left * sizeof(uint64_t));
    }
    if (!job->by_count || job->only_counts || !right) return;
    for (size_t c = 0; c < job->by_count; c++) {
        own->group_bytes += job->by[c].bytes;
        own->columns[c] = (riffle_sort_column){
            riffle_order_of(riffle_integer_type(job->by[c].bytes, false), false), job->by[c].right};
    }
    own->left_groups = riffle_carve(rest, left * own->group_bytes);
    own->right_groups = riffle_carve(rest, right * own->group_bytes);
    /* The sort plans by whether its outputs have memory. */
    if (!rest->memory) rest->memory = own;
    own->sort = (riffle_sort_job){job->base.name,
                                  own->columns,
                                  job->by_count,
                                  right,
                                  1,
                                  right,
                                  .indices = riffle_carve(rest, right * sizeof(uint64_t))};
    own->sorting = (riffle_operation){job->base.name,
                                      RIFFLE_OP_SORT,
                                      {job->by->bytes, sizeof(int64_t), floor_log2(right)},
                                      .job = &own->sort};
}

static riffle_status plan_join(const riffle_device *device, const void *description,
                               riffle_plan *plan)
{
    const riffle_join_job *job = description;
    const riffle_order *order = &job->base.kind.order;
    if (((const riffle_gpu *)device)->lacks_doubles && order->infinity && order->bytes == 8 &&
        (job->how == RIFFLE_JOIN_NEAREST || job->tolerance != UINT64_MAX))
        return riffle_fail(RIFFLE_ERROR_UNAVAILABLE, "distances need f64, which %s lacks",
                           device->info.name);
    riffle_address rest = {0};
    join_scratch own;
    lay_out(job, &rest, &own);
    plan->scratch_bytes = rest.offset;
    if (own.sorting.job) TRY(riffle_plan_nested(device, &own.sorting, &plan->scratch_bytes));
    if (!riffle_is_asof(job->how))
        TRY(riffle_plan_sums(device, job->left.capacity, &plan->scratch_bytes));
    return riffle_plan_walk(
        device, max_size(max_size(job->left.capacity, job->right.capacity), job->out.capacity),
        plan);
}

static riffle_status join_equal(const riffle_walk *walk, const riffle_join_job *job,
                                const join_scratch *own)
{
    size_t rows = job->left.capacity, most;
    if (__builtin_mul_overflow(rows, max_size(job->right.capacity, 1), &most)) most = SIZE_MAX;
    TRY(LAUNCH_WALKERS(walk, "find_ranges", rows, {&job->left, &job->right},
                       ADDRESSES(own->starts, own->sizes),
                       NUMBERS(job->how, INT64_MAX / max_size(rows, 1))));
    TRY(riffle_run_sums(walk, own->sizes, rows));
    riffle_address faults;
    TRY(riffle_log_output(walk, &job->out, most, &faults));
    return LAUNCH_WALKERS(walk, "write_pairs", min_size(job->out.capacity, most), {&job->out},
                          ADDRESSES(job->right_indices, own->starts, own->sizes, faults),
                          NUMBERS(rows));
}

static riffle_status join_asof(const riffle_walk *walk, const riffle_join_job *job,
                               const join_scratch *own)
{
    for (size_t c = 0, place = 0; own->group_bytes && c < job->by_count;
         place += job->by[c++].bytes) {
        const riffle_list columns[] = {{job->by[c].left, .capacity = job->left.capacity},
                                       {job->by[c].right, .capacity = job->right.capacity}};
        for (size_t side = 0; side < 2; side++)
            TRY(LAUNCH_WALKERS(
                walk, "pack_groups", columns[side].capacity, {&columns[side]},
                ADDRESSES(riffle_advance(side ? own->right_groups : own->left_groups, place)),
                NUMBERS(job->by[c].bytes, own->group_bytes)));
    }
    if (own->sorting.job) TRY(riffle_run_nested(walk, &own->sorting));
    riffle_address faults;
    TRY(riffle_log_output(walk, &job->out, job->left.capacity, &faults));
    return LAUNCH_WALKERS(walk, "asof", min_size(job->left.capacity, job->out.capacity),
                          {&job->left, &job->right, &job->out},
                          ADDRESSES(job->right_indices, own->left_groups, own->right_groups,
                                    own->sort.indices, faults),
                          NUMBERS(own->group_bytes, job->how, job->tolerance));
}

static riffle_status launch_join(riffle_walk *walk)
{
    const riffle_join_job *job = (const riffle_join_job *)walk->job;
    join_scratch own;
    lay_out(job, &walk->scratch, &own);
    TRY(riffle_check_input(walk, &job->left));
    TRY(riffle_check_input(walk, &job->right));
    return (riffle_is_asof(job->how) ? join_asof : join_equal)(walk, job, &own);
}

static riffle_status run_join(riffle_queue *queue, const void *job, const riffle_plan *plan,
                              riffle_address scratch)
{
    return riffle_run_walk(launch_join, (riffle_walk_source){"join.cl"}, queue, job, plan, scratch);
}

const riffle_kernel riffle_gpu_join = {WALK_PARAMETERS, plan_join, run_join};
