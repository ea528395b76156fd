/* Vectors with C's operators, for what the vocabulary of simd.h has no word for. Where that has one
 * lane, these have as many as any processor does. */
#ifndef RIFFLE_SIMD_LANE_VECTORS_H
#define RIFFLE_SIMD_LANE_VECTORS_H

#include "simd.h"

#define WIDTH (VECTOR_BYTES < 16 ? 16 : VECTOR_BYTES)
#define WIDE_LANES (WIDTH / LANE_BYTES)

typedef unsigned_lane lane_vector __attribute__((vector_size(WIDTH)));
typedef unsigned_lane loose_vector __attribute__((vector_size(WIDTH), aligned(1), may_alias));

/* From lane i on. Volatile, or GCC reads it anew for each use. */
ALWAYS_INLINE lane_vector lanes_at(const char *x, size_t i)
{
    return *(const volatile loose_vector *)(x + i * LANE_BYTES);
}

/* All ones in the first `count` <= WIDE_LANES lanes. */
ALWAYS_INLINE lane_vector first_of_lanes(size_t count)
{
    return (lane_vector)(*(const loose_vector *)lane_numbers < (unsigned_lane)count);
}

typedef uint64_t long_vector __attribute__((vector_size(WIDTH)));

/* Of the low 32 bits of each lane. Compilers do not see that x86 has this. */
ALWAYS_INLINE long_vector low_products(long_vector a, uint32_t b)
{
#if defined(RIFFLE_ISA_avx512)
    return (long_vector)_mm512_mul_epu32((vec)a, _mm512_set1_epi64(b));
#elif defined(RIFFLE_ISA_avx2)
    return (long_vector)_mm256_mul_epu32((vec)a, _mm256_set1_epi64x(b));
#else
    return (a & UINT32_MAX) * b;
#endif
}

/* The upper half of the product of each 16 bits. */
ALWAYS_INLINE lane_vector high_short_products(lane_vector a, uint16_t b)
{
#if defined(RIFFLE_ISA_avx512)
    return (lane_vector)_mm512_mulhi_epu16((vec)a, _mm512_set1_epi16((short)b));
#elif defined(RIFFLE_ISA_avx2)
    return (lane_vector)_mm256_mulhi_epu16((vec)a, _mm256_set1_epi16((short)b));
#else
    uint16_t shorts[WIDTH / sizeof b];
    memcpy(shorts, &a, sizeof a);
    for (size_t l = 0; l < COUNT_OF(shorts); l++)
        shorts[l] = (uint16_t)((uint32_t)shorts[l] * b >> 16);
    memcpy(&a, shorts, sizeof a);
    return a;
#endif
}

#endif
