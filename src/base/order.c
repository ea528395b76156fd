#include "base/order.h"

size_t riffle_first_disorder(const riffle_order *order, const char *keys, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (riffle_rank(order, keys, i) < riffle_rank(order, keys, i - 1)) return i;
    return count;
}

/* Searches advance together, so that their cache misses overlap. */
enum { SEARCH_BATCH = 16 };

void riffle_cut_runs(const riffle_order *order, const riffle_keys *runs, size_t run_count,
                     size_t pivot_run, size_t index, size_t *cuts)
{
    int64_t pivot = riffle_rank(order, runs[pivot_run].data, index);
    for (size_t first = 0; first < run_count; first += SEARCH_BATCH) {
        size_t end = min_size(first + SEARCH_BATCH, run_count), longest = 0;
        for (size_t r = first; r < end; r++) {
            cuts[r] = 0;
            longest = max_size(longest, runs[r].count);
        }
        for (size_t step = (size_t)1 << floor_log2(longest); step > 0; step /= 2) {
            for (size_t r = first; r < end; r++) {
                if (runs[r].count == 0) continue;
                size_t probe = min_size(cuts[r] + step, runs[r].count);
                int64_t rank = riffle_rank(order, runs[r].data, probe - 1);
                size_t earlier = (rank < pivot) | ((rank == pivot) & (r < pivot_run));
                cuts[r] += (probe - cuts[r]) & -earlier;
            }
        }
    }
    cuts[pivot_run] = index + 1;
}
