/* Float sums down columns. Each column has the tree that it would have as a row, so an array may be
 * summed as it lies. A leaf's lanes are rows here, and the leaves' sums are the next level's input.
 */
#include "backend/cpu/reduce.h"

enum { TURN = 8 };

typedef struct level {
    const riffle_sweep *sweep;
    size_t length, stride; /* between rows, in elements */
    const char *from;      /* null if the program must compute them */
    char *to;              /* unless there is one leaf */
} level;

typedef struct summer {
    const level *level;
    const riffle_number_kernels *kernels;
    riffle_evaluator *evaluator;
    size_t bytes;
    char *lanes, *stage;
} summer;

static size_t leaves_of(size_t length) { return divide_up(length, RIFFLE_TILE); }

static size_t number_bytes(const riffle_sweep_job *job)
{
    return riffle_partial_type_of(job) == RIFFLE_F64 ? sizeof(double) : sizeof(float);
}

static size_t strip_bytes(const riffle_sweep_job *job)
{
    return round_up(min_size(job->inner, RIFFLE_TILE) * number_bytes(job), CACHE_LINE);
}

/* Without its `to`. An array is read where it lies, if each of its rows is dense. */
static level first_level(const riffle_sweep_job *job)
{
    const riffle_program_array *array = job->program.arrays;
    ptrdiff_t bytes = (ptrdiff_t)number_bytes(job);
    level own = {.length = job->length, .stride = job->inner};
    if (job->program.step_count > 1 || job->program.steps->code != RIFFLE_STEP_LOAD) return own;
    bool has_rows = array->rank == 2 && array->shape[1] == job->inner &&
                    array->strides[1] == bytes && array->strides[0] >= 0 &&
                    array->strides[0] % bytes == 0;
    if (has_rows) own.stride = (size_t)(array->strides[0] / bytes);
    if (has_rows || !array->rank) own.from = riffle_host_pointer(array->address);
    return own;
}

static size_t worker_bytes(const riffle_sweep_job *job)
{
    return (job->length >= RIFFLE_SUM_LANES ? RIFFLE_SUM_LANES * strip_bytes(job) : 0) +
           (first_level(job).from ? 0 : TURN * RIFFLE_TILE * number_bytes(job));
}

static size_t level_bytes(const riffle_sweep_job *job, size_t length)
{
    return length > RIFFLE_TILE ? job->outer * leaves_of(length) * job->inner * number_bytes(job)
                                : 0;
}

size_t riffle_column_sums_scratch(const riffle_sweep_job *job, size_t threads)
{
    size_t bytes = threads * worker_bytes(job);
    for (size_t length = job->length; length > 1; length = leaves_of(length))
        bytes += level_bytes(job, length);
    return bytes;
}

/* Gives `terms` lines of `count` elements, and changes the stride to that of what it gives. */
static const char *find_terms(const summer *own, size_t first, size_t terms, size_t *stride,
                              size_t count)
{
    if (own->level->from) return own->level->from + first * own->bytes;
    size_t span = (terms - 1) * *stride + count;
    if (span == terms * count && span <= RIFFLE_TILE)
        return riffle_evaluate(own->evaluator, first, span);
    for (size_t k = 0; k < terms; k++)
        memcpy(own->stage + k * count * own->bytes,
               riffle_evaluate(own->evaluator, first + k * *stride, count), count * own->bytes);
    *stride = count;
    return own->stage;
}

/* Whole rows lie side by side, so that even a few columns fill the vectors. */
static void add_to_lanes(const summer *own, size_t corner, size_t width, size_t terms,
                         bool is_first)
{
    static char zeros[RIFFLE_TILE * sizeof(double)];
    size_t apart = own->level->stride, abreast = width == apart ? RIFFLE_SUM_LANES : 1;
    for (size_t lane = 0; lane < RIFFLE_SUM_LANES; lane += abreast) {
        EACH_TILE (begin, count, 0, abreast * width) {
            size_t stride = RIFFLE_SUM_LANES * apart;
            const char *x = find_terms(own, corner + lane * apart + begin, terms, &stride, count);
            char *sums = own->lanes + (lane * width + begin) * own->bytes;
            own->kernels->sum_down(x, terms, stride, count, is_first ? zeros : sums, sums);
        }
    }
}

