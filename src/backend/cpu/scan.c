/* Scans. A tile is widened to 64 bits, scanned from the total of the tiles before it, and narrowed
 * again. Threads that share a row first total their tiles, a cache's worth at a time. */
#include "backend/cpu/sweep.h"

enum { ROUND_TILES_PER_THREAD = 64, LEAST_ROWS_PER_THREAD = 4 };

/* A partial result of 64 bits. For floats, `error` is what rounding has taken from it. */
typedef struct carry {
    uint64_t bits;
    double error;
} carry;

typedef struct scan {
    const riffle_sweep *sweep;
    riffle_type type, wide_type, partial_type;
    riffle_fold fold;
    size_t length;
    bool streaming;
    carry start;
    size_t round_begin, round_end; /* the elements that threads now share */
} scan;

typedef struct wide_tile {
    _Alignas(CACHE_LINE) char bytes[RIFFLE_TILE * sizeof(uint64_t)];
} wide_tile;

static const char *to_partials(const scan *own, const char *x, size_t count, char *room)
{
    if (riffle_type_bytes(own->type) < sizeof(uint64_t)) {
        riffle_convert(own->type, x, own->wide_type, room, count);
        x = room;
    }
    if (own->fold == RIFFLE_SUM) return x;
    riffle_numbers(own->wide_type)->to_keys(own->fold, x, room, count);
    return room;
}

static uint64_t total_of(const scan *own, const char *partials, size_t count)
{
    uint64_t total;
    riffle_numbers(own->partial_type)
        ->fold_rows(riffle_partial_fold(own->fold), partials, 1, count, false,
                    (riffle_partials){(char *)&total});
    return total;
}

/* Returns the start for the next tile. */
static uint64_t advance(const scan *own, carry *so_far, uint64_t total)
{
    if (own->partial_type != RIFFLE_F64)
        return so_far->bits = total_of(own, (const char *)(uint64_t[]){so_far->bits, total}, 2);
    union {
        uint64_t bits;
        double value;
    } a = {so_far->bits}, b = {total}, sum;
    sum.value = a.value + b.value;
    double taken = sum.value - a.value, lost = (a.value - (sum.value - taken)) + (b.value - taken);
    so_far->error += lost == lost ? lost : 0;
    so_far->bits = sum.bits;
    sum.value += so_far->error;
    return sum.bits;
}

/* Returns the last inclusive result. */
static uint64_t scan_tile(const scan *own, const riffle_evaluator *evaluator, const char *partials,
                          char *room, size_t begin, size_t rows, size_t length, uint64_t start)
{
    const riffle_sweep_job *job = own->sweep->job;
    size_t count = rows * length, bytes = riffle_type_bytes(job->out_type);
    char *out = riffle_element(job->out, begin, bytes);
    wide_tile staged;
    char *final = own->streaming ? staged.bytes : out,
         *wide = bytes == sizeof(uint64_t) ? final : room;
    uint64_t last =
        riffle_numbers(own->partial_type)
            ->scan(own->fold == RIFFLE_SUM, job->exclusive, partials, wide, rows, length, start);
    if (own->fold != RIFFLE_SUM)
        riffle_numbers(own->wide_type)->from_keys(own->fold, wide, wide, count);
    if (wide != final) riffle_convert(own->wide_type, wide, job->out_type, final, count);
    /* The input that comes next arrives while this tile leaves. */
    uintptr_t next = (uintptr_t)evaluator->results[0] + count * riffle_type_bytes(own->type);
    if (own->streaming)
        riffle_kernels_for(1)->stream_copy(out, final, count * bytes, next - (uintptr_t) final);
    return last;
}

static void scan_long_row(const scan *own, riffle_evaluator *evaluator, size_t row, char *room)
{
    carry so_far = own->start;
    uint64_t start = so_far.bits;
    EACH_TILE (begin, count, row * own->length, (row + 1) * own->length) {
        const char *partials =
            to_partials(own, riffle_evaluate(evaluator, begin, count), count, room);
        /* Threads would sum floats in this order. */
        bool rounds = own->partial_type == RIFFLE_F64;
        uint64_t total = rounds ? total_of(own, partials, count) : 0;
        start = scan_tile(own, evaluator, partials, room, begin, 1, count, start);
        if (rounds) start = advance(own, &so_far, total);
    }
}

static void scan_rows(void *context, size_t share, size_t first, size_t last)
{
    const scan *own = context;
    riffle_evaluator evaluator;
    wide_tile room;
    riffle_start_worker(&evaluator, own->sweep, share, RIFFLE_STORE);
    for (size_t row = first, together = RIFFLE_TILE / own->length; row < last;
         row += max_size(together, 1)) {
        size_t rows = min_size(together, last - row), begin = row * own->length,
               count = rows * own->length;
        if (!together) {
            scan_long_row(own, &evaluator, row, room.bytes);
            continue;
        }
        const char *partials =
            to_partials(own, riffle_evaluate(&evaluator, begin, count), count, room.bytes);
        scan_tile(own, &evaluator, partials, room.bytes, begin, rows, own->length, own->start.bits);
    }
    if (own->streaming) riffle_kernels_for(1)->fence();
}

