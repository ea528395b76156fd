/* See vectors.h. */
#include <immintrin.h>

enum { MOST_ROWS = 6, MOST_SUMS = 12, A_IS_SIGNED = true };

#ifdef __AVXVNNI__
#define DOT_PRODUCT "%{vex%} vpdpbusd"
#endif

ALWAYS_INLINE words zip_words(words a, words b, bool high)
{
    return (words)(high ? _mm256_unpackhi_epi32((__m256i)a, (__m256i)b)
                        : _mm256_unpacklo_epi32((__m256i)a, (__m256i)b));
}

ALWAYS_INLINE words zip_bytes(words a, words b, bool high)
{
    return (words)(high ? _mm256_unpackhi_epi8((__m256i)a, (__m256i)b)
                        : _mm256_unpacklo_epi8((__m256i)a, (__m256i)b));
}

ALWAYS_INLINE void transpose_quads(words *vectors)
{
    __m256i first = (__m256i)vectors[0], second = (__m256i)vectors[1];
    vectors[0] = (words)_mm256_permute2x128_si256(first, second, 0x20);
    vectors[1] = (words)_mm256_permute2x128_si256(first, second, 0x31);
}

ALWAYS_INLINE words widen_bytes(words vector)
{
    return (words)_mm256_cvtepu8_epi32(_mm256_castsi256_si128((__m256i)vector));
}

ALWAYS_INLINE words narrow_words(words vector)
{
    __m256i in_quads = _mm256_shuffle_epi8((__m256i)vector, _mm256_set1_epi32(0x0C080400));
    return (words)_mm256_permutevar8x32_epi32(in_quads, _mm256_set1_epi64x((int64_t)4 << 32));
}

ALWAYS_INLINE floats clamp(floats x, floats low, floats high)
{
    return _mm256_min_ps(_mm256_max_ps(x, low), high);
}
