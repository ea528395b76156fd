/* Runs on the CPU. A run belongs to the piece in which it starts, however far it goes. */
#include "backend/cpu/fold_runs.h"
#include "backend/cpu/pieces.h"

/* Runs whose starts are listed at a time, so that the list stays in the first-level cache. */
enum { BATCH = 1024, LOOKAHEAD_BYTES = 2048 };

typedef struct running {
    riffle_pieces pieces;
    const riffle_runs_job *job;
    key_list keys;
} running;

/* As the kernel keep_heads. */
static size_t keep_opaque_heads(key_kind kind, riffle_heads *heads, char *out)
{
    const size_t bytes = kind.order.bytes;
    size_t kept = 0;
    if (heads->bits) memset(heads->bits, 0, (heads->count / 64 + 1) * sizeof *heads->bits);
    for (size_t i = 0; i < heads->count; i++) {
        const char *key = heads->keys + i * bytes;
        int order = i || heads->continues ? compare_keys(kind, key - bytes, key) : -1;
        heads->disorder |= order > 0;
        if (heads->bits) heads->bits[i / 64] |= (uint64_t)(order != 0) << i % 64;
        move_item(out + kept * bytes, key, bytes);
        kept += order != 0;
    }
    return kept;
}

static size_t find_heads(riffle_pieces *pieces, const riffle_piece *piece)
{
    const running *work = (const running *)pieces;
    const key_kind *kind = &pieces->job->kind;
    size_t begin = riffle_piece_start(pieces, work->keys.count, piece->index);
    riffle_heads heads = {key_at(*kind, work->keys, begin),
                          riffle_piece_start(pieces, work->keys.count, piece->index + 1) - begin,
                          begin > 0, LOOKAHEAD_BYTES >> floor_log2(kind->order.bytes),
                          pieces->emit ? (uint64_t *)piece->room : NULL};
    const riffle_runs_job *job = work->job;
    if (job->fold < RIFFLE_RUN_FIRST) {
        heads.values = (uintptr_t)riffle_element(job->values, begin, job->value_bytes);
        heads.value_bytes = job->value_bytes;
    }
    size_t count;
    if (kind->opaque) {
        count = keep_opaque_heads(*kind, &heads, piece->keys);
    } else {
        /* Keys that need not be sorted may have zeros and NaNs anywhere. */
        riffle_sides all = {key_at(*kind, work->keys, begin - heads.continues), NULL,
                            heads.count + heads.continues};
        riffle_order order = pieces->job->verify ? riffle_order_for(kind, &all) : kind->order;
        count = riffle_sorted_kernels_for(order.bytes)->keep_heads(&order, &heads, piece->keys);
    }
    if (heads.disorder && pieces->job->verify) atomic_store(&pieces->disorder, true);
    return count;
}

/* Where the run that holds key `index` ends. */
static size_t end_of_run(const running *work, size_t index)
{
    const key_kind kind = work->job->base.kind;
    if (!kind.opaque)
        return index + riffle_sorted_kernels_for(kind.order.bytes)
                           ->run_length(&kind.order, key_at(kind, work->keys, index),
                                        work->keys.count - index);
    while (++index < work->keys.count && !starts_run(kind, work->keys, index)) {
    }
    return index;
}

ALWAYS_INLINE void pick_values(const char *values, const size_t *indices, size_t runs, size_t bytes,
                               size_t back, char *out)
{
    for (size_t r = 0; r < runs; r++)
        move_item(out + r * bytes, values + (indices[r] - back) * bytes, bytes);
}

static void fold_batch(const riffle_runs_job *job, const size_t *starts, size_t runs, size_t first)
{
    if (job->fold < RIFFLE_RUN_FIRST) {
        riffle_fold_runs(job, starts, runs, first);
    } else if (job->fold == RIFFLE_RUN_COUNT) {
        index_cell *counts = (index_cell *)riffle_element(job->out_values, first, sizeof *counts);
        for (size_t r = 0; r < runs; r++)
            counts[r] = starts[r + 1] - starts[r];
    } else {
        const size_t last = job->fold == RIFFLE_RUN_LAST, bytes = job->value_bytes;
        const char *values = riffle_host_pointer(job->values);
        char *out = riffle_element(job->out_values, first, bytes);
        if (bytes == 8)
            pick_values(values, starts + last, runs, 8, last, out);
        else
            pick_values(values, starts + last, runs, bytes, last, out);
    }
}

static void fold_piece(const riffle_pieces *pieces, const riffle_piece *piece, size_t fitting)
{
    const running *work = (const running *)pieces;
    const uint64_t *bits = (const uint64_t *)piece->room;
    size_t position = riffle_piece_start(pieces, work->keys.count, piece->index),
           end = riffle_piece_start(pieces, work->keys.count, piece->index + 1);
    size_t starts[BATCH + 64 + 8 + 1];
    for (size_t done = 0, listed = 0; done < fitting;) {
        for (; position < end && listed < BATCH; position += 64)
            listed += riffle_sorted_kernels_for(sizeof *starts)
                          ->list_bits(*bits++, position, starts + listed);
        if (position >= end) starts[listed++] = end_of_run(work, end - 1);
        size_t runs = min_size(listed - 1, fitting - done);
        fold_batch(work->job, starts, runs, piece->first + done);
        done += runs;
        starts[0] = starts[runs];
        listed = 1;
    }
}

static riffle_piece_needs needs_of(const riffle_runs_job *job, const riffle_plan *plan)
{
    size_t keys = min_size(plan->parameters[PIECE_KEYS], job->keys.capacity) + 1;
    return (riffle_piece_needs){(keys / 64 + 1) * sizeof(uint64_t), keys};
}

static riffle_status find_all(const riffle_runs_job *job, const riffle_plan *plan, char *scratch)
{
    running work = {{&job->base, plan, 0, needs_of(job, plan), scratch, &job->out,
                     .prepare = find_heads,
                     .emit = job->fold == RIFFLE_RUN_NOTHING ? NULL : fold_piece},
                    job};
    TRY(riffle_open_list(&job->base, &job->keys, &work.keys));
    work.pieces.count = riffle_piece_count(plan, work.keys.count, 0);
    size_t total = riffle_run_pieces(&work.pieces);
    if (atomic_load(&work.pieces.disorder)) return riffle_fail_disorder(&job->base, &job->keys, 1);
    return riffle_finish_list(&job->base, &job->out, total);
}

static riffle_status plan_runs(const riffle_device *device, const void *description,
                               riffle_plan *plan)
{
    (void)device;
    const riffle_runs_job *job = description;
    riffle_plan_pieces(&job->base,
                       job->keys.capacity * (job->base.kind.order.bytes + job->value_bytes),
                       needs_of(job, plan), plan);
    return RIFFLE_OK;
}

static riffle_status run_runs(riffle_queue *queue, const void *job, const riffle_plan *plan,
                              riffle_address scratch)
{
    return riffle_cpu_report(queue, find_all(job, plan, riffle_host_pointer(scratch)));
}

const riffle_kernel riffle_cpu_runs = {PIECE_PARAMETERS, plan_runs, run_runs};
