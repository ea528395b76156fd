/* The vocabulary of simd.h for AVX2 with BMI2: Haswell, Zen and later. */
#include <immintrin.h>

#define VECTOR_BYTES ((size_t)32)
#define BLOCK_LANES (LANES / 2)
#define OP(name) PASTE(_mm256_##name##_epi, LANE_BITS, )

typedef __m256i vec;
typedef __m256i vec_mask;

ALWAYS_INLINE vec vec_load(const void *from) { return _mm256_loadu_si256(from); }
ALWAYS_INLINE void vec_store(void *to, vec v) { _mm256_storeu_si256(to, v); }
ALWAYS_INLINE void vec_stream(void *to, vec v) { _mm256_stream_si256(to, v); }
ALWAYS_INLINE void stream_fence(void) { _mm_sfence(); }

ALWAYS_INLINE vec vec_iota(void) { return vec_load(lane_numbers); }
ALWAYS_INLINE vec vec_add(vec a, vec b) { return OP(add)(a, b); }
ALWAYS_INLINE vec vec_sub(vec a, vec b) { return OP(sub)(a, b); }
ALWAYS_INLINE vec vec_and(vec a, vec b) { return _mm256_and_si256(a, b); }
ALWAYS_INLINE vec vec_or(vec a, vec b) { return _mm256_or_si256(a, b); }
ALWAYS_INLINE vec vec_xor(vec a, vec b) { return _mm256_xor_si256(a, b); }
ALWAYS_INLINE vec_mask vec_greater(vec a, vec b) { return OP(cmpgt)(a, b); }
ALWAYS_INLINE vec_mask vec_equal(vec a, vec b) { return OP(cmpeq)(a, b); }
ALWAYS_INLINE vec vec_select(vec_mask mask, vec if_true, vec if_false)
{
    return _mm256_blendv_epi8(if_false, if_true, mask);
}

#if LANE_BITS == 64
ALWAYS_INLINE vec vec_splat(lane value) { return _mm256_set1_epi64x(value); }
ALWAYS_INLINE vec vec_min(vec a, vec b) { return vec_select(vec_greater(a, b), b, a); }
ALWAYS_INLINE vec vec_max(vec a, vec b) { return vec_select(vec_greater(a, b), a, b); }
ALWAYS_INLINE vec vec_abs(vec v)
{
    vec sign = vec_greater(vec_splat(0), v);
    return vec_sub(vec_xor(v, sign), sign);
}
#else
ALWAYS_INLINE vec vec_splat(lane value) { return OP(set1)(value); }
ALWAYS_INLINE vec vec_min(vec a, vec b) { return OP(min)(a, b); }
ALWAYS_INLINE vec vec_max(vec a, vec b) { return OP(max)(a, b); }
ALWAYS_INLINE vec vec_abs(vec v) { return OP(abs)(v); }
#endif

ALWAYS_INLINE vec_mask mask_none(void) { return _mm256_setzero_si256(); }
ALWAYS_INLINE vec_mask mask_or(vec_mask a, vec_mask b) { return vec_or(a, b); }
ALWAYS_INLINE vec_mask mask_and(vec_mask a, vec_mask b) { return vec_and(a, b); }
ALWAYS_INLINE vec_mask mask_not(vec_mask mask) { return vec_xor(mask, vec_splat(-1)); }
ALWAYS_INLINE bool mask_any(vec_mask mask) { return !_mm256_testz_si256(mask, mask); }

ALWAYS_INLINE uint64_t mask_bits(vec_mask mask)
{
#if LANE_BITS == 8
    return (uint32_t)_mm256_movemask_epi8(mask);
#elif LANE_BITS == 16
    return (uint32_t)_mm_movemask_epi8(
        _mm_packs_epi16(_mm256_castsi256_si128(mask), _mm256_extracti128_si256(mask, 1)));
#elif LANE_BITS == 32
    return (uint32_t)_mm256_movemask_ps(_mm256_castsi256_ps(mask));
#else
    return (uint32_t)_mm256_movemask_pd(_mm256_castsi256_pd(mask));
#endif
}

ALWAYS_INLINE size_t mask_count(vec_mask mask) { return (size_t)_mm_popcnt_u64(mask_bits(mask)); }

ALWAYS_INLINE vec vec_permute(vec v, vec index)
{
#if LANE_BITS == 64
    vec even = _mm256_shuffle_epi32(vec_add(index, index), _MM_SHUFFLE(2, 2, 0, 0));
    return _mm256_permutevar8x32_epi32(v, vec_or(even, vec_splat((lane)1 << 32)));
#elif LANE_BITS == 32
    return _mm256_permutevar8x32_epi32(v, index);
#else
#if LANE_BITS == 16
    index = vec_add(_mm256_mullo_epi16(index, vec_splat(0x0202)), vec_splat(0x0100));
#endif
    /* Byte shuffles stay within a half, so look in both and let bit 4 of the index choose. */
    return _mm256_blendv_epi8(_mm256_shuffle_epi8(_mm256_permute4x64_epi64(v, 0x44), index),
                              _mm256_shuffle_epi8(_mm256_permute4x64_epi64(v, 0xEE), index),
                              _mm256_slli_epi16(index, 3));
#endif
}

ALWAYS_INLINE vec vec_reverse(vec v)
{
    return vec_permute(v, vec_sub(vec_splat(LANES - 1), vec_iota()));
}

ALWAYS_INLINE vec vec_shift_in(vec before, vec v)
{
    return _mm256_alignr_epi8(v, _mm256_permute2x128_si256(before, v, 0x21), 16 - LANE_BYTES);
}

ALWAYS_INLINE void vec_zip_lanes(vec *x, vec *y)
{
    vec low = OP(unpacklo)(*x, *y);
    *y = OP(unpackhi)(*x, *y);
    *x = low;
}

ALWAYS_INLINE void vec_zip_blocks(vec *x, vec *y)
{
    vec low = _mm256_permute2x128_si256(*x, *y, 0x20);
    *y = _mm256_permute2x128_si256(*x, *y, 0x31);
    *x = low;
}

ALWAYS_INLINE vec vec_widen(const uint64_t *bytes)
{
#if LANE_BITS == 8
    return _mm256_setr_epi64x((int64_t)bytes[0], (int64_t)bytes[1], (int64_t)bytes[2],
                              (int64_t)bytes[3]);
#elif LANE_BITS == 16
    return OP(cvtepi8)(_mm_set_epi64x((int64_t)bytes[1], (int64_t)bytes[0]));
#else
    return OP(cvtepi8)(_mm_cvtsi64_si128((int64_t)bytes[0]));
#endif
}

#if LANE_BITS >= 32
#define HAS_MASKED_MOVES
ALWAYS_INLINE vec vec_load_first(const void *from, size_t count)
{
    return OP(maskload)(from, vec_greater(vec_splat((lane)count), vec_iota()));
}
ALWAYS_INLINE void vec_store_first(void *to, vec v, size_t count)
{
    OP(maskstore)(to, vec_greater(vec_splat((lane)count), vec_iota()), v);
}
#endif

#include "emulated.h"
