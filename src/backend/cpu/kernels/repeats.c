/* Keys that occur often. Counting them is much less work than sorting them. */
#include "sort.h"

enum { BATCH = 8 };

ALWAYS_INLINE int64_t key_at(const char *keys, size_t index)
{
    return riffle_load_signed(keys + index * LANE_BYTES, LANE_BYTES);
}

ALWAYS_INLINE bool is_zero(vec v) { return !mask_any(mask_not(vec_equal(v, vec_splat(0)))); }

bool VERSIONED(is_constant)(const char *keys, size_t count)
{
    if (count < BATCH * LANES)
        return memcmp(keys, keys + LANE_BYTES, (count - 1) * LANE_BYTES) == 0;
    vec first = vec_splat((lane)key_at(keys, 0));
    /* Batches overlap so that all but the first and the last are aligned. */
    size_t last = count - BATCH * LANES, skew = (uintptr_t)keys % VECTOR_BYTES / LANE_BYTES;
    for (size_t at = 0;; at = min_size(at + BATCH * LANES - skew, last), skew = 0) {
        vec difference = vec_splat(0);
        UNROLLED
        for (size_t i = 0; i < BATCH; i++) {
            const char *some = keys + (at + i * LANES) * LANE_BYTES;
            if (i * VECTOR_BYTES % CACHE_LINE == 0) prefetch((uintptr_t)some + 4096);
            difference = vec_or(difference, vec_xor(first, vec_load(some)));
        }
        if (!is_zero(difference)) return false;
        if (at == last) return true;
    }
}

size_t VERSIONED(find_common)(const char *keys, size_t count, riffle_common_keys *common)
{
    const char *partners = keys + count / 2 * LANE_BYTES;
    uint64_t matches = 0, others = 0;
    for (size_t i = 0; i < RIFFLE_PROBES; i += LANES)
        matches |= mask_bits(vec_equal(vec_load(keys + i * LANE_BYTES),
                                       vec_load(partners + i * LANE_BYTES)))
                   << i;
    if (!matches) return 0;
    int64_t first = key_at(keys, (size_t)__builtin_ctzll(matches));
    for (size_t i = 0; i < RIFFLE_PROBES; i += LANES)
        others |=
            mask_bits(mask_not(vec_equal(vec_load(keys + i * LANE_BYTES), vec_splat((lane)first))))
            << i;
    uint64_t seconds = others & matches ? others & matches : others;
    common->keys[0] = first;
    common->keys[1] = seconds ? key_at(keys, (size_t)__builtin_ctzll(seconds)) : first;
    return (size_t)__builtin_popcountll(matches);
}

/* Counts the `first` keys in whole batches, up to the one that has a third key. Returns where that
 * starts. */
ALWAYS_INLINE size_t count_while_two(const char *keys, size_t count, vec first, vec second,
                                     size_t *firsts)
{
    size_t done = 0;
    for (; done + BATCH * LANES <= count; done += BATCH * LANES) {
        vec difference = vec_splat(0);
        size_t found = 0;
        UNROLLED
        for (size_t i = 0; i < BATCH; i++) {
            vec some = vec_load(keys + (done + i * LANES) * LANE_BYTES);
            vec_mask is_first = vec_equal(some, first);
            found += mask_count(is_first);
            difference = vec_or(difference, vec_xor(some, vec_select(is_first, first, second)));
        }
        if (!is_zero(difference)) break;
        *firsts += found;
    }
    return done;
}

size_t VERSIONED(remove_common)(const char *from, char *to, size_t count,
                                riffle_common_keys *common)
{
    lane first = (lane)common->keys[0], second = (lane)common->keys[1];
    size_t kept = 0, firsts = 0,
           done = count_while_two(from, count, vec_splat(first), vec_splat(second), &firsts);
    for (; done + LANES <= count; done += LANES) {
        vec keys = vec_load(from + done * LANE_BYTES);
        vec_mask is_first = vec_equal(keys, vec_splat(first)),
                 is_other = mask_not(mask_or(is_first, vec_equal(keys, vec_splat(second))));
        firsts += mask_count(is_first);
        vec_keep(keys, is_other, to + kept * LANE_BYTES);
        kept += mask_count(is_other);
    }
    for (; done < count; done++) {
        lane key = (lane)key_at(from, done);
        memcpy(to + kept * LANE_BYTES, &key, LANE_BYTES);
        firsts += key == first;
        kept += (key != first) & (key != second);
    }
    common->counts[0] = firsts;
    common->counts[1] = count - kept - firsts;
    return kept;
}

void VERSIONED(fill)(char *to, size_t count, int64_t key)
{
    vec keys = vec_splat((lane)key);
    size_t done = 0;
#pragma GCC unroll 4
    for (; done + LANES <= count; done += LANES)
        vec_store(to + done * LANE_BYTES, keys);
    vec_store_first(to + done * LANE_BYTES, keys, count - done);
}
