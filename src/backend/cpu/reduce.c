/* Reductions along rows. A row is a tree whose leaves are tiles and whose nodes have up to a tile
 * of children, so one kernel folds every level, and the shape alone decides the order of a sum. */
#include "backend/cpu/reduce.h"

/* Shares that differ by one in this many are even enough. */
enum { LEAST_PER_THREAD = 8 };

/* Fewer leaves do not repay looking for a chance to stop. */
enum { LEAST_STOPPED = 32 };

void riffle_write_results(const riffle_sweep_job *job, riffle_partials results, size_t first,
                          size_t count)
{
    char *out = riffle_element(job->out, first, riffle_type_bytes(job->out_type));
    riffle_type type = riffle_result_type(&job->program, 0);
    if (results.indices) {
        memcpy(out, results.indices, count * sizeof(int64_t));
        return;
    }
    if (job->fold != RIFFLE_SUM)
        riffle_numbers(type)->from_keys(job->fold, results.values, results.values, count);
    riffle_convert(riffle_is_half(job->out_type) ? type : job->out_type, results.values,
                   job->out_type, out, count);
}

/* It evaluates `extra` elements past the rows. */
static void fold_tile(riffle_evaluator *evaluator, const riffle_sweep_job *job, size_t begin,
                      size_t rows, size_t length, size_t extra, bool are_parts,
                      riffle_partials results)
{
    const riffle_number_kernels *kernels = riffle_numbers(riffle_result_type(&job->program, 0));
    if (job->fold == RIFFLE_SUM && length == RIFFLE_TILE && evaluator->most_summed) {
        _Alignas(CACHE_LINE) char sums[RIFFLE_MOST_SUMMED * RIFFLE_SUM_LANES * sizeof(double)];
        memset(sums, 0, rows * RIFFLE_SUM_LANES * sizeof(double));
        riffle_evaluate_into_sums(evaluator, begin, rows, sums);
        kernels->fold_rows(RIFFLE_SUM, sums, rows, RIFFLE_SUM_LANES, false, results);
        return;
    }
    kernels->fold_rows(job->fold, riffle_evaluate(evaluator, begin, rows * length + extra), rows,
                       length, are_parts, results);
}

/* Elements begin..end, in children of `span`. */
typedef struct node {
    const riffle_sweep *sweep;
    size_t begin, end, span;
    riffle_partials children;
} node;

static void fold_range(const riffle_sweep *sweep, riffle_evaluator *evaluator, size_t begin,
                       size_t end, riffle_partials result);

static void fold_children(const node *parent, riffle_evaluator *evaluator, size_t first,
                          size_t last)
{
    const riffle_sweep_job *job = parent->sweep->job;
    size_t together = parent->span != RIFFLE_TILE        ? 0
                      : riffle_only_reads(&job->program) ? RIFFLE_TILE
                      : job->fold == RIFFLE_SUM          ? evaluator->most_summed
                                                         : 0;
    size_t whole = min_size(last, (parent->end - parent->begin) / RIFFLE_TILE);
    for (size_t tiles; together && first < whole; first += tiles) {
        tiles = min_size(together, whole - first);
        fold_tile(evaluator, job, parent->begin + first * RIFFLE_TILE, tiles, RIFFLE_TILE, 0, true,
                  riffle_partials_from(parent->children, first, job));
    }
    for (size_t c = first; c < last; c++) {
        size_t begin = parent->begin + c * parent->span,
               end = min_size(begin + parent->span, parent->end);
        riffle_partials child = riffle_partials_from(parent->children, c, job);
        if (evaluator && end - begin <= RIFFLE_TILE)
            fold_tile(evaluator, job, begin, 1, end - begin, 0, false, child);
        else
            fold_range(parent->sweep, evaluator, begin, end, child);
    }
}

static void fold_shared_children(void *context, size_t share, size_t first, size_t last)
{
    const node *parent = context;
    riffle_evaluator evaluator;
    riffle_start_worker(&evaluator, parent->sweep, share, RIFFLE_STORE);
    fold_children(parent, &evaluator, first, last);
}

