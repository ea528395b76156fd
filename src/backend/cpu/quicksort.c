/* An in-place vector quicksort down to blocks that a sorting network finishes.
 *
 * Each range knows bounds on its ranks. They end the work on equal keys, let floats of one sign be
 * compared as integers, and give a pivot that no input can defeat: once sampled pivots have done
 * badly for too long, the bounds are halved instead, which takes at most one pass per bit.
 *
 * Keys that make up much of a range are counted and left out, since the network takes as long over
 * equal keys as over any others.
 *
 * Several threads partition a range together until every thread has a range of its own. */
#include "backend/cpu/quicksort.h"

#include "base/pool.h"

enum { MOST_SAMPLES = 1024, LEAST_PROBED = 4 * RIFFLE_PROBES };

/* Bad pivots allowed on any one path. */
enum { PATIENCE = 8 };

typedef struct sorter {
    const riffle_cpu_kernels *kernels;
    size_t block_keys;
    bool by_proxies;
} sorter;

ALWAYS_INLINE void take_sized_samples(const riffle_key_range *range, size_t count, char *samples,
                                      size_t bytes)
{
    size_t stride = range->count / count, mask = ((size_t)1 << floor_log2(stride)) - 1;
    for (size_t i = 0; i < count; i++) {
        /* Scattered within each stride, so that no period in the input lines up with it. */
        size_t index = i * stride + ((i + range->count) * 0x9E3779B97F4A7C15 >> 24 & mask);
        memcpy(samples + i * bytes, range->from + index * bytes, bytes);
    }
}

static void take_samples(const riffle_key_range *range, size_t count, char *samples)
{
    switch (range->order.bytes) {
    case 4: take_sized_samples(range, count, samples, 4); break;
    case 8: take_sized_samples(range, count, samples, 8); break;
    case 2: take_sized_samples(range, count, samples, 2); break;
    default: take_sized_samples(range, count, samples, 1); break;
    }
}

/* Tightens the bounds to the keys themselves. */
static void narrow(const sorter *s, riffle_key_range *range)
{
    riffle_survey survey = s->kernels->survey(&range->order, range->from, range->count);
    range->lowest = survey.lowest;
    range->highest = survey.highest;
}

static int64_t middle_of(const riffle_key_range *range)
{
    return range->lowest + (int64_t)(((uint64_t)range->highest - (uint64_t)range->lowest) / 2);
}

/* Such floats cannot be compared as integers, and the small exponents that lie between them would
 * use up a proxy's bits. */
static bool has_both_signs(const riffle_key_range *range)
{
    return range->order.infinity && range->lowest < 0 && range->highest > 0;
}

static int64_t pivot_between_signs(const riffle_order *order) { return order->descending ? 0 : -1; }

/* A rank below `highest` with about `share` of `shares` of the keys at or below it. It may find
 * instead that all keys are equal. To part the signs, it may be off by `leeway` samples. */
__attribute__((noinline)) static int64_t choose_pivot(const sorter *s, riffle_key_range *range,
                                                      size_t count, size_t share, size_t shares,
                                                      size_t leeway)
{
    char samples[MOST_SAMPLES * sizeof(int64_t)];
    count = min_size(count, min_size(range->count, s->kernels->block_keys));
    take_samples(range, count, samples);
    s->kernels->sort_block(&range->order, samples, samples, count);
    size_t wanted = max_size(count * share / shares, 1), above = wanted, below = wanted - 1;
    if (has_both_signs(range) && leeway < below &&
        riffle_rank(&range->order, samples, below - leeway) < 0 &&
        riffle_rank(&range->order, samples, below + leeway) > 0)
        return pivot_between_signs(&range->order);
    int64_t pivot = riffle_rank(&range->order, samples, below);
    while (above < count && riffle_rank(&range->order, samples, above) == pivot)
        above++;
    while (below > 0 && riffle_rank(&range->order, samples, below - 1) == pivot)
        below--;
    if (below == 0 && above == count) narrow(s, range);
    /* Among equal samples, cut on whichever side of them is nearer. */
    bool cuts_below = pivot == range->highest ||
                      (below > 0 && (above == count || wanted - below < above - wanted));
    return cuts_below && pivot > range->lowest ? pivot - 1 : pivot;
}

