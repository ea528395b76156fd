/* See vectors.h. */
#include <arm_neon.h>

enum { MOST_ROWS = 6, MOST_SUMS = 24 };

ALWAYS_INLINE words multiply_floats(words sum, words a, words b)
{
    return (words)vfmaq_f32((float32x4_t)sum, (float32x4_t)a, (float32x4_t)b);
}

#ifdef __ARM_FEATURE_DOTPROD
/* The instruction takes two operands of the same signedness. */
enum { PARTS = 1, A_IS_SIGNED = false };

ALWAYS_INLINE words multiply_bytes(words sum, words a, words b)
{
    return (words)vdotq_u32((uint32x4_t)sum, (uint8x16_t)b, (uint8x16_t)a);
}
#else
enum { PARTS = 2, A_IS_SIGNED = true };

/* One product of a signed and an unsigned byte fits 16 bits. */
ALWAYS_INLINE words multiply_bytes(words sum, words a, words b)
{
    return (words)vpadalq_s16((int32x4_t)sum, (int16x8_t)((halves)a * (halves)b));
}
#endif

ALWAYS_INLINE words zip_words(words a, words b, bool high)
{
    return (words)(high ? vzip2q_u32((uint32x4_t)a, (uint32x4_t)b)
                        : vzip1q_u32((uint32x4_t)a, (uint32x4_t)b));
}

ALWAYS_INLINE words zip_bytes(words a, words b, bool high)
{
    return (words)(high ? vzip2q_u8((uint8x16_t)a, (uint8x16_t)b)
                        : vzip1q_u8((uint8x16_t)a, (uint8x16_t)b));
}

ALWAYS_INLINE words widen_bytes(words vector)
{
    return zip_bytes(zip_bytes(vector, repeat(0), false), repeat(0), false);
}

ALWAYS_INLINE words narrow_words(words vector)
{
    return (words)vqtbl1q_u8((uint8x16_t)vector, (uint8x16_t)repeat(0x0C080400));
}

ALWAYS_INLINE floats clamp(floats x, floats low, floats high)
{
    return (floats)vminq_f32(vmaxq_f32((float32x4_t)x, (float32x4_t)low), (float32x4_t)high);
}
