/* Matrix products on the CPU: the choice of kernels, and the cutting of the result into a grid of
 * workers and each worker's part into tiles. No sum is shared between workers. */
#include "backend/cpu/matmul.h"

#include "backend/cpu/cpu.h"
#include "backend/cpu/matmul_kernels.h"
#include "backend/scratch.h"
#include "base/pool.h"

#include <stdatomic.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

enum { THREAD_PRODUCTS, TILE_ROWS, TILE_COLUMNS, RUN_COLUMNS, IN_PLACE, DOT_PRODUCT };

/* Reading b takes as long as multiplying it by about this many rows. */
enum { ROWS_PER_READ = 8 };

extern const riffle_matmul_kernels riffle_matmul_portable, riffle_matmul_neon,
    riffle_matmul_neon_dot, riffle_matmul_avx2, riffle_matmul_avx2_dot, riffle_matmul_avx512,
    riffle_matmul_avx512_dot;

/* These mirror the compiler flags in cmake/matmul.cmake. */
static const riffle_matmul_kernels *detect_kernels(bool dot_product)
{
#if defined(__x86_64__)
    if (riffle_this_cpu.isa == RIFFLE_AVX512)
        return dot_product && __builtin_cpu_supports("avx512vnni") ? &riffle_matmul_avx512_dot
                                                                   : &riffle_matmul_avx512;
    unsigned features = 0, unused;
    __get_cpuid_count(7, 1, &features, &unused, &unused, &unused);
    if (riffle_this_cpu.isa == RIFFLE_AVX2 && __builtin_cpu_supports("fma"))
        return dot_product && features & bit_AVXVNNI ? &riffle_matmul_avx2_dot
                                                     : &riffle_matmul_avx2;
#elif defined(__aarch64__)
    if (riffle_this_cpu.isa == RIFFLE_NEON)
        return dot_product && getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? &riffle_matmul_neon_dot
                                                                  : &riffle_matmul_neon;
#endif
    (void)dot_product;
    return &riffle_matmul_portable;
}

static const riffle_matmul_kernels *kernels_for(const riffle_plan *plan)
{
    static _Atomic(const riffle_matmul_kernels *) known[2];
    size_t choice = plan->parameters[DOT_PRODUCT];
    const riffle_matmul_kernels *kernels = atomic_load(&known[choice]);
    if (!kernels) atomic_store(&known[choice], kernels = detect_kernels(choice));
    return kernels;
}

/* A few columns would leave most of each vector idle, so they are computed as a few rows of the
 * transposed product. */
static const riffle_matmul_job *orient(const riffle_matmul_job *job, riffle_matmul_job *room)
{
    static const riffle_matmul_spread crossed[] = {[RIFFLE_FOR_EACH_ROW] = RIFFLE_FOR_EACH_COLUMN,
                                                   [RIFFLE_FOR_EACH_COLUMN] = RIFFLE_FOR_EACH_ROW};
    if (!riffle_matmul_is_narrow(job) || job->rows <= job->columns) return job;
    *room = (riffle_matmul_job){.rows = job->columns,
                                .columns = job->rows,
                                .depth = job->depth,
                                .a = job->b,
                                .b = job->a,
                                .bias = job->bias,
                                .out = job->out,
                                .a_type = job->b_type,
                                .b_type = job->a_type,
                                .out_type = job->out_type,
                                .a_layout = job->b_layout,
                                .b_layout = job->a_layout,
                                .channels = {job->channels[RIFFLE_OF_B], job->channels[RIFFLE_OF_A],
                                             job->channels[RIFFLE_OF_OUT]}};
    for (size_t side = 0; side < RIFFLE_MATMUL_SIDES; side++)
        room->channels[side].spread = crossed[room->channels[side].spread];
    return room;
}

typedef struct matmul_work {
    const riffle_matmul_job *job;
    const riffle_plan *plan;
    bool mirrored; /* `job` is the transposed one */
    bool in_place;
    size_t workers_down, workers_across;
    size_t tile_rows, tile_columns;
    riffle_address scratch;
    riffle_tile_consumer *consumer;
    void *context;
    atomic_bool met_flaw;
} matmul_work;

static size_t strips_of(const riffle_matmul_job *job)
{
    return divide_up(job->columns, RIFFLE_STRIP_COLUMNS);
}