static void sum_leaf(const summer *own, size_t corner, size_t rows, size_t width, char *sums)
{
    size_t apart = own->level->stride, groups = rows / RIFFLE_SUM_LANES, stride = width;
    const char *lanes = own->lanes;
    if (groups == 1 && own->level->from) {
        lanes = own->level->from + corner * own->bytes;
        stride = apart;
    }
    for (size_t done = 0, terms; lanes == own->lanes && done < groups; done += terms) {
        terms = min_size(TURN, (size_t)1 << floor_log2(groups - done));
        add_to_lanes(own, corner + done * RIFFLE_SUM_LANES * apart, width, terms, !done);
    }
    memset(sums, 0, width * own->bytes);
    for (size_t row = groups * RIFFLE_SUM_LANES; row < rows; row += TURN) {
        size_t terms = min_size(TURN, rows - row), gap = apart;
        const char *x = find_terms(own, corner + row * apart, terms, &gap, width);
        own->kernels->fold_columns(RIFFLE_SUM, x, terms, gap, width, (riffle_partials){sums}, 0);
    }
    if (groups) own->kernels->sum_down(lanes, RIFFLE_SUM_LANES, stride, width, sums, sums);
}

/* Later levels have a thousandth of the work. */
static size_t threads_of(const level *own)
{
    return own->length == own->sweep->job->length ? own->sweep->threads : 1;
}

/* Narrower than a tile if some thread would be idle otherwise. */
static size_t strip_width(const level *own)
{
    const riffle_sweep_job *job = own->sweep->job;
    size_t threads = threads_of(own),
           wanted = job->outer * (own->length / RIFFLE_TILE) < 4 * threads ? threads : 1,
           strips = round_up(divide_up(job->inner, RIFFLE_TILE), wanted);
    return min_size(job->inner, round_up(divide_up(job->inner, strips), RIFFLE_GROUP));
}

static void sum_share(void *context, size_t share, size_t first, size_t last)
{
    const level *shared = context;
    const riffle_sweep_job *job = shared->sweep->job;
    riffle_evaluator evaluator;
    riffle_start_worker(&evaluator, shared->sweep, share, RIFFLE_STORE);
    char *room = (char *)((uintptr_t)shared->sweep->scratch + share * worker_bytes(job));
    summer own = {shared,     riffle_numbers(riffle_partial_type_of(job)),
                  &evaluator, number_bytes(job),
                  room,       room};
    if (job->length >= RIFFLE_SUM_LANES) own.stage += RIFFLE_SUM_LANES * strip_bytes(job);
    size_t strip = strip_width(shared), leaves = leaves_of(shared->length),
           lines = job->outer * leaves;
    _Alignas(CACHE_LINE) char results[RIFFLE_TILE * sizeof(double)];
    for (size_t task = first; task < last; task++) {
        size_t line = task % lines, column = task / lines * strip,
               row = line % leaves * RIFFLE_TILE, width = min_size(strip, job->inner - column),
               place = line * job->inner + column;
        sum_leaf(&own, (line / leaves * shared->length + row) * shared->stride + column,
                 min_size(RIFFLE_TILE, shared->length - row), width,
                 leaves > 1 ? shared->to + place * own.bytes : results);
        if (leaves == 1) riffle_write_results(job, (riffle_partials){results}, place, width);
    }
}

void riffle_sum_columns(const riffle_sweep *sweep)
{
    const riffle_sweep_job *job = sweep->job;
    level own = first_level(job);
    own.sweep = sweep;
    own.to = (char *)((uintptr_t)sweep->scratch + sweep->threads * worker_bytes(job));
    for (;;) {
        size_t leaves = leaves_of(own.length),
               tasks = job->outer * leaves * divide_up(job->inner, strip_width(&own));
        riffle_parallel_shares(sum_share, &own, tasks, min_size(threads_of(&own), tasks));
        if (leaves == 1) return;
        own = (level){sweep, leaves, job->inner, own.to, own.to + level_bytes(job, own.length)};
    }
}
