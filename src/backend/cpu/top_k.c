/* Top-k on the CPU. A filter keeps the keys that could still be among the best, and whenever its
 * buffer fills, the best k of those tighten its limit.
 *
 * That alone would keep every key of an input that keeps improving. So the limit is also taken from
 * what lies ahead: deal a window into 2k groups, and the k-th lowest of their minima has at least k
 * keys at or below it, and seldom many more.
 *
 * Where k is much of the length, or rows are short, everything is sorted instead. */
#include "backend/cpu/sort.h"

#include "backend/cpu/move_item.h"
#include "backend/scratch.h"
#include "base/pool.h"

enum { BLOCK_BYTES, THREAD_BYTES, WINDOW_BYTES };

/* The buffer holds this many times k, and a length up to that is sorted. */
enum { SLACK = 4 };

typedef struct selector {
    riffle_sort_tuning tuning;
    riffle_order order;
    size_t k, window_keys;
    riffle_candidates kept, spare;
    char *slots;
} selector;

typedef struct top_k_work {
    const riffle_sort_job *job;
    const riffle_plan *plan;
    riffle_address workers; /* the memory of each, one after the other */
    size_t worker_bytes;
    riffle_candidates finalists; /* k from each part of a segment that several threads share */
    const char *shared_keys;
} top_k_work;

static riffle_candidates carve_candidates(riffle_address *rest, size_t capacity, size_t key_bytes)
{
    char *keys = riffle_carve_host(rest, capacity * key_bytes);
    return (riffle_candidates){keys, riffle_carve_host(rest, capacity * sizeof(uint64_t)), 0,
                               capacity};
}

static bool is_sorted_whole(size_t k, size_t length)
{
    return length <= max_size(SLACK * k, RIFFLE_FILTER_STEP);
}

/* Filled in place: copying it while its fields are still being stored stalls a short call. */
static void carve_selector(const top_k_work *work, riffle_address *rest, selector *s)
{
    const riffle_sort_job *job = work->job;
    size_t bytes = job->columns->order.bytes,
           capacity =
               is_sorted_whole(job->k, job->length) ? 0 : SLACK * job->k + 5 * RIFFLE_FILTER_STEP;
    s->tuning = (riffle_sort_tuning){work->plan->parameters[BLOCK_BYTES], SIZE_MAX, 1};
    s->order = job->columns->order;
    s->k = job->k;
    s->window_keys = work->plan->parameters[WINDOW_BYTES] >> floor_log2(bytes);
    s->kept = carve_candidates(rest, capacity, bytes);
    s->spare = carve_candidates(rest, capacity, bytes);
    size_t slots =
        max_size(capacity ? capacity : job->length, job->segments > 1 ? RIFFLE_BATCH_KEYS : 0);
    s->slots = riffle_carve_host(rest, slots * sizeof(uint64_t));
}

static void find_selector(const top_k_work *work, size_t worker, selector *s)
{
    riffle_address rest = riffle_advance(work->workers, worker * work->worker_bytes);
    carve_selector(work, &rest, s);
}

static size_t parts_for(const riffle_sort_job *job, size_t length, size_t threads)
{
    return threads == 1 ? 1 : max_size(min_size(threads, length / (4 * SLACK * job->k + 64)), 1);
}

static void lay_out(top_k_work *work, riffle_address *rest)
{
    const riffle_sort_job *job = work->job;
    riffle_address one = {0};
    selector measured;
    carve_selector(work, &one, &measured);
    work->worker_bytes = one.offset;
    size_t parts = parts_for(job, job->length, work->plan->tiles);
    work->workers =
        riffle_carve(rest, (job->segments > 1 ? work->plan->tiles : parts) * work->worker_bytes);
    work->finalists =
        carve_candidates(rest, parts > 1 ? parts * job->k : 0, job->columns->order.bytes);
}

/* Sorts keys, and writes the first k of each row with their indices plus `addend`. */
static void take_first(const selector *s, const char *keys, size_t rows, size_t length, char *best,
                       char *indices, size_t addend)
{
    riffle_arrangement a = {
        &(riffle_sort_column){s->order, {(void *)keys, 0}}, 1, 0, rows, length, s->slots};
    riffle_arrange(&s->tuning, &a);
    size_t bytes = s->order.bytes;
    for (size_t row = 0; row < rows; row++) {
        const char *slots = s->slots + 8 * row * length;
        riffle_gather(slots, a.format.index_bits, s->k, keys, bytes, best + row * s->k * bytes,
                      bytes, s->tuning.threads);
        riffle_kernels_for(8)->unpack_indices(slots, s->k, a.format.index_bits,
                                              addend - row * length, indices + 8 * row * s->k);
    }
}

/* Turns places among some candidates into their own indices, plus `addend`. */
static void look_up(const riffle_candidates *candidates, char *indices, size_t count, size_t addend)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t index = candidates->indices[riffle_load_signed(indices + 8 * i, 8)] + addend;
        memcpy(indices + 8 * i, &index, sizeof index);
    }
}

/* Later candidates have higher indices, so a stable sort settles ties rightly. */
static void take_best(const selector *s, char *best, char *indices, size_t addend)
{
    const riffle_candidates kept = s->kept;
    size_t bytes = s->order.bytes, k = s->k;
    if (kept.count > RIFFLE_FEW_KEYS) {
        take_first(s, kept.keys, 1, kept.count, best, indices, 0);
        look_up(&kept, indices, k, addend);
        return;
    }
    uint8_t sources[RIFFLE_FEW_KEYS];
    riffle_kernels_for(bytes)->order_few(&s->order, kept.keys, kept.count, sources);
    for (size_t i = 0; i < k; i++) {
        uint64_t index = kept.indices[sources[i]] + addend;
        move_item(best + i * bytes, kept.keys + sources[i] * bytes, bytes);
        memcpy(indices + 8 * i, &index, sizeof index);
    }
}