/* Picks the grid whose parts read the least of a and b. */
static void divide_result(matmul_work *work)
{
    const riffle_matmul_job *job = work->job;
    size_t workers = work->plan->tiles, least = SIZE_MAX;
    work->workers_down = work->workers_across = 1;
    for (size_t down = 1; workers > 1 && down <= min_size(workers, job->rows); down++) {
        if (workers % down) continue;
        size_t lines = divide_up(job->rows, down) +
                       divide_up(strips_of(job), workers / down) * RIFFLE_STRIP_COLUMNS;
        if (lines >= least) continue;
        least = lines;
        work->workers_down = down;
        work->workers_across = workers / down;
    }
    size_t rows = divide_up(job->rows, work->workers_down);
    work->tile_rows =
        divide_up(rows, max_size(1, divide_up(rows, work->plan->parameters[TILE_ROWS])));
    const size_t *parameters = work->plan->parameters;
    work->in_place = parameters[IN_PLACE] || work->mirrored;
    bool reads_runs = work->in_place && job->b_layout == RIFFLE_LINES_INTERLEAVED;
    size_t most_columns = parameters[reads_runs ? RUN_COLUMNS : TILE_COLUMNS];
    work->tile_columns = round_up(min_size(job->columns, most_columns), RIFFLE_PANEL_COLUMNS);
}

/* One worker's scratch. `out` is where tiles are finished that do not go straight to the result,
 * and after it a mirrored one is turned back. */
static void lay_out(const matmul_work *work, riffle_matmul_tile *tile, riffle_address *rest)
{
    const riffle_matmul_job *job = work->job;
    size_t words = riffle_matmul_words(job), rows = work->tile_rows + 1,
           results = rows * work->tile_columns;
    tile->staged_a = riffle_carve_host(rest, rows * kernels_for(work->plan)->staged_row_bytes);
    tile->row_terms = riffle_carve_host(rest, rows * sizeof *tile->row_terms);
    tile->staged_b =
        riffle_carve_host(rest, min_size(words, RIFFLE_SLAB_WORDS) * 4 * RIFFLE_PANEL_COLUMNS);
    tile->sums =
        riffle_carve_host(rest, 4 * (work->in_place ? results : rows * RIFFLE_PANEL_COLUMNS));
    tile->totals = riffle_carve_host(rest, words > RIFFLE_SLAB_WORDS ? results * 8 : 0);
    /* One more line keeps the rows from competing for the same sets of a cache. */
    tile->out_stride = work->tile_columns * riffle_type_bytes(job->out_type) + CACHE_LINE;
    tile->out = riffle_carve_host(rest, (1 + work->mirrored) * work->tile_rows * tile->out_stride);
}

static size_t first_column_of(const matmul_work *work, size_t share)
{
    return min_size(work->job->columns,
                    share_start(strips_of(work->job), work->workers_across, share) *
                        RIFFLE_STRIP_COLUMNS);
}

static void run_mirrored_tile(const matmul_work *work, size_t worker, riffle_matmul_tile *tile)
{
    const riffle_matmul_job *job = work->job;
    size_t bytes = riffle_type_bytes(job->out_type);
    size_t stride = (work->consumer ? tile->rows : job->rows) * bytes;
    char *to =
        work->consumer
            ? tile->out + work->tile_rows * tile->out_stride
            : riffle_element(job->out, tile->first_column * job->rows + tile->first_row, bytes);
    kernels_for(work->plan)->multiply(tile);
    riffle_kernels_for(bytes)->transpose(tile->out, (ptrdiff_t)tile->out_stride, to,
                                         (ptrdiff_t)stride, tile->rows, tile->columns);
    if (work->consumer)
        work->consumer(work->context, worker, tile->first_column, tile->first_row, tile->columns,
                       tile->rows, to, stride);
}

static void run_tile(const matmul_work *work, size_t worker, riffle_matmul_tile *tile)
{
    const riffle_matmul_job *job = work->job;
    if (!work->consumer) {
        size_t bytes = riffle_type_bytes(job->out_type);
        tile->out =
            riffle_element(job->out, tile->first_row * job->columns + tile->first_column, bytes);
        tile->out_stride = job->columns * bytes;
    }
    kernels_for(work->plan)->multiply(tile);
    if (work->consumer)
        work->consumer(work->context, worker, tile->first_row, tile->first_column, tile->rows,
                       tile->columns, tile->out, tile->out_stride);
}

