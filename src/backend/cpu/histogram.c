/* Counting. Vectors find the bins of a tile, and each thread counts them in tables of its own,
 * which have a last bin for what lies outside. */
#include "backend/cpu/sweep.h"

/* Neighbours in one bin would wait for each other, so small tables come in copies. */
enum { COPIES = 4, MOST_COPIED_BINS = 1024, LEAST_PER_COUNTER = 16 };

typedef struct counting {
    const riffle_sweep *sweep;
    size_t copies;
    atomic_size_t first_bad;
} counting;

static size_t copies_of(const riffle_sweep_job *job)
{
    return job->length <= MOST_COPIED_BINS &&
                   job->program.count > LEAST_PER_COUNTER * COPIES * job->length
               ? COPIES
               : 1;
}

static size_t table_length(const riffle_sweep_job *job)
{
    return round_up(job->length + 1, CACHE_LINE / sizeof(uint64_t));
}

static void find_integer_bins(counting *own, const char *x, size_t begin, size_t count,
                              uint32_t *found)
{
    size_t bins = own->sweep->job->length;
    for (size_t i = 0; i < count; i++) {
        size_t value = (size_t)riffle_load_signed(x + i * sizeof value, sizeof value);
        found[i] = (uint32_t)min_size(value, bins);
        if (__builtin_expect(value >= bins, false)) riffle_lower(&own->first_bad, begin + i);
    }
}

static void count_share(void *context, size_t share)
{
    counting *own = context;
    const riffle_sweep_job *job = own->sweep->job;
    size_t length = table_length(job), spacing = own->copies > 1 ? length : 0;
    uint64_t *table = (uint64_t *)own->sweep->scratch + share * own->copies * length;
    memset(table, 0, own->copies * length * sizeof *table);
    _Alignas(CACHE_LINE) uint32_t found[RIFFLE_TILE];
    riffle_evaluator evaluator;
    riffle_start_worker(&evaluator, own->sweep, share, RIFFLE_STORE);
    EACH_TILE_OF_SHARE (begin, count, own->sweep, share) {
        const char *x = riffle_evaluate(&evaluator, begin, count);
        if (job->bins.step > 0)
            riffle_numbers(RIFFLE_F64)->find_bins(&job->bins, job->length, x, count, found);
        else
            find_integer_bins(own, x, begin, count, found);
        size_t i = 0;
        for (; i + COPIES <= count; i += COPIES)
            for (size_t copy = 0; copy < COPIES; copy++)
                table[copy * spacing + found[i + copy]]++;
        for (; i < count; i++)
            table[found[i]]++;
    }
}

static riffle_status count_all(const riffle_sweep *sweep, const riffle_plan *plan)
{
    (void)plan;
    const riffle_sweep_job *job = sweep->job;
    counting own = {sweep, copies_of(job), SIZE_MAX};
    riffle_each_share(count_share, &own, sweep);
    uint64_t *totals = (uint64_t *)sweep->scratch;
    for (size_t t = 1; t < sweep->threads * own.copies; t++)
        for (size_t bin = 0; bin < job->length; bin++)
            totals[bin] += totals[t * table_length(job) + bin];
    if (job->length) memcpy(riffle_host_pointer(job->out), totals, job->length * sizeof *totals);
    return own.first_bad == SIZE_MAX ? RIFFLE_OK
                                     : riffle_fail_sweep(RIFFLE_OP_HISTOGRAM, job, own.first_bad);
}

static riffle_status plan_histogram(const riffle_device *device, const void *description,
                                    riffle_plan *plan)
{
    (void)device;
    const riffle_sweep_job *job = description;
    riffle_plan_sweep(job, 0, plan);
    /* A thread must have more to count than to clear. */
    plan->tiles = min_size(plan->tiles, job->program.count / table_length(job) / 2 + 1);
    plan->scratch_bytes += plan->tiles * copies_of(job) * table_length(job) * sizeof(uint64_t);
    return RIFFLE_OK;
}

static riffle_status run_histogram(riffle_queue *queue, const void *job, const riffle_plan *plan,
                                   riffle_address scratch)
{
    return riffle_run_sweep(count_all, queue, job, plan, scratch);
}

const riffle_kernel riffle_cpu_histogram = {SWEEP_PARAMETERS(1), plan_histogram, run_histogram};
