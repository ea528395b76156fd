/* Reductions down columns, a strip of them at a time.  Few strips would leave threads idle, so
 * their rows are cut into parts. */
#include "backend/cpu/move_item.h"
#include "backend/cpu/reduce.h"

enum {
    ABREAST_COLUMNS = 256,

    MOST_PARTS = 16,
    LEAST_PART = 32768,
    MOST_PARTED_COLUMNS = 4096
};

static size_t parts_of(const riffle_sweep_job *job)
{
    if (job->outer * job->inner > MOST_PARTED_COLUMNS) return 1;
    return max_size(1, min_size(MOST_PARTS, job->length * job->inner / LEAST_PART));
}

/* Matrices so small that setting each one up would take longer than folding it. Their floats are
 * too few for lanes, and so are summed in order. */
static bool has_small_matrices(const riffle_sweep_job *job)
{
    return job->outer > 1 && job->length < RIFFLE_SUM_LANES &&
           job->length * job->inner <= RIFFLE_TILE / 2;
}

static bool needs_trees(const riffle_sweep_job *job)
{
    return riffle_is_float(riffle_partial_type_of(job)) && !has_small_matrices(job);
}

static size_t parts_bytes(const riffle_sweep_job *job)
{
    return parts_of(job) > 1 ? parts_of(job) * job->outer * job->inner * sizeof(int64_t) : 0;
}

size_t riffle_columns_scratch(const riffle_sweep_job *job, size_t threads)
{
    return needs_trees(job) ? riffle_column_sums_scratch(job, threads) : 2 * parts_bytes(job);
}

typedef struct strip {
    const riffle_sweep_job *job;
    riffle_evaluator *evaluator;
    size_t corner, width; /* the first is the element at its top left */
} strip;

static void clear(const riffle_sweep_job *job, riffle_partials results, size_t width,
                  size_t first_row)
{
    size_t bytes = riffle_type_bytes(riffle_partial_type_of(job));
    if (job->fold == RIFFLE_SUM)
        memset(results.values, 0, width * bytes);
    else
        riffle_kernels_for(bytes)->fill(results.values, width, ~riffle_highest_rank(bytes));
    for (size_t i = 0; results.indices && i < width; i++)
        results.indices[i] = (int64_t)first_row;
}

/* Short rows are taken several side by side, as one that fills the vectors. A power of two. */
static size_t rows_abreast(const riffle_sweep_job *job)
{
    return (size_t)1 << floor_log2(min_size(ABREAST_COLUMNS / job->inner, job->length / 16));
}

/* Each of `wide` has the number of its turn of rows. The highest key wins, and then the lowest row.
 */
static void choose_rows(const strip *own, riffle_partials wide, size_t abreast, size_t first,
                        riffle_partials results)
{
    size_t bytes = riffle_type_bytes(riffle_partial_type_of(own->job));
    for (size_t column = 0; column < own->width; column++) {
        int64_t best = INT64_MIN, best_row = INT64_MAX;
        for (size_t k = 0, i = column; k < abreast; k++, i += own->width) {
            int64_t key = riffle_load_signed(wide.values + i * bytes, bytes),
                    row = wide.indices[i] * (int64_t)abreast + (int64_t)(first + k);
            if (key > best || (key == best && row < best_row)) best = key, best_row = row;
        }
        memcpy(results.values + column * bytes, &best, bytes);
        results.indices[column] = best_row;
    }
}

static void fold_strip(const strip *own, size_t first, size_t last, riffle_partials results)
{
    const riffle_sweep_job *job = own->job;
    riffle_type type = riffle_result_type(&job->program, 0), partial = riffle_partial_type_of(job);
    size_t abreast = rows_abreast(job), width = abreast * own->width;
    _Alignas(CACHE_LINE) char wide[ABREAST_COLUMNS * sizeof(uint64_t)];
    int64_t turns[ABREAST_COLUMNS];
    riffle_partials sums =
        abreast > 1 ? (riffle_partials){wide, results.indices ? turns : NULL} : results;
    size_t turn = abreast > 1 ? 0 : first;
    clear(job, sums, width, turn);
    size_t together = riffle_only_reads(&job->program) ? last - first
                      : own->width == job->inner       ? RIFFLE_TILE / width * abreast
                                                       : 1;
    for (size_t row = first; row < last; row += together) {
        size_t rows = min_size(together, last - row), whole = rows >> floor_log2(abreast),
               rest = rows - whole * abreast;
        const char *x =
            riffle_evaluate(own->evaluator, own->corner + row * job->inner, rows * own->width);
        riffle_numbers(type)->fold_columns(job->fold, x, whole, abreast * job->inner, width, sums,
                                           (int64_t)turn);
        turn += whole;
        if (rest)
            riffle_numbers(type)->fold_columns(job->fold,
                                               x + whole * width * riffle_type_bytes(type), 1, 0,
                                               rest * own->width, sums, (int64_t)turn);
    }
    if (abreast == 1) return;
    if (sums.indices) {
        choose_rows(own, sums, abreast, first, results);
        return;
    }
    for (width /= 2; width >= own->width; width /= 2)
        riffle_numbers(partial)->fold_columns(riffle_partial_fold(job->fold),
                                              wide + width * riffle_type_bytes(partial), 1, 0,
                                              width, sums, 0);
    memcpy(results.values, wide, own->width * riffle_type_bytes(partial));
}