static void run_worker(void *context, size_t worker)
{
    matmul_work *work = context;
    const riffle_matmul_job *job = work->job;
    const riffle_plan *plan = work->plan;
    size_t down = worker / work->workers_across, across = worker % work->workers_across;
    size_t begin = first_column_of(work, across), end = first_column_of(work, across + 1);
    if (job->only_packs) {
        kernels_for(plan)->pack(job, begin, end - begin);
        return;
    }
    riffle_matmul_tile tile = {.job = job,
                               .first_row = share_start(job->rows, work->workers_down, down),
                               .in_place = work->in_place,
                               .mirrored = work->mirrored};
    riffle_address rest = riffle_advance(work->scratch, plan->scratch_bytes / plan->tiles * worker);
    lay_out(work, &tile, &rest);
    size_t end_row = share_start(job->rows, work->workers_down, down + 1);
    for (; tile.first_row < end_row; tile.first_row += tile.rows) {
        tile.rows = min_size(work->tile_rows, end_row - tile.first_row);
        for (tile.first_column = begin; tile.first_column < end;
             tile.first_column += tile.columns) {
            tile.columns = min_size(work->tile_columns, end - tile.first_column);
            tile.keeps_rows = tile.first_column > begin;
            (work->mirrored ? run_mirrored_tile : run_tile)(work, worker, &tile);
        }
    }
    if (tile.met_flaw) atomic_store(&work->met_flaw, true);
}

static riffle_status locate_flaw(const riffle_matmul_job *job)
{
    for (size_t side = 0; side < RIFFLE_MATMUL_SIDES; side++) {
        riffle_checked_input input = riffle_matmul_input(job, side);
        size_t index =
            riffle_first_bad_scale(riffle_host_pointer(job->channels[side].scales), input.capacity);
        if (index < input.capacity) return riffle_fail_at(&input, index);
    }
    riffle_checked_input input = riffle_matmul_input(job, RIFFLE_CHECKED_BIAS);
    size_t index = 0;
    for (float bias; index < input.capacity; index++) {
        memcpy(&bias, riffle_element(job->bias, index, sizeof bias), sizeof bias);
        if (!__builtin_isfinite(bias)) break;
    }
    return riffle_fail_at(&input, index);
}

riffle_status riffle_cpu_matmul_tiles(const riffle_matmul_job *job, const riffle_plan *plan,
                                      riffle_address scratch, riffle_tile_consumer *consumer,
                                      void *context)
{
    riffle_matmul_job room;
    matmul_work work = {orient(job, &room), plan, .scratch = scratch, .consumer = consumer,
                        .context = context};
    work.mirrored = work.job != job;
    divide_result(&work);
    riffle_parallel(run_worker, &work, plan->tiles);
    return atomic_load(&work.met_flaw) ? locate_flaw(job) : RIFFLE_OK;
}

static riffle_status plan_matmul(const riffle_device *device, const void *description,
                                 riffle_plan *plan)
{
    (void)device;
    riffle_matmul_job room;
    const riffle_matmul_job *job = orient(description, &room);
    size_t products, pieces = job->rows * strips_of(job);
    if (__builtin_mul_overflow((job->rows + ROWS_PER_READ) * strips_of(job) * RIFFLE_STRIP_COLUMNS,
                               riffle_matmul_words(job) + 1, &products))
        products = SIZE_MAX;
    plan->tiles = min_size(pieces, riffle_threads_for(products, plan->parameters[THREAD_PRODUCTS]));
    if (job->only_packs) return RIFFLE_OK;
    matmul_work work = {job, plan, .mirrored = job != description};
    divide_result(&work);
    riffle_address rest = {0};
    lay_out(&work, &(riffle_matmul_tile){0}, &rest);
    plan->scratch_bytes = plan->tiles * rest.offset;
    return RIFFLE_OK;
}

static riffle_status run_matmul(riffle_queue *queue, const void *job, const riffle_plan *plan,
                                riffle_address scratch)
{
    return riffle_cpu_report(queue, riffle_cpu_matmul_tiles(job, plan, scratch, NULL, NULL));
}

const riffle_kernel riffle_cpu_matmul = {
    .parameters = {6,
                   {[THREAD_PRODUCTS] = {"thread_products", 1, (size_t)1 << 50},
                    [TILE_ROWS] = {"tile_rows", 1, 4096},
                    [TILE_COLUMNS] = {"tile_columns", 1, 65536},
                    [RUN_COLUMNS] = {"run_columns", 1, 65536},
                    [IN_PLACE] = {"in_place", 0, 1},
                    [DOT_PRODUCT] = {"dot_product", 0, 1}}},
    .plan = plan_matmul,
    .run = run_matmul,
};
