/* More words for the vocabulary of simd.h: masks from flags, which are bytes that are true unless
 * zero. */
#ifndef RIFFLE_SIMD_BYTE_MASKS_H
#define RIFFLE_SIMD_BYTE_MASKS_H

#include "simd.h"

#define FLAGS_AT_ONCE ((size_t)64)

#if defined(RIFFLE_ISA_avx512)
typedef uint64_t flags;

ALWAYS_INLINE flags load_flags(const char *bytes)
{
    __m512i all = _mm512_loadu_si512(bytes);
    return _mm512_test_epi8_mask(all, all);
}

ALWAYS_INLINE vec_mask mask_of_flags(flags all, size_t first) { return (vec_mask)(all >> first); }
ALWAYS_INLINE size_t count_flags(flags all, size_t first)
{
    return (size_t)_mm_popcnt_u64(all >> first & LANE_MASK_BITS);
}

ALWAYS_INLINE uint64_t flag_bits(const char *bytes) { return load_flags(bytes); }
#else
typedef const char *flags;

ALWAYS_INLINE flags load_flags(const char *bytes) { return bytes; }

ALWAYS_INLINE vec_mask mask_of_flags(flags all, size_t first)
{
#if defined(RIFFLE_ISA_portable)
    return all[first] != 0;
#else
    uint64_t packed[(LANES + 7) / 8] = {0};
    memcpy(packed, all + first, LANES);
    return mask_not(vec_equal(vec_widen(packed), vec_splat(0)));
#endif
}

ALWAYS_INLINE size_t count_flags(flags all, size_t first)
{
    return mask_count(mask_of_flags(all, first));
}

/* The first is lowest. */
ALWAYS_INLINE uint64_t flag_bits(const char *bytes)
{
    const uint64_t tops = 0x8080808080808080;
    uint64_t bits = 0, words[FLAGS_AT_ONCE / 8], any = 0;
    memcpy(words, bytes, sizeof words);
    UNROLLED
    for (size_t w = 0; w < COUNT_OF(words); w++)
        any |= words[w];
    for (size_t w = 0; any && w < COUNT_OF(words); w++) {
        uint64_t set = (((words[w] & ~tops) + ~tops) | words[w]) & tops;
        bits |= (set * 0x0002040810204081 >> 56) << 8 * w;
    }
    return bits;
}
#endif

#endif