static void join_children(riffle_type type, riffle_fold fold, riffle_partials children,
                          size_t count, size_t span, riffle_partials result)
{
    riffle_numbers(riffle_partial_type(type, fold))
        ->fold_rows(riffle_partial_fold(fold), children.values, 1, count, false, result);
    if (children.indices && result.indices)
        *result.indices = *result.indices * (int64_t)span + children.indices[*result.indices];
}

/* Nothing beats a NaN, the end of an integer's range, or the boolean that is sought. */
static bool can_stop_early(const riffle_sweep_job *job)
{
    return job->fold != RIFFLE_SUM && job->inner == 1 && riffle_only_reads(&job->program);
}

/* Such a row is not shared between threads. */
static bool tends_to_stop_early(const riffle_sweep_job *job)
{
    return can_stop_early(job) && riffle_result_type(&job->program, 0) == RIFFLE_BOOL;
}

/* Returns how many children it took. */
static size_t fold_until_decided(const node *parent, riffle_evaluator *evaluator, size_t count)
{
    const riffle_sweep_job *job = parent->sweep->job;
    size_t bytes = riffle_type_bytes(riffle_partial_type_of(job));
    int64_t deciding = riffle_highest_rank(bytes);
    bool is_likely = tends_to_stop_early(job);
    if (is_likely) {
        char sought = (char)(job->fold == RIFFLE_MAX);
        riffle_numbers(RIFFLE_BOOL)->to_keys(job->fold, &sought, &sought, 1);
        deciding = riffle_load_signed(&sought, 1);
    }
    for (size_t done = 0; done < count;) {
        size_t more = parent->span > RIFFLE_TILE ? 0
                      : is_likely                ? done / 8
                                                 : 16 * done,
               next = min_size(count, done + 1 + more);
        fold_children(parent, evaluator, done, next);
        for (; done < next; done++)
            if (riffle_load_signed(parent->children.values + done * bytes, bytes) >= deciding)
                return next;
    }
    return count;
}

/* Without an evaluator, it is for this call to find the threads their work. */
static void fold_range(const riffle_sweep *sweep, riffle_evaluator *evaluator, size_t begin,
                       size_t end, riffle_partials result)
{
    const riffle_sweep_job *job = sweep->job;
    riffle_partial_tile children;
    node own = {sweep, begin, end, RIFFLE_TILE, riffle_partials_in(&children, job)};
    while (divide_up(end - begin, own.span) > RIFFLE_TILE)
        own.span *= RIFFLE_TILE;
    size_t count = divide_up(end - begin, own.span);
    if (evaluator && can_stop_early(job) &&
        (count > LEAST_STOPPED || own.span > RIFFLE_TILE || tends_to_stop_early(job)))
        count = fold_until_decided(&own, evaluator, count);
    else if (evaluator || (own.span > RIFFLE_TILE && count < LEAST_PER_THREAD * sweep->threads))
        fold_children(&own, evaluator, 0, count);
    else
        riffle_parallel_shares(fold_shared_children, &own, count, min_size(sweep->threads, count));
    join_children(riffle_result_type(&job->program, 0), job->fold, own.children, count, own.span,
                  result);
}

bool riffle_cpu_reduce_brief(riffle_type type, riffle_fold fold, bool gives_indices, const char *x,
                             size_t count, char *out)
{
    if (!atomic_load(&riffle_this_cpu.is_ready)) return false;
    const riffle_number_kernels *kernels = riffle_numbers(type);
    uint64_t best, values[RIFFLE_BRIEF_COUNT / RIFFLE_TILE];
    int64_t index, indices[COUNT_OF(values)];
    riffle_partials result = {out}, children = {(char *)values};
    if (gives_indices)
        result = (riffle_partials){(char *)&best, &index}, children.indices = indices;
    size_t whole = (count - 1) / RIFFLE_TILE, last = count - whole * RIFFLE_TILE;
    if (whole) {
        kernels->fold_rows(fold, x, whole, RIFFLE_TILE, true, children);
        kernels->fold_rows(fold, x + (count - last) * riffle_type_bytes(type), 1, last, false,
                           riffle_partials_past(children, whole, riffle_partial_type(type, fold)));
        join_children(type, fold, children, whole + 1, RIFFLE_TILE, result);
    } else {
        kernels->fold_rows(fold, x, 1, count, false, result);
    }
    if (gives_indices)
        memcpy(out, &index, sizeof index);
    else if (fold != RIFFLE_SUM)
        kernels->from_keys(fold, out, out, 1);
    return true;
}