static int64_t limit_from_window(const selector *s, const char *keys, size_t count)
{
    /* Whole vectors, of up to 64 bytes. */
    size_t step = s->order.bytes == 1 ? 64 : 32, groups = max_size(round_up(2 * s->k, step), step),
           window = min_size(count, max_size(s->window_keys, 8 * groups)) / groups * groups;
    if (window < 2 * groups) return riffle_highest_rank(s->order.bytes);
    riffle_kernels_for(s->order.bytes)->lower_minima(&s->order, keys, window, s->slots, groups);
    if (groups == RIFFLE_FEW_MINIMA)
        return riffle_kernels_for(s->order.bytes)->kth_minimum(s->slots, s->k);
    riffle_order ranks = {.bytes = s->order.bytes};
    riffle_sort_keys(&s->tuning, &ranks, s->slots, s->slots, groups, NULL);
    return riffle_rank(&ranks, s->slots, s->k - 1);
}

static void select_best(selector *s, const char *keys, size_t count, char *best, char *indices,
                        size_t addend)
{
    if (is_sorted_whole(s->k, count)) {
        take_first(s, keys, 1, count, best, indices, addend);
        return;
    }
    size_t bytes = s->order.bytes;
    if (s->k == 1) {
        size_t place = riffle_kernels_for(bytes)->find_lowest(&s->order, keys, count);
        move_item(best, keys + place * bytes, bytes);
        memcpy(indices, &(uint64_t){place + addend}, sizeof(uint64_t));
        return;
    }
    int64_t limit = limit_from_window(s, keys, count);
    for (size_t done = 0, before = 0;
         (done = riffle_kernels_for(bytes)->filter(&s->order, keys, done, count, limit, s->k,
                                                   &s->kept)) < count;
         before = done) {
        take_best(s, s->spare.keys, (char *)s->spare.indices, 0);
        riffle_candidates full = s->kept;
        s->kept = s->spare;
        s->kept.count = s->k;
        s->spare = full;
        s->spare.count = 0;
        int64_t last = riffle_rank(&s->order, s->kept.keys, s->k - 1);
        if (last == ~riffle_highest_rank(bytes)) break;
        limit = last - 1 < limit ? last - 1 : limit;
        /* On random input the buffer fills ever more slowly, and looking ahead would gain nothing.
         */
        int64_t ahead = done - before < 2 * before + s->window_keys + 2 * s->kept.capacity
                            ? limit_from_window(s, keys + done * bytes, count - done)
                            : limit;
        limit = ahead < limit ? ahead : limit;
    }
    take_best(s, best, indices, addend);
}

static void select_part(void *context, size_t part, size_t begin, size_t end)
{
    const top_k_work *work = context;
    size_t bytes = work->job->columns->order.bytes, place = part * work->job->k;
    selector s;
    find_selector(work, part, &s);
    select_best(&s, work->shared_keys + begin * bytes, end - begin,
                work->finalists.keys + place * bytes, (char *)(work->finalists.indices + place),
                begin);
}

static void select_batch(void *context, const riffle_batch *batch)
{
    top_k_work *work = context;
    const riffle_sort_job *job = work->job;
    selector s;
    find_selector(work, batch->worker, &s);
    size_t bytes = s.order.bytes, addend = job->offsets.memory ? batch->first : 0,
           parts = parts_for(job, batch->length, batch->threads);
    const char *keys = riffle_element(job->columns->keys, batch->first, bytes);
    char *best = riffle_element(job->out_keys, batch->segment * job->k, bytes),
         *indices = riffle_element(job->indices, batch->segment * job->k, 8);
    if (batch->rows > 1) {
        take_first(&s, keys, batch->rows, batch->length, best, indices, addend);
    } else if (parts == 1) {
        s.tuning.threads = is_sorted_whole(job->k, batch->length) ? batch->threads : 1;
        select_best(&s, keys, batch->length, best, indices, addend);
    } else {
        work->shared_keys = keys;
        riffle_parallel_shares(select_part, work, batch->length, parts);
        select_best(&s, work->finalists.keys, parts * job->k, best, indices, 0);
        look_up(&work->finalists, indices, job->k, addend);
    }
}

static riffle_status plan_top_k(const riffle_device *device, const void *description,
                                riffle_plan *plan)
{
    (void)device;
    const riffle_sort_job *job = description;
    plan->tiles =
        riffle_threads_for(job->count * job->columns->order.bytes, plan->parameters[THREAD_BYTES]);
    riffle_address rest = {0};
    lay_out(&(top_k_work){job, plan}, &rest);
    plan->scratch_bytes = rest.offset;
    return RIFFLE_OK;
}

static riffle_status run_top_k(riffle_queue *queue, const void *job, const riffle_plan *plan,
                               riffle_address scratch)
{
    top_k_work work = {job, plan};
    lay_out(&work, &scratch);
    return riffle_cpu_report(queue,
                             riffle_for_each_batch(job, plan->tiles, plan->parameters[THREAD_BYTES],
                                                   select_batch, &work));
}

const riffle_kernel riffle_cpu_top_k = {
    .parameters = {3,
                   {[BLOCK_BYTES] = {"block_bytes", 64, 8192},
                    [THREAD_BYTES] = {"thread_bytes", 64, (size_t)1 << 40},
                    [WINDOW_BYTES] = {"window_bytes", 0, (size_t)1 << 40}}},
    .plan = plan_top_k,
    .run = run_top_k,
};
