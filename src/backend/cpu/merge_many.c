/* A long row is cut into slabs that fit the cache, at pivots drawn from a sample of the runs. A
 * thread takes one slab at a time through a whole tree of two-way merges, so the data crosses
 * memory once and threads never wait for each other. A short row is one slab. */
#include "backend/cpu/merge_many.h"

#include "backend/merge_tree.h"
#include "backend/scratch.h"
#include "base/pool.h"

#include <stdatomic.h>

enum {
    EFFICIENT_SHARE = 1024, /* keys per run and slab, below which set-up shows */
    SMALLEST_SHARE = 16,    /* what is accepted to occupy every thread */
    LEAST_SAMPLES = 32,     /* per slab */
    SLABS_PER_THREAD = 4,   /* evens out their sizes */
};

typedef struct slab_work {
    const riffle_many_runs *many;
    size_t slabs, samples_per_slab, largest_slab;
    riffle_run samples, sorted_samples, spare_samples; /* the values are run numbers and indices */
    riffle_keys *keys;
    size_t *cuts; /* slabs + 1 rows, of one index per run */
    riffle_address thread_memory;
    size_t thread_bytes;

    size_t first_row, units; /* a unit is a slab, or a row if that is one slab */
    atomic_size_t next_unit;
    atomic_bool disorder;
} slab_work;

typedef struct sample_origin {
    size_t run, index;
} sample_origin;

static riffle_run carve_run(riffle_address *rest, size_t count, size_t key_bytes,
                            size_t value_bytes)
{
    riffle_address keys = riffle_carve(rest, count * key_bytes);
    return (riffle_run){
        .keys = keys, .values = riffle_carve(rest, count * value_bytes), .capacity = count};
}

static riffle_run *carve_thread_memory(const slab_work *work, riffle_address *rest,
                                       riffle_run *spare)
{
    const riffle_many_runs *many = work->many;
    *spare = carve_run(rest, work->largest_slab, many->style.order.bytes, many->style.value_bytes);
    return riffle_carve_host(rest, many->run_count * sizeof(riffle_run));
}

static void lay_out(slab_work *work, size_t capacity, riffle_address *rest)
{
    const riffle_many_runs *many = work->many;
    size_t runs = max_size(many->run_count, 1), key_bytes = many->style.order.bytes;
    size_t slab =
        max_size(many->slab_bytes / (key_bytes + many->style.value_bytes), runs * EFFICIENT_SHARE);
    size_t slabs = divide_up(capacity, slab);
    if (many->threads > many->rows)
        slabs = max_size(
            slabs, min_size(many->threads * SLABS_PER_THREAD, capacity / (runs * SMALLEST_SHARE)));
    work->slabs = max_size(slabs, 1);
    work->samples_per_slab = max_size(runs, LEAST_SAMPLES);
    size_t samples = work->slabs > 1 ? work->slabs * work->samples_per_slab : 0;
    /* One sample falls in every stratum. Beyond the strata of its own samples, a slab reaches into
     * at most two per run. */
    size_t reach =
        samples ? (work->samples_per_slab + 2 * runs) * divide_up(capacity, samples) : capacity;
    work->largest_slab = min_size(capacity, max_size(reach, samples));

    work->samples = carve_run(rest, samples, key_bytes, sizeof(sample_origin));
    work->sorted_samples = carve_run(rest, samples, key_bytes, sizeof(sample_origin));
    work->spare_samples = carve_run(rest, samples, key_bytes, sizeof(sample_origin));
    work->keys = riffle_carve_host(rest, runs * sizeof(riffle_keys));
    work->cuts = riffle_carve_host(rest, (work->slabs + 1) * runs * sizeof(size_t));
    riffle_address one_thread = {0};
    riffle_run spare;
    carve_thread_memory(work, &one_thread, &spare);
    work->thread_bytes = one_thread.offset;
    work->thread_memory = riffle_carve(rest, many->threads * work->thread_bytes);
}

size_t riffle_many_runs_scratch(const riffle_many_runs *many)
{
    riffle_address rest = {0};
    lay_out(&(slab_work){.many = many}, many->out.capacity, &rest);
    return rest.offset;
}

static riffle_status merge_pair(void *context, const riffle_run *a, const riffle_run *b,
                                const riffle_run *out)
{
    return riffle_merge_span(context, a, b, out, 0, out->capacity) ? RIFFLE_OK
                                                                   : RIFFLE_ERROR_UNSORTED;
}

static bool merge_tree(riffle_merge_style style, const riffle_run *runs, size_t run_count,
                       riffle_run out, riffle_run spare)
{
    /* Every level is read again, or overwrites lines that are in the cache already. */
    style.traffic.streaming = false;
    riffle_merge_tree tree = {
        style.order.bytes, style.value_bytes, 1, runs, run_count, out, spare, merge_pair, &style};
    return riffle_run_merge_tree(&tree) == RIFFLE_OK;
}

