/* See vectors.h. */

enum { MOST_ROWS = 3, MOST_SUMS = 12, PARTS = 2, A_IS_SIGNED = true };

ALWAYS_INLINE words multiply_floats(words sum, words a, words b)
{
    return (words)((floats)sum + (floats)a * (floats)b);
}

/* One product of a signed and an unsigned byte fits 16 bits. */
ALWAYS_INLINE words multiply_bytes(words sum, words a, words b)
{
    words products = (words)((halves)a * (halves)b);
    return sum + (words)(((signed_words)(products << 16) >> 16) + ((signed_words)products >> 16));
}

ALWAYS_INLINE words zip_words(words a, words b, bool high)
{
    return high ? (words){a[2], b[2], a[3], b[3]} : (words){a[0], b[0], a[1], b[1]};
}

ALWAYS_INLINE words zip_bytes(words a, words b, bool high)
{
    bytes zipped = {0};
    UNROLLED
    for (int i = 0; i < 16; i++)
        zipped[i] = ((bytes)(i % 2 ? b : a))[8 * high + i / 2];
    return (words)zipped;
}

ALWAYS_INLINE words widen_bytes(words vector)
{
    return repeat(vector[0]) >> (words){0, 8, 16, 24} & 0xFF;
}

ALWAYS_INLINE words narrow_words(words vector)
{
    words placed = (vector & 0xFF) << (words){0, 8, 16, 24};
    return repeat(placed[0] | placed[1] | placed[2] | placed[3]);
}

ALWAYS_INLINE floats clamp(floats x, floats low, floats high)
{
    words below = (words)(x < low), above = (words)(x > high);
    return (floats)(((words)low & below) | ((words)high & above) | ((words)x & ~(below | above)));
}