/* The two sides of a partitioned range. */
static void cut(const riffle_key_range *range, int64_t pivot, size_t low_count,
                riffle_key_range sides[2])
{
    char *middle = range->to + low_count * range->order.bytes;
    sides[0] =
        (riffle_key_range){range->order, range->to, range->to, low_count, range->lowest, pivot};
    sides[1] = (riffle_key_range){range->order, middle,        middle, range->count - low_count,
                                  pivot + 1,    range->highest};
    riffle_simplify_order(&sides[0]);
    riffle_simplify_order(&sides[1]);
}

static void divide(const sorter *s, const riffle_key_range *range, int64_t pivot,
                   riffle_key_range sides[2])
{
    cut(range, pivot,
        s->kernels->partition(&range->order, range->from, range->to, range->count, pivot), sides);
}

static void sort_alone(const sorter *s, riffle_key_range range, size_t patience);

static void finish(const sorter *s, riffle_key_range range)
{
    if (range.count <= 1 || range.lowest == range.highest) {
        if (range.from != range.to && range.count)
            memcpy(range.to, range.from, range.count * range.order.bytes);
    } else if (!s->by_proxies || range.count <= s->kernels->register_keys ||
               (has_both_signs(&range) && range.count <= s->kernels->block_keys)) {
        s->kernels->sort_block(&range.order, range.from, range.to, range.count);
    } else if (has_both_signs(&range)) {
        riffle_key_range sides[2];
        divide(s, &range, pivot_between_signs(&range.order), sides);
        finish(s, sides[0]);
        finish(s, sides[1]);
    } else if (!riffle_sort_by_proxies(&range)) {
        range.from = range.to;
        sort_alone(&(sorter){s->kernels, s->kernels->block_keys}, range, PATIENCE);
    }
}

/* The others are sorted at the start of the range. */
static void put_common_back(const sorter *s, const riffle_key_range *others,
                            const riffle_common_keys *common)
{
    const riffle_order *order = &others->order;
    int64_t ranks[2];
    for (size_t i = 0; i < 2; i++)
        ranks[i] = riffle_rank_of_bits(order, order->infinity, order->bytes, common->keys[i]);
    size_t end = others->count, room = common->counts[0] + common->counts[1];
    for (size_t i = ranks[1] > ranks[0]; room > 0; i = !i) {
        size_t place = riffle_open_gap(order, others->to, end, ranks[i], room);
        room -= common->counts[i];
        s->kernels->fill(others->to + (place + room) * order->bytes, common->counts[i],
                         common->keys[i]);
        end = place;
    }
}

/* The halves of periodic keys, or of two sorted runs, match each other too. */
static bool are_common_throughout(const riffle_key_range *range, const riffle_common_keys *common,
                                  size_t least_of_probes)
{
    enum { SAMPLES = 16 };
    char samples[SAMPLES * sizeof(int64_t)];
    take_samples(range, SAMPLES, samples);
    size_t bytes = range->order.bytes, found = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        int64_t key = riffle_load_signed(samples + i * bytes, bytes);
        found += (key == common->keys[0]) | (key == common->keys[1]);
    }
    return found >= least_of_probes * SAMPLES / RIFFLE_PROBES;
}

/* False, having done nothing, if no keys seem common enough to repay a pass. */
static bool sort_around_common(const sorter *s, const riffle_key_range *range, size_t patience)
{
    riffle_common_keys common;
    /* Beyond a block, the same pass could halve the range instead. */
    size_t least = range->count > s->block_keys ? RIFFLE_PROBES * 3 / 8 : RIFFLE_PROBES / 7;
    if (s->kernels->find_common(range->from, range->count, &common) < least ||
        !are_common_throughout(range, &common, least))
        return false;
    riffle_key_range others = *range;
    if (common.keys[0] == common.keys[1] && s->kernels->is_constant(range->from, range->count)) {
        others.highest = others.lowest;
        finish(s, others);
        return true;
    }
    others.count = s->kernels->remove_common(range->from, range->to, range->count, &common);
    others.from = others.to;
    sort_alone(s, others, patience - (others.count > range->count / 4 * 3));
    put_common_back(s, &others, &common);
    return true;
}

