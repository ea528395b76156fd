/* A program between a matrix product and a top-k, either of which may be missing. The product hands
 * over its tiles while they are in the cache. For top-k, each thread keeps a few candidates per
 * row, and filters the program's results against the k-th best of them. */
#include "backend/fused.h"

#include "backend/cpu/matmul.h"
#include "backend/cpu/move_item.h"
#include "backend/cpu/stages.h"
#include "backend/cpu/sweep.h"
#include "backend/scratch.h"

/* A row's candidates are cut back to k when they would pass this many times k. */
enum { SLACK = 4 };

enum { SLAB_BYTES = SWEEP_THREAD_BYTES + 1 };

typedef struct row_state {
    size_t count;
    int64_t limit; /* the worst rank that can still win */
    bool settled;  /* none can */
} row_state;

typedef struct worker {
    riffle_evaluator evaluator;
    row_state *rows;
    riffle_candidates kept, staged; /* the first has those of all rows */
    riffle_address inner_scratch;
    size_t inner_bytes;
    riffle_status status;
} worker;

typedef struct fused_work {
    const riffle_fused_job *job;
    riffle_sweep sweep;
    worker *workers;
} fused_work;

static size_t most_staged(const riffle_fused_job *job) { return SLACK * job->k + RIFFLE_TILE; }

static riffle_candidates carve_candidates(riffle_address *rest, size_t capacity, size_t key_bytes)
{
    char *keys = riffle_carve_host(rest, capacity * key_bytes);
    return (riffle_candidates){keys, riffle_carve_host(rest, capacity * sizeof(uint64_t)), 0,
                               capacity};
}

/* Only measures if `own` is null. */
static riffle_status carve_worker(const riffle_fused_job *job, riffle_address *rest, worker *own)
{
    const riffle_program *program = &job->sweeps->program;
    size_t bytes = riffle_evaluator_scratch(program);
    char *room = riffle_carve_host(rest, bytes);
    if (own) riffle_evaluator_start(&own->evaluator, program, RIFFLE_STORE, bytes ? room : NULL);
    if (!job->k) return RIFFLE_OK;
    /* A top-k needs most room for the longest rows, or for the longest that it sorts whole. */
    const size_t lengths[] = {most_staged(job), SLACK * job->k, RIFFLE_FILTER_STEP};
    size_t inner_bytes = 0;
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        riffle_inner_top_k inner;
        TRY(riffle_plan_inner_top_k(riffle_cpu_device(), job, 1, lengths[i], &inner));
        inner_bytes = max_size(inner_bytes, inner.plan.scratch_bytes);
    }
    riffle_address inner_scratch = riffle_carve(rest, inner_bytes);
    row_state *rows = riffle_carve_host(rest, job->rows * sizeof *rows);
    riffle_candidates kept = carve_candidates(rest, job->rows * SLACK * job->k, job->order.bytes),
                      staged = carve_candidates(rest, most_staged(job) + RIFFLE_FILTER_STEP,
                                                job->order.bytes);
    if (!own) return RIFFLE_OK;
    own->inner_scratch = inner_scratch;
    own->inner_bytes = inner_bytes;
    own->status = RIFFLE_OK;
    own->rows = rows;
    own->kept = kept;
    own->staged = staged;
    for (size_t row = 0; row < job->rows; row++)
        rows[row] = (row_state){.limit = riffle_highest_rank(job->order.bytes)};
    return RIFFLE_OK;
}

static riffle_candidates part_of(const riffle_candidates *all, size_t first, size_t key_bytes)
{
    return (riffle_candidates){all->keys + first * key_bytes, all->indices + first, 0,
                               all->capacity - first};
}

static void copy_candidates(riffle_candidates to, riffle_candidates from, size_t count,
                            size_t key_bytes)
{
    memcpy(to.keys, from.keys, count * key_bytes);
    memcpy(to.indices, from.indices, count * sizeof *to.indices);
}

/* Puts the row's best first, from among its candidates and the `fresh` staged ones. Those come
 * later in the row, so a stable choice settles ties rightly. */