static size_t row_length(const riffle_sweep *sweep)
{
    return sweep->job->program.length.memory ? sweep->count : sweep->job->length;
}

static void reduce_long_rows(const riffle_sweep *sweep, riffle_evaluator *evaluator, size_t first,
                             size_t last)
{
    uint64_t value;
    int64_t index;
    riffle_partials result = {(char *)&value, sweep->job->gives_indices ? &index : NULL};
    for (size_t row = first, length = row_length(sweep); row < last; row++) {
        fold_range(sweep, evaluator, row * length, (row + 1) * length, result);
        riffle_write_results(sweep->job, result, row, 1);
    }
}

static void reduce_share(void *context, size_t share, size_t first, size_t last)
{
    const riffle_sweep *sweep = context;
    size_t length = row_length(sweep);
    riffle_evaluator evaluator;
    riffle_start_worker(&evaluator, sweep, share, RIFFLE_STORE);
    if (length > RIFFLE_TILE) {
        reduce_long_rows(sweep, &evaluator, first, last);
        return;
    }
    riffle_partial_tile tile;
    riffle_partials results = riffle_partials_in(&tile, sweep->job);
    size_t together = last - first > 1 ? RIFFLE_TILE / length : 1;
    /* Going on to the end of a group is faster than stopping within it. */
    size_t limit = together < last - first && !riffle_stores_in_place(&sweep->job->program)
                       ? last * length
                       : 0;
    for (size_t row = first; row < last; row += together) {
        size_t rows = min_size(together, last - row), count = round_up(rows * length, RIFFLE_GROUP);
        size_t extra = row * length + count <= limit ? count - rows * length : 0;
        fold_tile(&evaluator, sweep->job, row * length, rows, length, extra, false, results);
        riffle_write_results(sweep->job, results, row, rows);
    }
}

static riffle_status reduce(const riffle_sweep *sweep, const riffle_plan *plan)
{
    (void)plan;
    const riffle_sweep_job *job = sweep->job;
    size_t length = row_length(sweep);
    if (length == 0 && job->fold != RIFFLE_SUM) return riffle_fail_sweep(RIFFLE_OP_REDUCE, job, 0);
    if (length == 0)
        memset(riffle_host_pointer(job->out), 0,
               job->outer * job->inner * riffle_type_bytes(job->out_type));
    else if (job->inner > 1)
        riffle_reduce_columns(sweep);
    else if (sweep->threads > 1 && job->outer < LEAST_PER_THREAD * sweep->threads &&
             length > RIFFLE_TILE && !tends_to_stop_early(job))
        reduce_long_rows(sweep, NULL, 0, job->outer);
    else
        riffle_parallel_shares(reduce_share, (void *)sweep, job->outer,
                               min_size(sweep->threads, job->outer));
    return RIFFLE_OK;
}

static riffle_status plan_reduce(const riffle_device *device, const void *description,
                                 riffle_plan *plan)
{
    (void)device;
    const riffle_sweep_job *job = description;
    riffle_plan_sweep(job, 0, plan);
    if (tends_to_stop_early(job)) plan->tiles = min_size(plan->tiles, job->outer);
    if (job->inner > 1) plan->scratch_bytes += riffle_columns_scratch(job, plan->tiles);
    return RIFFLE_OK;
}

static riffle_status run_reduce(riffle_queue *queue, const void *job, const riffle_plan *plan,
                                riffle_address scratch)
{
    return riffle_run_sweep(reduce, queue, job, plan, scratch);
}

const riffle_kernel riffle_cpu_reduce = {SWEEP_PARAMETERS(1), plan_reduce, run_reduce};
