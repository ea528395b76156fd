#include "base/order.h"

static int64_t infinity_of(riffle_type type)
{
    switch (type) {
    case RIFFLE_F16: return 0x7C00;
    case RIFFLE_BF16: return 0x7F80;
    case RIFFLE_F32: return 0x7F800000;
    case RIFFLE_F64: return 0x7FF0000000000000;
    default: return 0;
    }
}

riffle_order riffle_order_of(riffle_type type, bool descending)
{
    riffle_order order = {
        .bytes = riffle_type_bytes(type), .descending = descending, .infinity = infinity_of(type)};
    int64_t sign = ~riffle_highest_rank(order.bytes);
    bool is_unsigned = type == RIFFLE_BOOL || type == RIFFLE_U8 || type == RIFFLE_U16 ||
                       type == RIFFLE_U32 || type == RIFFLE_U64;
    if (is_unsigned) order.flip = sign;
    if (descending) order.flip ^= order.infinity ? sign : -1;
    /* NaT is the lowest integer. Inverting it or subtracting one makes it the highest. */
    if (type == RIFFLE_TIME64 && !descending) order.bias = -1;
    return order;
}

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
