/* The vocabulary of simd.h for AVX-512 with VBMI2: Ice Lake, Zen 4 and later. */
#include <immintrin.h>

#define VECTOR_BYTES ((size_t)64)
#define BLOCK_LANES LANES
#define OP(name) PASTE(_mm512_##name##_epi, LANE_BITS, )

typedef __m512i vec;
#if LANE_BITS == 8
typedef __mmask64 vec_mask;
#define MASK_OP(name) _k##name##_mask64
#elif LANE_BITS == 16
typedef __mmask32 vec_mask;
#define MASK_OP(name) _k##name##_mask32
#elif LANE_BITS == 32
typedef __mmask16 vec_mask;
#define MASK_OP(name) _k##name##_mask16
#else
typedef __mmask8 vec_mask;
#define MASK_OP(name) _k##name##_mask8
#endif

ALWAYS_INLINE vec vec_load(const void *from) { return _mm512_loadu_si512(from); }
ALWAYS_INLINE void vec_store(void *to, vec v) { _mm512_storeu_si512(to, v); }
ALWAYS_INLINE void vec_stream(void *to, vec v) { _mm512_stream_si512(to, v); }
ALWAYS_INLINE void stream_fence(void) { _mm_sfence(); }

#define HAS_MASKED_MOVES
ALWAYS_INLINE vec_mask first_lanes(size_t count)
{
    return (vec_mask)_bzhi_u64(UINT64_MAX, (unsigned)count);
}
ALWAYS_INLINE vec vec_load_first(const void *from, size_t count)
{
    return OP(maskz_loadu)(first_lanes(count), from);
}
ALWAYS_INLINE void vec_store_first(void *to, vec v, size_t count)
{
    OP(mask_storeu)(to, first_lanes(count), v);
}

ALWAYS_INLINE vec vec_splat(lane value) { return OP(set1)(value); }
ALWAYS_INLINE vec vec_iota(void) { return vec_load(lane_numbers); }
ALWAYS_INLINE vec vec_add(vec a, vec b) { return OP(add)(a, b); }
ALWAYS_INLINE vec vec_sub(vec a, vec b) { return OP(sub)(a, b); }
ALWAYS_INLINE vec vec_abs(vec v) { return OP(abs)(v); }
ALWAYS_INLINE vec vec_and(vec a, vec b) { return _mm512_and_si512(a, b); }
ALWAYS_INLINE vec vec_or(vec a, vec b) { return _mm512_or_si512(a, b); }
ALWAYS_INLINE vec vec_xor(vec a, vec b) { return _mm512_xor_si512(a, b); }
ALWAYS_INLINE vec vec_min(vec a, vec b) { return OP(min)(a, b); }
ALWAYS_INLINE vec vec_max(vec a, vec b) { return OP(max)(a, b); }

ALWAYS_INLINE vec_mask vec_greater(vec a, vec b)
{
    return PASTE(_mm512_cmpgt_epi, LANE_BITS, _mask)(a, b);
}
ALWAYS_INLINE vec_mask vec_equal(vec a, vec b)
{
    return PASTE(_mm512_cmpeq_epi, LANE_BITS, _mask)(a, b);
}
ALWAYS_INLINE vec vec_select(vec_mask mask, vec if_true, vec if_false)
{
    return OP(mask_mov)(if_false, mask, if_true);
}

ALWAYS_INLINE vec_mask mask_none(void) { return 0; }
ALWAYS_INLINE vec_mask mask_or(vec_mask a, vec_mask b) { return MASK_OP(or)(a, b); }
ALWAYS_INLINE vec_mask mask_and(vec_mask a, vec_mask b) { return a & b; }
ALWAYS_INLINE vec_mask mask_not(vec_mask mask) { return MASK_OP(not )(mask); }
ALWAYS_INLINE bool mask_any(vec_mask mask) { return mask != 0; }
/* The barrier keeps GCC 12 from fusing a comparison with this widening, which it may then spill at
 * the mask's width and reload at 64 bits. Masks must become integers only through here. */
ALWAYS_INLINE uint64_t mask_bits(vec_mask mask)
{
    __asm__("" : "+k"(mask));
    return mask;
}
ALWAYS_INLINE size_t mask_count(vec_mask mask) { return (size_t)_mm_popcnt_u64(mask_bits(mask)); }

ALWAYS_INLINE vec vec_permute(vec v, vec index) { return OP(permutexvar)(index, v); }
ALWAYS_INLINE vec vec_reverse(vec v)
{
    return vec_permute(v, vec_sub(vec_splat(LANES - 1), vec_iota()));
}

ALWAYS_INLINE vec vec_shift_in(vec before, vec v)
{
#if LANE_BITS >= 32
    return OP(alignr)(v, before, LANES - 1);
#else
    return _mm512_alignr_epi8(v, _mm512_alignr_epi64(v, before, 6), 16 - LANE_BYTES);
#endif
}

#define ZIP_FOUR_FROM(n) \
    (n), LANES + (n), (n) + 1, LANES + (n) + 1, (n) + 2, LANES + (n) + 2, (n) + 3, LANES + (n) + 3
static const lane zip_sources[64] = {ZIP_FOUR_FROM(0),  ZIP_FOUR_FROM(4),  ZIP_FOUR_FROM(8),
                                     ZIP_FOUR_FROM(12), ZIP_FOUR_FROM(16), ZIP_FOUR_FROM(20),
                                     ZIP_FOUR_FROM(24), ZIP_FOUR_FROM(28)};

ALWAYS_INLINE void vec_zip_lanes(vec *x, vec *y)
{
    vec sources = vec_load(zip_sources), low = OP(permutex2var)(*x, sources, *y);
    *y = OP(permutex2var)(*x, vec_add(sources, vec_splat(LANES / 2)), *y);
    *x = low;
}

ALWAYS_INLINE void vec_zip_blocks(vec *x, vec *y) { (void)x, (void)y; }

ALWAYS_INLINE vec vec_riffle(vec a, vec b, uint64_t bits)
{
    return OP(mask_expand)(OP(mask_expand)(a, mask_not((vec_mask)bits), a), (vec_mask)bits, b);
}

ALWAYS_INLINE void vec_keep(vec v, vec_mask mask, char *to)
{
    vec_store(to, OP(mask_compress)(v, mask, v));
}

ALWAYS_INLINE void vec_divide(vec v, vec_mask mask, char *low, char *high_end)
{
#if LANE_BITS == 64
    vec ordered = vec_permute(v, _mm512_cvtepu8_epi64(_mm_loadl_epi64(
                                     (const void *)&riffle_lane_orders[mask_bits(mask)])));
    vec_store(low, ordered);
    vec_store(high_end - VECTOR_BYTES, ordered);
#else
    vec_keep(v, mask_not(mask), low);
    vec_store(high_end - VECTOR_BYTES, vec_reverse(OP(mask_compress)(v, mask, v)));
#endif
}