static void cut_back(const riffle_fused_job *job, worker *own, size_t row, size_t fresh)
{
    size_t bytes = job->order.bytes;
    row_state *state = &own->rows[row];
    riffle_candidates kept = part_of(&own->kept, row * SLACK * job->k, bytes),
                      all = part_of(&own->staged, SLACK * job->k - state->count, bytes);
    copy_candidates(all, kept, state->count, bytes);
    riffle_inner_top_k inner;
    if (riffle_plan_inner_top_k(riffle_cpu_device(), job, 1, state->count + fresh, &inner) !=
            RIFFLE_OK ||
        inner.plan.scratch_bytes > own->inner_bytes) {
        own->status = RIFFLE_ERROR_SETTING;
        return;
    }
    state->count = inner.job.k;
    riffle_run_inner_top_k(riffle_cpu_device(), NULL, &inner, (riffle_address){all.keys},
                           (riffle_address){kept.keys}, (riffle_address){kept.indices},
                           own->inner_scratch);
    for (size_t i = 0; i < state->count; i++)
        kept.indices[i] = all.indices[kept.indices[i]];
    int64_t last = riffle_rank(&job->order, kept.keys, state->count - 1);
    state->settled = last == ~riffle_highest_rank(bytes);
    state->limit = last - !state->settled;
}

static void consider(const riffle_fused_job *job, worker *own, size_t row, size_t column,
                     size_t count)
{
    size_t bytes = job->order.bytes;
    row_state *state = &own->rows[row];
    if (state->settled) return;
    riffle_candidates fresh = part_of(&own->staged, SLACK * job->k, bytes);
    const char *keys = own->evaluator.results[0];
    if (count >= RIFFLE_FILTER_STEP) {
        riffle_kernels_for(bytes)->filter(&job->order, keys, 0, count, state->limit, job->k,
                                          &fresh);
    } else {
        for (size_t i = 0; i < count;
             fresh.count += riffle_rank(&job->order, keys, i++) <= state->limit) {
            move_item(fresh.keys + fresh.count * bytes, keys + i * bytes, bytes);
            fresh.indices[fresh.count] = i;
        }
    }
    if (!fresh.count) return;
    for (size_t i = 0; i < fresh.count; i++)
        fresh.indices[i] += column;
    if (state->count + fresh.count > SLACK * job->k) {
        cut_back(job, own, row, fresh.count);
        return;
    }
    copy_candidates(part_of(&own->kept, row * SLACK * job->k + state->count, bytes), fresh,
                    fresh.count, bytes);
    state->count += fresh.count;
}

static void take_tile(void *context, size_t number, size_t first_row, size_t first_column,
                      size_t rows, size_t columns, void *tile, size_t row_stride)
{
    const fused_work *work = context;
    const riffle_fused_job *job = work->job;
    worker *own = &work->workers[number];
    size_t bytes = tile ? riffle_type_bytes(job->product.out_type) : 0;
    size_t result_bytes =
        job->slab.memory ? riffle_type_bytes(riffle_result_type(&job->sweeps->program, 0)) : 0;
    for (size_t r = 0; r < rows; r++) {
        EACH_TILE (column, count, 0, columns) {
            riffle_evaluate_with(
                &own->evaluator,
                (job->product.first_row + first_row + r) * job->columns + first_column + column,
                count, tile ? (char *)tile + r * row_stride + column * bytes : NULL);
            if (job->slab.memory)
                memcpy(riffle_element(job->slab,
                                      (first_row + r) * job->columns + first_column + column,
                                      result_bytes),
                       own->evaluator.results[0], count * result_bytes);
            if (job->k) consider(job, own, first_row + r, first_column + column, count);
        }
    }
}

static void sweep_share(void *context, size_t share)
{
    const fused_work *work = context;
    size_t length = work->job->columns, end = riffle_share_of_tiles(&work->sweep, share + 1);
    for (size_t begin = riffle_share_of_tiles(&work->sweep, share), count; begin < end;
         begin += count) {
        count = min_size(length - begin % length, end - begin);
        take_tile(context, share, begin / length, begin % length, 1, count, NULL, 0);
    }
}

static void sort_candidates(void *context, size_t number)
{
    const fused_work *work = context;
    for (size_t row = 0; row < work->job->rows; row++)
        if (work->workers[number].rows[row].count)
            cut_back(work->job, &work->workers[number], row, 0);
}

