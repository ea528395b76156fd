/* Deals rows or ragged segments to threads. Each takes those that start in its share of the
 * elements. One that would upset that balance is left for all of them to do together. */
#include "backend/cpu/sort.h"
#include "backend/fault.h"
#include "base/pool.h"

typedef struct dealer {
    const riffle_sort_job *job;
    size_t longest_alone;
    void (*visit)(void *context, const riffle_batch *batch);
    void *context;
} dealer;

static size_t start_of(const riffle_sort_job *job, size_t segment)
{
    if (!job->offsets.memory) return segment * job->length;
    return (size_t)riffle_load_signed(riffle_element(job->offsets, segment, sizeof(int64_t)),
                                      sizeof(int64_t));
}

static riffle_status check_offsets(const riffle_sort_job *job)
{
    size_t first_short = SIZE_MAX;
    for (size_t s = 0, previous = 0; s <= job->segments; previous = start_of(job, s++)) {
        size_t offset = start_of(job, s);
        if (offset < previous || offset > job->count || (s == 0 && offset != 0) ||
            (s == job->segments && offset != job->count)) {
            riffle_checked_input input = riffle_offsets_input(job, 0);
            return riffle_fail_at(&input, s);
        }
        if (s > 0 && offset - previous < job->k) first_short = min_size(first_short, s - 1);
    }
    riffle_checked_input input = riffle_offsets_input(job, 1);
    return first_short == SIZE_MAX ? RIFFLE_OK : riffle_fail_at(&input, first_short);
}

static size_t first_starting_from(const riffle_sort_job *job, size_t element)
{
    size_t low = 0;
    for (size_t span = job->segments; span > 0; span /= 2)
        low += start_of(job, low + span / 2) < element ? span - span / 2 : 0;
    return low;
}

/* Short rows go side by side, so a batch has enough to fill the widest vector. */
static size_t rows_in_a_batch(const riffle_sort_job *job)
{
    /* Top-k finds a few of a longer row sooner than it sorts them all. */
    if (job->offsets.memory || job->length > RIFFLE_SHORT_ROW / (job->k ? 2 : 1)) return 1;
    size_t lanes = CACHE_LINE / riffle_sorted_bytes(job);
    return max_size(RIFFLE_BATCH_KEYS / job->length / lanes, 1) * lanes;
}

static void visit_share(void *context, size_t worker, size_t begin, size_t end)
{
    const dealer *d = context;
    const riffle_sort_job *job = d->job;
    size_t segment = first_starting_from(job, begin), last = first_starting_from(job, end);
    riffle_batch batch = {.worker = worker, .worker_first = start_of(job, segment), .threads = 1};
    size_t most_rows = rows_in_a_batch(job);
    for (; segment < last; segment += batch.rows) {
        batch.segment = segment;
        batch.first = start_of(job, segment);
        batch.length = start_of(job, segment + 1) - batch.first;
        batch.rows = min_size(most_rows, last - segment);
        if (batch.length > 0 && batch.length <= d->longest_alone) d->visit(d->context, &batch);
    }
}

riffle_status riffle_for_each_batch(const riffle_sort_job *job, size_t threads, size_t thread_bytes,
                                    void (*visit)(void *context, const riffle_batch *batch),
                                    void *context)
{
    if (job->offsets.memory) TRY(check_offsets(job));
    if (job->count == 0) return RIFFLE_OK;
    if (job->segments == 1) {
        visit(context, &(riffle_batch){.rows = 1, .length = job->count, .threads = threads});
        return RIFFLE_OK;
    }
    size_t share = max_size(thread_bytes / job->columns->order.bytes, RIFFLE_SHORT_ROW);
    dealer d = {job, threads > 1 ? max_size(job->count / threads / 8, 2 * share) : SIZE_MAX, visit,
                context};
    /* Equal rows that divide evenly need no help. */
    if (!job->offsets.memory && job->segments % threads == 0) d.longest_alone = SIZE_MAX;
    riffle_parallel_shares(visit_share, &d, job->count, threads);
    for (size_t segment = 0; d.longest_alone < job->length && segment < job->segments; segment++) {
        size_t first = start_of(job, segment), length = start_of(job, segment + 1) - first;
        if (length > d.longest_alone)
            visit(context, &(riffle_batch){segment, first, 1, length,
                                           .threads = min_size(threads, length / share)});
    }
    return RIFFLE_OK;
}
