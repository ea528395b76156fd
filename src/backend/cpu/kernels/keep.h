/* Keeping the elements that a mask of bytes selects. */
#ifndef RIFFLE_KERNELS_KEEP_H
#define RIFFLE_KERNELS_KEEP_H

#include "backend/cpu/simd/byte_masks.h"

ALWAYS_INLINE size_t keep_many(const char *mask, const char *x, size_t count, char *out,
                               size_t lookahead_bytes)
{
    size_t kept = 0, i = 0;
    for (; i + FLAGS_AT_ONCE <= count; i += FLAGS_AT_ONCE) {
        flags chosen = load_flags(mask + i);
        prefetch((uintptr_t)mask + i + lookahead_bytes / LANE_BYTES);
#pragma GCC unroll 8
        for (size_t k = 0; k < FLAGS_AT_ONCE; k += LANES) {
            if (VECTOR_BYTES >= 32 && k * LANE_BYTES % CACHE_LINE == 0)
                prefetch((uintptr_t)x + (i + k) * LANE_BYTES + lookahead_bytes);
            if (VECTOR_BYTES >= 32 && k * LANE_BYTES % (2 * CACHE_LINE) == 0)
                prefetch((uintptr_t)out + kept * LANE_BYTES + lookahead_bytes / 2);
            vec_keep(vec_load(x + (i + k) * LANE_BYTES), mask_of_flags(chosen, k),
                     out + kept * LANE_BYTES);
            kept += count_flags(chosen, k);
        }
    }
    for (; i < count; kept += mask[i++] != 0)
        memcpy(out + kept * LANE_BYTES, x + i * LANE_BYTES, LANE_BYTES);
    return kept;
}

/* Of whole words of flags. It reads only the elements that it keeps. */
ALWAYS_INLINE size_t keep_few(const char *mask, const char *x, size_t count, char *out)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i += FLAGS_AT_ONCE)
        for (uint64_t bits = flag_bits(mask + i); bits; bits &= bits - 1)
            memcpy(out + kept++ * LANE_BYTES, x + (i + (size_t)__builtin_ctzll(bits)) * LANE_BYTES,
                   LANE_BYTES);
    return kept;
}

/* A stretch that begins with no true flag is taken to have few. */
static size_t keep(const char *mask, const char *x, size_t count, char *out, size_t lookahead_bytes)
{
    const size_t stretch = LANES < FLAGS_AT_ONCE ? 16 * FLAGS_AT_ONCE : SIZE_MAX;
    size_t kept = 0;
    for (size_t i = 0, length; i < count; i += length) {
        length = min_size(stretch, count - i);
        const char *from = x + i * LANE_BYTES;
        char *to = out + kept * LANE_BYTES;
        kept += length == stretch && !flag_bits(mask + i)
                    ? keep_few(mask + i, from, length, to)
                    : keep_many(mask + i, from, length, to, lookahead_bytes);
    }
    return kept;
}

#endif