/* The scratch has a word for each tile of the round: first its total, and then its start. */
static void visit_tiles(const scan *own, size_t share, size_t first, size_t last, bool writing)
{
    uint64_t *words = (uint64_t *)own->sweep->scratch + first;
    riffle_evaluator evaluator;
    wide_tile room;
    riffle_start_worker(&evaluator, own->sweep, share, writing ? RIFFLE_STORE : RIFFLE_SKIP_STORES);
    EACH_TILE (begin, count, own->round_begin + first * RIFFLE_TILE,
               min_size(own->round_begin + last * RIFFLE_TILE, own->round_end)) {
        const char *partials =
            to_partials(own, riffle_evaluate(&evaluator, begin, count), count, room.bytes);
        if (writing)
            scan_tile(own, &evaluator, partials, room.bytes, begin, 1, count, *words++);
        else
            *words++ = total_of(own, partials, count);
    }
    if (own->streaming) riffle_kernels_for(1)->fence();
}

static void total_tiles(void *context, size_t share, size_t first, size_t last)
{
    visit_tiles(context, share, first, last, false);
}

static void write_tiles(void *context, size_t share, size_t first, size_t last)
{
    visit_tiles(context, share, first, last, true);
}

static void share_row(scan *own, size_t row)
{
    size_t threads = own->sweep->threads, end = (row + 1) * own->length;
    uint64_t *words = (uint64_t *)own->sweep->scratch, start = own->start.bits;
    carry so_far = own->start;
    for (own->round_begin = row * own->length; own->round_begin < end;
         own->round_begin = own->round_end) {
        own->round_end =
            min_size(end, own->round_begin + threads * ROUND_TILES_PER_THREAD * RIFFLE_TILE);
        size_t tiles = divide_up(own->round_end - own->round_begin, RIFFLE_TILE);
        riffle_parallel_shares(total_tiles, own, tiles, min_size(threads, tiles));
        for (size_t t = 0; t < tiles; t++) {
            uint64_t total = words[t];
            words[t] = start;
            start = advance(own, &so_far, total);
        }
        riffle_parallel_shares(write_tiles, own, tiles, min_size(threads, tiles));
    }
}

static riffle_status scan_all(const riffle_sweep *sweep, const riffle_plan *plan)
{
    const riffle_sweep_job *job = sweep->job;
    riffle_type type = riffle_result_type(&job->program, 0);
    scan own = {
        .sweep = sweep,
        .type = type,
        .wide_type = riffle_type_bytes(type) == sizeof(uint64_t) ? type
                     : riffle_is_float(type)                     ? RIFFLE_F64
                                                                 : RIFFLE_I64,
        .fold = job->fold,
        .length = job->program.length.memory ? sweep->count : job->length,
        .streaming =
            riffle_should_stream(plan, sweep->count * (riffle_type_bytes(type) +
                                                       riffle_type_bytes(job->out_type))) &&
            !(job->program.array_count &&
              riffle_same_address(job->out, job->program.arrays->address)),
    };
    own.partial_type = riffle_partial_type(own.wide_type, job->fold);
    if (own.length == 0) return RIFFLE_OK;
    uint64_t start;
    if (job->fold != RIFFLE_SUM)
        memcpy(&own.start.bits, to_partials(&own, (const char *)&job->bits, 1, (char *)&start),
               sizeof start);
    if (sweep->threads == 1 || job->outer >= LEAST_ROWS_PER_THREAD * sweep->threads ||
        own.length <= RIFFLE_TILE)
        riffle_parallel_shares(scan_rows, &own, job->outer, min_size(sweep->threads, job->outer));
    else
        for (size_t row = 0; row < job->outer; row++)
            share_row(&own, row);
    return RIFFLE_OK;
}

static riffle_status plan_scan(const riffle_device *device, const void *job, riffle_plan *plan)
{
    (void)device;
    riffle_plan_sweep(job, sizeof(uint64_t), plan);
    if (plan->tiles > 1)
        plan->scratch_bytes += plan->tiles * ROUND_TILES_PER_THREAD * sizeof(uint64_t);
    return RIFFLE_OK;
}

static riffle_status run_scan(riffle_queue *queue, const void *job, const riffle_plan *plan,
                              riffle_address scratch)
{
    return riffle_run_sweep(scan_all, queue, job, plan, scratch);
}

const riffle_kernel riffle_cpu_scan = {SWEEP_PARAMETERS(2), plan_scan, run_scan};
