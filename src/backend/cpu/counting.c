/* Counting sorts, for keys of one or two bytes. Each thread counts the ranks of its share. */
#include "backend/cpu/sort.h"
#include "base/pool.h"

typedef struct counting_work {
    riffle_order order;
    const char *keys;
    char *out;
    size_t *counts; /* per thread, by bin */
    size_t bins;
} counting_work;

ALWAYS_INLINE size_t bin_of(const riffle_order *order, size_t bytes, const char *keys, size_t index)
{
    return (size_t)(riffle_rank_sized(order, bytes, keys, index) + riffle_highest_rank(bytes) + 1);
}

/* Four tables for bytes, because a run of one key would wait for its own count at every step. */
static void count_bytes(const counting_work *work, size_t *counts, size_t begin, size_t end)
{
    size_t tables[4][256] = {{0}};
    const uint8_t *keys = (const uint8_t *)work->keys;
    for (; begin + 4 <= end; begin += 4)
        for (size_t k = 0; k < 4; k++)
            tables[k][keys[begin + k]]++;
    for (; begin < end; begin++)
        tables[0][keys[begin]]++;
    for (size_t key = 0; key < 256; key++)
        counts[bin_of(&work->order, 1, &(char){(char)key}, 0)] =
            tables[0][key] + tables[1][key] + tables[2][key] + tables[3][key];
}

static void count_share(void *context, size_t share, size_t begin, size_t end)
{
    const counting_work work = *(const counting_work *)context;
    size_t *counts = work.counts + share * work.bins;
    if (work.order.bytes == 1) {
        count_bytes(&work, counts, begin, end);
        return;
    }
    memset(counts, 0, work.bins * sizeof *counts);
    for (size_t i = begin; i < end; i++)
        counts[bin_of(&work.order, 2, work.keys, i)]++;
}

/* Leaves in each count the place of that thread's first key of that bin. */
static counting_work find_places(const riffle_sort_tuning *tuning, const riffle_order *order,
                                 const char *keys, char *out, size_t count)
{
    counting_work work = {*order, keys, out, tuning->counts,
                          riffle_counting_bytes(order->bytes) / sizeof(size_t)};
    riffle_parallel_shares(count_share, &work, count, tuning->threads);
    for (size_t bin = 0, place = 0; bin < work.bins; bin++) {
        for (size_t *counted = work.counts + bin;
             counted < work.counts + tuning->threads * work.bins; counted += work.bins) {
            place += *counted;
            *counted = place - *counted;
        }
    }
    return work;
}

static void fill_share(void *context, size_t share, size_t begin, size_t end)
{
    (void)share;
    const counting_work work = *(const counting_work *)context;
    size_t bytes = work.order.bytes;
    for (size_t bin = 0; begin < end; bin++) {
        size_t stop = bin + 1 < work.bins ? min_size(work.counts[bin + 1], end) : end;
        if (stop <= begin) continue;
        int64_t rank = (int64_t)bin - riffle_highest_rank(bytes) - 1;
        uint64_t key = (uint64_t)riffle_bits_of_rank(&work.order, work.order.infinity, bytes, rank);
        uint64_t pattern[2] = {bytes == 1 ? (uint8_t)key * 0x0101010101010101U
                                          : (uint16_t)key * 0x0001000100010001U};
        pattern[1] = pattern[0];
        /* Whole patterns may run into the next bin, which then overwrites them. */
        size_t at = begin * bytes;
        for (; at < stop * bytes && at + sizeof pattern <= end * bytes; at += sizeof pattern)
            memcpy(work.out + at, pattern, sizeof pattern);
        if (at < stop * bytes) memcpy(work.out + at, pattern, stop * bytes - at);
        begin = stop;
    }
}

void riffle_count_keys(const riffle_sort_tuning *tuning, const riffle_key_range *range)
{
    counting_work work = find_places(tuning, &range->order, range->from, range->to, range->count);
    riffle_parallel_shares(fill_share, &work, range->count, tuning->threads);
}

ALWAYS_INLINE void scatter_as(const counting_work work, size_t bytes, size_t *places, size_t begin,
                              size_t end)
{
    for (size_t i = begin; i < end; i++) {
        char *slot = work.out + places[bin_of(&work.order, bytes, work.keys, i)]++ * sizeof i;
        __builtin_prefetch((const void *)((uintptr_t)slot + CACHE_LINE), 1);
        memcpy(slot, &i, sizeof i);
    }
}

static void scatter_share(void *context, size_t share, size_t begin, size_t end)
{
    const counting_work *work = context;
    if (work->order.bytes == 1)
        scatter_as(*work, 1, work->counts + share * work->bins, begin, end);
    else
        scatter_as(*work, 2, work->counts + share * work->bins, begin, end);
}

void riffle_count_indices(const riffle_sort_tuning *tuning, const riffle_order *order,
                          const char *keys, size_t count, char *slots)
{
    counting_work work = find_places(tuning, order, keys, slots, count);
    riffle_parallel_shares(scatter_share, &work, count, tuning->threads);
}