/* Merges the threads' candidates. A row's `limit` now counts those that are taken. */
static void write_row(const fused_work *work, size_t row)
{
    const riffle_fused_job *job = work->job;
    size_t bytes = job->order.bytes;
    for (size_t w = 0; w < work->sweep.threads; w++)
        work->workers[w].rows[row].limit = 0;
    for (size_t place = row * job->k; place < (row + 1) * job->k; place++) {
        row_state *winner = NULL;
        riffle_candidates best = {0};
        for (const worker *own = work->workers; own < work->workers + work->sweep.threads; own++) {
            row_state *state = &own->rows[row];
            if ((size_t)state->limit == state->count) continue;
            riffle_candidates head =
                part_of(&own->kept, row * SLACK * job->k + (size_t)state->limit, bytes);
            int64_t rank = riffle_rank(&job->order, head.keys, 0),
                    rival = winner ? riffle_rank(&job->order, best.keys, 0) : 0;
            if (!winner || rank < rival || (rank == rival && *head.indices < *best.indices))
                winner = state, best = head;
        }
        if (!winner) return;
        winner->limit++;
        memcpy(riffle_element(job->best, place, bytes), best.keys, bytes);
        memcpy(riffle_element(job->indices, place, sizeof(int64_t)), best.indices, sizeof(int64_t));
    }
}

static riffle_status carve_workers(const riffle_fused_job *job, size_t threads,
                                   riffle_address *rest, worker **workers)
{
    worker *carved = riffle_carve_host(rest, threads * sizeof *carved);
    for (size_t w = 0; w < threads; w++)
        TRY(carve_worker(job, rest, workers ? &carved[w] : NULL));
    if (workers) *workers = carved;
    return RIFFLE_OK;
}

static riffle_status plan_fused(const riffle_device *device, const void *description,
                                riffle_plan *plan)
{
    const riffle_fused_job *job = description;
    if (job->sweep_count > 1) return riffle_plan_stages(device, (riffle_fused_job *)job, plan);
    if (job->reduces)
        return riffle_plan_row_slabs(device, (riffle_fused_job *)job, plan->parameters[SLAB_BYTES],
                                     plan);
    riffle_plan_sweep(job->sweeps, 0, plan);
    if (job->has_product) plan->tiles = job->product_plan.tiles;
    riffle_address rest = {0};
    TRY(carve_workers(job, plan->tiles, &rest, NULL));
    plan->scratch_bytes = rest.offset + job->product_plan.scratch_bytes;
    return RIFFLE_OK;
}

static riffle_status run_all(const riffle_fused_job *job, const riffle_plan *plan,
                             riffle_address scratch)
{
    fused_work work = {job, {job->sweeps, job->rows * job->columns, plan->tiles}};
    TRY(carve_workers(job, plan->tiles, &scratch, &work.workers));
    if (job->has_product)
        TRY(riffle_cpu_matmul_tiles(&job->product, &job->product_plan, scratch, take_tile, &work));
    else
        riffle_each_share(sweep_share, &work, &work.sweep);
    if (!job->k) return RIFFLE_OK;
    riffle_each_share(sort_candidates, &work, &work.sweep);
    for (size_t w = 0; w < plan->tiles; w++)
        if (work.workers[w].status != RIFFLE_OK)
            return riffle_fail(work.workers[w].status,
                               "top_k: the tuning rows for short inputs do not suit a fused top-k");
    for (size_t row = 0; row < job->rows; row++)
        write_row(&work, row);
    return RIFFLE_OK;
}

static riffle_status run_fused(riffle_queue *queue, const void *description,
                               const riffle_plan *plan, riffle_address scratch)
{
    const riffle_fused_job *job = description;
    if (job->sweep_count > 1) return riffle_run_stages(job, plan, scratch), RIFFLE_OK;
    if (job->reduces) return riffle_run_row_slabs(riffle_cpu_device(), queue, job, scratch);
    return riffle_cpu_report(queue, run_all(job, plan, scratch));
}

const riffle_kernel riffle_cpu_fused = {{2,
                                         {[SWEEP_THREAD_BYTES] = {"thread_bytes", 1, SIZE_MAX},
                                          [SLAB_BYTES] = {"slab_bytes", 1, (size_t)1 << 40}}},
                                        plan_fused,
                                        run_fused};