/* The results of all columns for the first part, then for the next, and so on. */
static riffle_partials parted_results(const riffle_sweep *sweep)
{
    const riffle_sweep_job *job = sweep->job;
    char *values = sweep->scratch;
    return (riffle_partials){values,
                             job->gives_indices ? (int64_t *)(values + parts_bytes(job)) : NULL};
}

static void reduce_share(void *context, size_t share, size_t first, size_t last)
{
    const riffle_sweep *sweep = context;
    const riffle_sweep_job *job = sweep->job;
    size_t strips = divide_up(job->inner, RIFFLE_TILE), parts = parts_of(job);
    riffle_evaluator evaluator;
    riffle_partial_tile tile;
    riffle_start_worker(&evaluator, sweep, share, RIFFLE_STORE);
    for (size_t task = first; task < last; task++) {
        size_t column = task % strips * RIFFLE_TILE, part = task / strips % parts,
               outer = task / strips / parts;
        strip own = {job, &evaluator, outer * job->length * job->inner + column,
                     min_size(RIFFLE_TILE, job->inner - column)};
        riffle_partials results =
            parts > 1 ? riffle_partials_from(parted_results(sweep),
                                             (part * job->outer + outer) * job->inner + column, job)
                      : riffle_partials_in(&tile, job);
        fold_strip(&own, share_start(job->length, parts, part),
                   share_start(job->length, parts, part + 1), results);
        if (parts == 1) riffle_write_results(job, results, outer * job->inner + column, own.width);
    }
}

/* Rows that would not fill a vector are first put side by side. */
static void fold_as_one(const riffle_sweep_job *job, const char *x, size_t count,
                        riffle_partials results)
{
    riffle_type type = riffle_result_type(&job->program, 0);
    size_t rows = job->length, width = count * job->inner,
           bytes = job->inner * riffle_type_bytes(type);
    _Alignas(CACHE_LINE) char wide[RIFFLE_TILE * sizeof(uint64_t)];
    for (size_t r = 0; r < rows; r++)
        for (size_t k = 0; k < count; k++)
            move_item(wide + (r * count + k) * bytes, x + (k * rows + r) * bytes, bytes);
    riffle_numbers(type)->fold_columns(job->fold, wide, rows, width, width, results, 0);
}

static void reduce_small_matrices(void *context, size_t share, size_t first, size_t last)
{
    const riffle_sweep *sweep = context;
    const riffle_sweep_job *job = sweep->job;
    riffle_type type = riffle_result_type(&job->program, 0), partial = riffle_partial_type_of(job);
    size_t width = job->inner, elements = job->length * width, together = RIFFLE_TILE / elements,
           row_bytes = width * riffle_type_bytes(type);
    riffle_evaluator evaluator;
    riffle_partial_tile tile;
    riffle_partials results = riffle_partials_in(&tile, job);
    riffle_start_worker(&evaluator, sweep, share, RIFFLE_STORE);
    for (size_t outer = first; outer < last; outer += together) {
        size_t count = min_size(together, last - outer);
        const char *x = riffle_evaluate(&evaluator, outer * elements, count * elements);
        clear(job, results, count * width, 0);
        if (row_bytes < CACHE_LINE) {
            fold_as_one(job, x, count, results);
        } else {
            for (size_t k = 0; k < count; k++, x += job->length * row_bytes)
                riffle_numbers(type)->fold_columns(
                    job->fold, x, job->length, width, width,
                    riffle_partials_past(results, k * width, partial), 0);
        }
        riffle_write_results(job, results, outer * width, count * width);
    }
}

static void join_parts(const riffle_sweep *sweep)
{
    const riffle_sweep_job *job = sweep->job;
    size_t columns = job->outer * job->inner;
    riffle_partial_tile tile;
    riffle_partials results = riffle_partials_in(&tile, job), parted = parted_results(sweep);
    EACH_TILE (column, width, 0, columns) {
        clear(job, results, width, 0);
        for (size_t part = 0; part < parts_of(job); part++)
            riffle_numbers(riffle_partial_type_of(job))
                ->fold_columns(riffle_partial_fold(job->fold),
                               riffle_partials_from(parted, part * columns + column, job).values, 1,
                               0, width, results, (int64_t)part);
        for (size_t i = 0; results.indices && i < width; i++)
            results.indices[i] = parted.indices[(size_t)results.indices[i] * columns + column + i];
        riffle_write_results(job, results, column, width);
    }
}

void riffle_reduce_columns(const riffle_sweep *sweep)
{
    const riffle_sweep_job *job = sweep->job;
    if (needs_trees(job)) {
        riffle_sum_columns(sweep);
        return;
    }
    if (has_small_matrices(job)) {
        riffle_parallel_shares(reduce_small_matrices, (void *)sweep, job->outer,
                               min_size(sweep->threads, job->outer));
        return;
    }
    size_t tasks = job->outer * parts_of(job) * divide_up(job->inner, RIFFLE_TILE);
    riffle_parallel_shares(reduce_share, (void *)sweep, tasks, min_size(sweep->threads, tasks));
    if (parts_of(job) > 1) join_parts(sweep);
}
