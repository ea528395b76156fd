/* Values become partial results a tile at a time. Many short runs share a tile; a long run is cut
 * into tiles from its own start, which are then combined in pairs. */
#include "backend/cpu/fold_runs.h"

#include "backend/cpu/number_kernels.h"
#include "backend/cpu/walks.h"

/* Few enough that adding them a cache line at a time loses no accuracy. */
enum { SHORT_RUN = 128 };

typedef struct folding {
    const riffle_runs_job *job;
    riffle_fold fold;
    riffle_type working, partial; /* a half's working type is f32 */
    size_t partial_bytes;
    riffle_run_combiner combiner;
    _Alignas(CACHE_LINE) char tiles[2][RIFFLE_TILE * sizeof(uint64_t) + RIFFLE_KEY_SLACK];
} folding;

static void cast(riffle_type from, riffle_type to, const char *x, char *out, size_t count)
{
    riffle_this_cpu.numbers[from]->casts[to](x, x, x, out, divide_up(count, RIFFLE_GROUP), 1);
}

/* The values from `begin` on as `type`. A cast reads whole groups, and folds read some slack. */
static const char *values_as(folding *own, riffle_type type, size_t begin, size_t count)
{
    const riffle_runs_job *job = own->job;
    const char *values = riffle_element(job->values, begin, job->value_bytes);
    if (begin + count + RIFFLE_GROUP > job->keys.capacity)
        values = memcpy(own->tiles[1], values, count * job->value_bytes);
    if (type == job->value_type) return values;
    cast(job->value_type, type, values, own->tiles[0], count);
    return own->tiles[0];
}

static void fold_partials(const folding *own, const char *partials, const size_t *starts,
                          size_t runs, char *results)
{
    riffle_sorted_kernels_for(own->partial_bytes)
        ->fold_runs(own->combiner, partials, starts, runs, results);
}

static void fold_short_runs(folding *own, const size_t *starts, size_t runs, char *results)
{
    size_t count = starts[runs] - starts[0];
    const char *values =
        values_as(own, own->fold == RIFFLE_SUM ? own->partial : own->working, starts[0], count);
    if (own->fold != RIFFLE_SUM) {
        riffle_this_cpu.numbers[own->working]->to_keys(own->fold, values, own->tiles[0], count);
        values = own->tiles[0];
    }
    fold_partials(own, values, starts, runs, results);
}

static void fold_long_run(folding *own, size_t begin, size_t count, char *result)
{
    if (count <= RIFFLE_TILE) {
        riffle_this_cpu.numbers[own->working]->fold_rows(
            own->fold, values_as(own, own->working, begin, count), 1, count, false,
            (riffle_partials){result});
        return;
    }
    char halves[2 * sizeof(uint64_t) + RIFFLE_KEY_SLACK] = {0};
    size_t half = round_up(count / 2, RIFFLE_TILE);
    fold_long_run(own, begin, half, halves);
    fold_long_run(own, begin + half, count - half, halves + own->partial_bytes);
    fold_partials(own, halves, (size_t[]){0, 2}, 1, result);
}

static void write_results(folding *own, char *partials, size_t count, size_t first)
{
    const riffle_runs_job *job = own->job;
    size_t bytes = own->partial_bytes;
    if (own->fold != RIFFLE_SUM)
        riffle_this_cpu.numbers[own->working]->from_keys(own->fold, partials, partials, count);
    if (own->working != job->value_type) {
        cast(own->working, job->value_type, partials, own->tiles[0], count);
        partials = own->tiles[0];
        bytes = job->value_bytes;
    }
    memcpy(riffle_element(job->out_values, first, bytes), partials, count * bytes);
}

void riffle_fold_runs(const riffle_runs_job *job, const size_t *starts, size_t runs, size_t first)
{
    _Static_assert(RIFFLE_RUN_SUM == (int)RIFFLE_SUM && RIFFLE_RUN_MIN == (int)RIFFLE_MIN &&
                       RIFFLE_RUN_MAX == (int)RIFFLE_MAX,
                   "the folds have the same numbers");
    folding own;
    own.job = job;
    own.fold = (riffle_fold)job->fold;
    own.working = riffle_is_half(job->value_type) ? RIFFLE_F32 : job->value_type;
    own.partial = riffle_partial_type(own.working, own.fold);
    own.partial_bytes = riffle_type_bytes(own.partial);
    own.combiner = own.fold != RIFFLE_SUM         ? RIFFLE_TAKE_GREATEST
                   : riffle_is_float(own.partial) ? RIFFLE_ADD_FLOATS
                                                  : RIFFLE_ADD_INTEGERS;
    _Alignas(CACHE_LINE) char results[RIFFLE_TILE * sizeof(uint64_t)];
    for (size_t run = 0, taken; run < runs; run += taken) {
        const size_t *next = starts + run;
        for (taken = 0; run + taken < runs && next[taken + 1] - next[taken] <= SHORT_RUN &&
                        next[taken + 1] - next[0] <= RIFFLE_TILE;)
            taken++;
        if (taken)
            fold_short_runs(&own, next, taken, results);
        else
            fold_long_run(&own, next[0], next[1] - next[0], results);
        taken = max_size(taken, 1);
        write_results(&own, results, taken, first + run);
    }
}
