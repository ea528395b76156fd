/* One more word for the vocabulary of simd.h: the mask of those of LANES bytes that are not zero.
 */
#ifndef RIFFLE_SIMD_BYTE_MASKS_H
#define RIFFLE_SIMD_BYTE_MASKS_H

#include "simd.h"

ALWAYS_INLINE vec_mask mask_of_bytes(const char *bytes)
{
#if defined(RIFFLE_ISA_avx512)
    if (LANES <= 16) {
        __m128i few = LANES == 8 ? _mm_loadl_epi64((const void *)bytes)
                                 : _mm_loadu_si128((const void *)bytes);
        return (vec_mask)_mm_test_epi8_mask(few, few);
    }
    vec all = LANES == 32 ? _mm512_castsi256_si512(_mm256_loadu_si256((const void *)bytes))
                          : vec_load(bytes);
    return (vec_mask)_mm512_test_epi8_mask(all, all);
#elif defined(RIFFLE_ISA_portable)
    return *bytes != 0;
#else
    uint64_t packed[(LANES + 7) / 8] = {0};
    memcpy(packed, bytes, LANES);
    return mask_not(vec_equal(vec_widen(packed), vec_splat(0)));
#endif
}

#endif