/* The samples of each run are sorted already, so a merge orders them all. */
static bool sort_samples(slab_work *work)
{
    const riffle_many_runs *many = work->many;
    riffle_merge_style style = many->style;
    style.value_bytes = sizeof(sample_origin);
    style.verify = true;
    riffle_address rest = work->thread_memory;
    riffle_run unused, *lists = carve_thread_memory(work, &rest, &unused);
    char *keys = riffle_host_pointer(work->samples.keys);
    sample_origin *origins = (sample_origin *)riffle_host_pointer(work->samples.values);
    size_t count = work->samples.capacity, total = many->out.capacity, bytes = style.order.bytes;

    for (size_t r = 0, taken = 0, run_start = 0; r < many->run_count; r++) {
        size_t first = taken;
        for (; taken < count; taken++) {
            /* Scattered within the stratum, lest equal runs all be sampled at the same ranks. */
            size_t stratum = share_start(total, count, taken),
                   width = share_start(total, count, taken + 1) - stratum;
            size_t index = stratum + (taken * 0x9E3779B97F4A7C15 >> 24) % width - run_start;
            if (index >= work->keys[r].count) break;
            memcpy(keys + taken * bytes, work->keys[r].data + index * bytes, bytes);
            origins[taken] = (sample_origin){r, index};
        }
        lists[r] = riffle_run_part(&style, &work->samples, first, taken);
        run_start += work->keys[r].count;
    }
    return merge_tree(style, lists, many->run_count, work->sorted_samples, work->spare_samples);
}

static bool cut_row(slab_work *work, size_t row)
{
    const riffle_many_runs *many = work->many;
    size_t runs = many->run_count;
    for (size_t r = 0; r < runs; r++) {
        riffle_run run = riffle_row_of(many, &many->runs[r], row);
        work->keys[r] = (riffle_keys){riffle_host_pointer(run.keys), run.capacity};
        work->cuts[r] = 0;
        work->cuts[work->slabs * runs + r] = run.capacity;
    }
    if (!sort_samples(work)) return false;
    const sample_origin *sorted =
        (const sample_origin *)riffle_host_pointer(work->sorted_samples.values);
    for (size_t slab = 1; slab < work->slabs; slab++) {
        sample_origin pivot = sorted[slab * work->samples_per_slab - 1];
        riffle_cut_runs(&many->style.order, work->keys, runs, pivot.run, pivot.index,
                        work->cuts + slab * runs);
    }
    return true;
}

static bool merge_unit(const slab_work *work, size_t unit, riffle_run *pieces, riffle_run spare)
{
    const riffle_many_runs *many = work->many;
    bool is_cut = work->slabs > 1;
    size_t row = is_cut ? work->first_row : unit, piece_count = 0, start = 0, count = 0;
    for (size_t r = 0; r < many->run_count; r++) {
        riffle_run run = riffle_row_of(many, &many->runs[r], row);
        size_t begin = is_cut ? work->cuts[unit * many->run_count + r] : 0;
        size_t end = is_cut ? work->cuts[(unit + 1) * many->run_count + r] : run.capacity;
        start += begin;
        if (begin == end) continue;
        if (!riffle_joins_in_order(&many->style.order, riffle_host_pointer(run.keys), begin))
            return false;
        pieces[piece_count++] = riffle_run_part(&many->style, &run, begin, end);
        count += end - begin;
    }
    if (count > work->largest_slab) return false;
    riffle_run out = riffle_row_of(many, &many->out, row);
    return merge_tree(many->style, pieces, piece_count,
                      riffle_run_part(&many->style, &out, start, start + count), spare);
}

static void merge_units(void *context, size_t thread)
{
    slab_work *work = context;
    riffle_address rest = riffle_advance(work->thread_memory, thread * work->thread_bytes);
    riffle_run spare, *pieces = carve_thread_memory(work, &rest, &spare);
    size_t batch = divide_up(work->units, 256 * work->many->threads);
    for (size_t first; (first = atomic_fetch_add(&work->next_unit, batch)) < work->units;)
        for (size_t unit = first; unit < min_size(first + batch, work->units); unit++)
            if (!merge_unit(work, unit, pieces, spare)) atomic_store(&work->disorder, true);
}

/* Slabs of unsorted runs could overlap in the output, and so race. */
static bool cuts_rise(const slab_work *work)
{
    size_t runs = work->many->run_count;
    for (size_t i = 0; i < work->slabs * runs; i++)
        if (work->cuts[i] > work->cuts[i + runs]) return false;
    return true;
}

bool riffle_merge_many_runs(const riffle_many_runs *many, size_t capacity, riffle_address scratch)
{
    slab_work work = {.many = many};
    lay_out(&work, capacity, &scratch);
    /* With too few keys to sample, they all fit in one slab's memory. */
    if (many->out.capacity < work.samples.capacity) work.slabs = 1;
    bool is_cut = work.slabs > 1;
    work.units = is_cut ? work.slabs : many->rows;
    for (; work.first_row < (is_cut ? many->rows : 1) && !atomic_load(&work.disorder);
         work.first_row++) {
        if (is_cut && !(cut_row(&work, work.first_row) && cuts_rise(&work))) return false;
        atomic_store(&work.next_unit, 0);
        riffle_parallel(merge_units, &work, min_size(many->threads, work.units));
    }
    return !atomic_load(&work.disorder);
}