static void sort_alone(const sorter *s, riffle_key_range range, size_t patience)
{
    while (range.lowest < range.highest) {
        if (patience && range.count >= LEAST_PROBED && sort_around_common(s, &range, patience))
            return;
        if (range.count <= s->block_keys) break;
        size_t samples = range.count < 4 * s->block_keys    ? 32
                         : range.count < 64 * s->block_keys ? 64
                                                            : 256;
        int64_t pivot =
            patience ? choose_pivot(s, &range, samples, 1, 2, samples / 4) : middle_of(&range);
        if (range.lowest == range.highest) break;
        riffle_key_range sides[2];
        divide(s, &range, pivot, sides);
        size_t larger = sides[1].count > sides[0].count;
        if (patience && sides[!larger].count < range.count / 8) patience--;
        sort_alone(s, sides[!larger], patience);
        range = sides[larger];
        if (!patience && !sides[!larger].count) narrow(s, &range);
    }
    finish(s, range);
}

enum { MOST_RANGES = 2 * RIFFLE_MOST_PIECES };

typedef struct shared_sort {
    sorter sorter;
    size_t count;
    riffle_key_range ranges[MOST_RANGES];
} shared_sort;

static size_t work_in(const riffle_key_range *range)
{
    return range->lowest < range->highest || range->from != range->to ? range->count : 0;
}

/* Keeps the ranges in order of their work, so that the largest are split, and taken, first. */
static void add_range(shared_sort *work, riffle_key_range range)
{
    size_t place = work->count++;
    for (; place > 0 && work_in(&work->ranges[place - 1]) > work_in(&range); place--)
        work->ranges[place] = work->ranges[place - 1];
    work->ranges[place] = range;
}

static void sort_range(void *context, size_t index)
{
    const shared_sort *work = context;
    sort_alone(&work->sorter, work->ranges[work->count - 1 - index], PATIENCE);
}

static void sort_together(sorter s, const riffle_key_range *whole, size_t threads)
{
    shared_sort work;
    work.sorter = s;
    work.count = 0;
    add_range(&work, *whole);
    size_t fair = divide_up(whole->count, min_size(threads, RIFFLE_MOST_PIECES));
    while (work.count < min_size(4 * threads, MOST_RANGES)) {
        riffle_key_range range = work.ranges[work.count - 1], sides[2];
        if (work_in(&range) <= fair + fair / 8 || range.count <= s.block_keys ||
            range.lowest == range.highest)
            break;
        size_t shares = max_size((range.count + fair / 2) / fair, 2);
        int64_t pivot =
            choose_pivot(&s, &range, range.count < 1000000 ? MOST_SAMPLES / 2 : MOST_SAMPLES,
                         shares / 2, shares, 0);
        work.count--;
        if (range.lowest == range.highest) {
            add_range(&work, range);
            continue;
        }
        cut(&range, pivot, riffle_partition_together(&range, pivot, threads), sides);
        add_range(&work, sides[0]);
        add_range(&work, sides[1]);
    }
    riffle_parallel(sort_range, &work, work.count);
}

void riffle_quicksort(const riffle_key_range *range, size_t block_bytes, size_t threads)
{
    const riffle_cpu_kernels *kernels = riffle_kernels_for(range->order.bytes);
    bool by_proxies =
        range->order.bytes == 8 && riffle_kernels_for(4)->block_keys > kernels->block_keys;
    size_t lane_bytes = by_proxies ? 4 : range->order.bytes;
    sorter s = {
        kernels,
        min_size(block_bytes >> floor_log2(lane_bytes), riffle_kernels_for(lane_bytes)->block_keys),
        by_proxies};
    if (threads > 1)
        sort_together(s, range, threads);
    else
        sort_alone(&s, *range, PATIENCE);
}
