/* See vectors.h. */
#include <immintrin.h>

enum { MOST_ROWS = 6, MOST_SUMS = 24, A_IS_SIGNED = true };

#ifdef __AVX512VNNI__
#define DOT_PRODUCT "vpdpbusd"
#endif

ALWAYS_INLINE words zip_words(words a, words b, bool high)
{
    return (words)(high ? _mm512_unpackhi_epi32((__m512i)a, (__m512i)b)
                        : _mm512_unpacklo_epi32((__m512i)a, (__m512i)b));
}

ALWAYS_INLINE words zip_bytes(words a, words b, bool high)
{
    return (words)(high ? _mm512_unpackhi_epi8((__m512i)a, (__m512i)b)
                        : _mm512_unpacklo_epi8((__m512i)a, (__m512i)b));
}

ALWAYS_INLINE words unzip_quads(words a, words b, bool odd)
{
    return (words)(odd ? _mm512_shuffle_i32x4((__m512i)a, (__m512i)b, 0xDD)
                       : _mm512_shuffle_i32x4((__m512i)a, (__m512i)b, 0x88));
}

ALWAYS_INLINE void transpose_quads(words *vectors)
{
    UNROLLED
    for (int round = 0; round < 2; round++) {
        words a = vectors[0], b = vectors[1], c = vectors[2], d = vectors[3];
        vectors[0] = unzip_quads(a, b, false);
        vectors[1] = unzip_quads(c, d, false);
        vectors[2] = unzip_quads(a, b, true);
        vectors[3] = unzip_quads(c, d, true);
    }
}

ALWAYS_INLINE words load_some(const void *from, size_t count)
{
    return (words)_mm512_maskz_loadu_epi8(_bzhi_u64(UINT64_MAX, (unsigned)count), from);
}

ALWAYS_INLINE void store_some(void *to, words vector, size_t count)
{
    _mm512_mask_storeu_epi8(to, _bzhi_u64(UINT64_MAX, (unsigned)count), (__m512i)vector);
}

ALWAYS_INLINE words widen_bytes(words vector)
{
    return (words)_mm512_cvtepu8_epi32(_mm512_castsi512_si128((__m512i)vector));
}

ALWAYS_INLINE words narrow_words(words vector)
{
    return (words)_mm512_castsi128_si512(_mm512_cvtepi32_epi8((__m512i)vector));
}

ALWAYS_INLINE floats clamp(floats x, floats low, floats high)
{
    return _mm512_min_ps(_mm512_max_ps(x, low), high);
}
