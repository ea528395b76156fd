/* Top-k's passes over all keys. */
#include "sort.h"

enum { BATCH = 4 };

ALWAYS_INLINE void lower_minima_as(const vec_order order, const char *keys, size_t count,
                                   char *minima, size_t groups)
{
    for (size_t i = 0; i < groups; i += LANES)
        vec_store(minima + i * LANE_BYTES, vec_splat(LANE_MAX));
    /* Several rows at a time, so that the minima are not a chain through memory. */
    for (size_t row = 0; row < count; row += BATCH * groups) {
        const char *rows[BATCH];
        UNROLLED
        for (size_t k = 0; k < BATCH; k++)
            rows[k] = keys + min_size(row + k * groups, count - groups) * LANE_BYTES;
        for (size_t offset = 0; offset < groups * LANE_BYTES; offset += VECTOR_BYTES) {
            vec lowest = ranks_of(&order, vec_load(rows[0] + offset));
            UNROLLED
            for (size_t k = 1; k < BATCH; k++)
                lowest = vec_min(lowest, ranks_of(&order, vec_load(rows[k] + offset)));
            vec_store(minima + offset, vec_min(lowest, vec_load(minima + offset)));
        }
    }
}

void VERSIONED(lower_minima)(const riffle_order *order, const char *keys, size_t count,
                             char *minima, size_t groups)
{
    WITH_ORDER(lower_minima_as, order, keys, count, minima, groups);
}

/* Appends the keys at `first` plus each bit that is set. */
ALWAYS_INLINE void append(const char *keys, size_t first, uint64_t bits, riffle_candidates *kept)
{
    for (; bits; bits &= bits - 1, kept->count++) {
        size_t index = first + (size_t)__builtin_ctzll(bits);
        memcpy(kept->keys + kept->count * LANE_BYTES, keys + index * LANE_BYTES, LANE_BYTES);
        kept->indices[kept->count] = index;
    }
}

ALWAYS_INLINE uint64_t bits_up_to(vec ranks, vec limit)
{
    return ~mask_bits(vec_greater(ranks, limit)) & LANE_MASK_BITS;
}

ALWAYS_INLINE size_t filter_as(const vec_order order, const char *keys, size_t begin, size_t end,
                               int64_t highest, riffle_candidates *result)
{
    riffle_candidates kept = *result;
    vec limit = vec_splat((lane)highest);
    size_t done = begin, most = kept.capacity - RIFFLE_FILTER_STEP;
    for (; done + BATCH * LANES <= end && kept.count <= most; done += BATCH * LANES) {
        vec ranks[BATCH], lowest = vec_splat(LANE_MAX);
        UNROLLED
        for (size_t k = 0; k < BATCH; k++) {
            if (k * VECTOR_BYTES % CACHE_LINE == 0)
                prefetch((uintptr_t)keys + (done + k * LANES) * LANE_BYTES + 4096);
            lowest = vec_min(lowest, ranks[k] = ranks_of(
                                         &order, vec_load(keys + (done + k * LANES) * LANE_BYTES)));
        }
        if (__builtin_expect(!bits_up_to(lowest, limit), 1)) continue;
        /* As few words as possible, since the end of each is a mispredicted branch. */
        uint64_t bits = 0;
        UNROLLED
        for (size_t k = 0; k < BATCH; k++) {
            bits |= bits_up_to(ranks[k], limit) << k * LANES % 64;
            if ((k + 1) * LANES % 64 && k + 1 < BATCH) continue;
            append(keys, done + k * LANES / 64 * 64, bits, &kept);
            bits = 0;
        }
    }
    for (size_t count; done < end && kept.count <= most; done += count) {
        count = min_size(LANES, end - done);
        vec last = count == LANES ? vec_load(keys + done * LANE_BYTES)
                                  : vec_load_first(keys + done * LANE_BYTES, count);
        append(keys, done, bits_up_to(ranks_of(&order, last), limit) & mask_bits(mask_first(count)),
               &kept);
    }
    *result = kept;
    return done;
}

size_t VERSIONED(filter)(const riffle_order *order, const char *keys, size_t begin, size_t end,
                         int64_t limit, riffle_candidates *kept)
{
    return WITH_ORDER(filter_as, order, keys, begin, end, limit, kept);
}
