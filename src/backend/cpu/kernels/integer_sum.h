/* The sum of up to a tile of integers, without widening them. They are added as words, two to a
 * word if they are narrow, and the sum of the words' high halves tells what has carried into those.
 */
#ifndef RIFFLE_KERNELS_INTEGER_SUM_H
#define RIFFLE_KERNELS_INTEGER_SUM_H

#include "backend/cpu/simd/lane_vectors.h"

#if LANE_BITS == 8
typedef u16 word;
typedef i16 signed_word;
#elif LANE_BITS == 64
typedef u64 word;
typedef i64 signed_word;
#else
typedef u32 word;
typedef i32 signed_word;
#endif
#define HALF_BITS (4 * sizeof(word))

typedef word word_vector __attribute__((vector_size(WIDTH)));
typedef signed_word signed_word_vector __attribute__((vector_size(WIDTH)));

typedef struct word_sums {
    word_vector wrapped, high;
} word_sums;

/* Narrow numbers lose their signs, or the lower would borrow from the higher. */
ALWAYS_INLINE unsigned_lane bias_for(bool is_signed)
{
    return is_signed && LANE_BITS <= 16 ? (unsigned_lane)LANE_MIN : 0;
}

ALWAYS_INLINE void take_in(word_sums *sums, lane_vector terms, lane_vector wanted, bool is_signed)
{
    word_vector words = (word_vector)((terms ^ bias_for(is_signed)) & wanted);
    sums->wrapped += words;
    sums->high += is_signed && LANE_BITS == 32
                      ? (word_vector)((signed_word_vector)words >> HALF_BITS)
                      : words >> HALF_BITS;
}

ALWAYS_INLINE u64 sum_of_words(word_vector v)
{
    word words[WIDTH / sizeof(word)];
    memcpy(words, &v, sizeof v);
    __typeof__(words[0] + 0U) total = 0;
    ROLLED
    for (size_t k = 0; k < COUNT_OF(words); k++)
        total += words[k];
    return total;
}

ALWAYS_INLINE u64 total_of(word_vector wrapped, word_vector high)
{
    if (LANE_BITS < 64) wrapped -= high << HALF_BITS;
    return LANE_BITS == 64   ? sum_of_words(wrapped)
           : LANE_BITS == 32 ? ((u64)(i32)sum_of_words(high) << 16) + sum_of_words(wrapped)
                             : sum_of_words(wrapped + high);
}

/* Any order will do, so all vectors but the first and the last are aligned. */
ALWAYS_INLINE u64 integer_sum(const char *x, size_t length, bool is_signed, bool looks_ahead)
{
    enum { CHAINS = 4 };
    u64 total = 0;
    if (length < WIDE_LANES) {
        ROLLED
        for (size_t i = 0; i < length; i++)
            total += is_signed ? (u64)AT(JOIN(i, LANE_BITS), x, i) : AT(JOIN(u, LANE_BITS), x, i);
        return total;
    }
    const lane_vector all = ~(lane_vector){0};
    word_sums sums[CHAINS] = {0};
    size_t i = -(uintptr_t)x % WIDTH / LANE_BYTES;
    take_in(sums, lanes_at(x, 0), first_of_lanes(i), is_signed);
    for (; i + CHAINS * WIDE_LANES <= length; i += CHAINS * WIDE_LANES) {
        if (looks_ahead) fetch_ahead(x + i * LANE_BYTES, CHAINS * WIDTH);
        UNROLLED
        for (size_t c = 0; c < CHAINS; c++)
            take_in(sums + c, lanes_at(x, i + c * WIDE_LANES), all, is_signed);
    }
    for (; i + WIDE_LANES <= length; i += WIDE_LANES)
        take_in(sums + 1, lanes_at(x, i), all, is_signed);
    take_in(sums + 2, lanes_at(x, length - WIDE_LANES), ~first_of_lanes(i + WIDE_LANES - length),
            is_signed);
    return total_of((sums[0].wrapped + sums[1].wrapped) + (sums[2].wrapped + sums[3].wrapped),
                    (sums[0].high + sums[1].high) + (sums[2].high + sums[3].high)) -
           length * bias_for(is_signed);
}

#endif
