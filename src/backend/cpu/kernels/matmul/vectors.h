/* The vectors that matrix products need. Arithmetic is the compiler's own; each instruction set
 * adds these, where a *quad* is 16 bytes of a vector:
 *
 *   multiply_floats   sum + a * b, fused where the processor can
 *   multiply_bytes    adds to each word the products of one part of a's bytes and b's
 *   zip_words, zip_bytes   interleave the low or high halves of each quad of two vectors
 *   transpose_quads   of QUADS vectors
 *   load_some, store_some  fewer bytes than a vector has; the rest load as 0
 *   widen_bytes, narrow_words   between the first LANES bytes and words
 *   clamp             floats
 *
 * With a dot-product instruction a word of bytes is one part. Without, its even and its odd bytes
 * are two parts, widened to 16 bits, so that no sum of products saturates. */
#ifndef RIFFLE_MATMUL_VECTORS_H
#define RIFFLE_MATMUL_VECTORS_H

#include "backend/cpu/matmul_kernels.h"

#if defined(RIFFLE_ISA_avx512)
#define VECTOR_BYTES 64
#elif defined(RIFFLE_ISA_avx2)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t signed_words __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t halves __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t signed_halves __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t bytes __attribute__((vector_size(VECTOR_BYTES)));
typedef float floats __attribute__((vector_size(VECTOR_BYTES)));

enum {
    LANES = VECTOR_BYTES / 4,
    QUADS = VECTOR_BYTES / 16,
    STRIP_VECTORS = RIFFLE_STRIP_COLUMNS / LANES,
    PANEL_STRIPS = RIFFLE_PANEL_COLUMNS / RIFFLE_STRIP_COLUMNS,
    PANEL_VECTORS = RIFFLE_PANEL_COLUMNS / LANES,
    STRIP_STEP = 4 * RIFFLE_STRIP_COLUMNS /* bytes from one word of a column to the next */
};

/* With a sanitizer's checks in them, the unrolled loops would take minutes to compile. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define UNROLLED _Pragma("GCC unroll 1")
#else
#define UNROLLED _Pragma("GCC unroll 24")
#endif

#define EVERY_BYTE 0x01010101U

/* Hides where a number came from. In an unrolled loop GCC would otherwise keep every address, and
 * all that it has loaded from one, in variables of their own, and most of those on the stack. */
ALWAYS_INLINE size_t opaque(size_t number)
{
    __asm__("" : "+r"(number));
    return number;
}

/* Callers owe no alignment. */
typedef words loose_words __attribute__((aligned(1), may_alias));

ALWAYS_INLINE words load(const void *from) { return *(const loose_words *)from; }
ALWAYS_INLINE void store(void *to, words vector) { *(loose_words *)to = vector; }
ALWAYS_INLINE words repeat(uint32_t word) { return (words){0} + word; }

ALWAYS_INLINE words repeat_from(const void *from)
{
    uint32_t word;
    memcpy(&word, from, sizeof word);
    return repeat(word);
}

#if defined(RIFFLE_ISA_avx512)
#include "avx512.h"
#include "x86.h"
#elif defined(RIFFLE_ISA_avx2)
#include "avx2.h"
#include "x86.h"
#elif defined(RIFFLE_ISA_neon)
#include "neon.h"
#else
#include "portable.h"
#endif

#if VECTOR_BYTES == 16
ALWAYS_INLINE void transpose_quads(words *vectors) { (void)vectors; }
#endif

#ifndef RIFFLE_ISA_avx512
/* In pieces of constant size, which need no call. */
ALWAYS_INLINE void copy_some(char *to, const char *from, size_t count)
{
    UNROLLED
    for (size_t piece = VECTOR_BYTES / 2; piece; piece /= 2) {
        if (!(count & piece)) continue;
        memcpy(to, from, piece);
        to += piece;
        from += piece;
    }
}

ALWAYS_INLINE words load_some(const void *from, size_t count)
{
    words vector = {0};
    copy_some((char *)&vector, from, count);
    return vector;
}

ALWAYS_INLINE void store_some(void *to, words vector, size_t count)
{
    copy_some(to, (const char *)&vector, count);
}
#endif

ALWAYS_INLINE words load_up_to(const void *from, size_t count)
{
    return count >= VECTOR_BYTES ? load(from) : load_some(from, count);
}

ALWAYS_INLINE void store_up_to(void *to, words vector, size_t count)
{
    if (count >= VECTOR_BYTES)
        store(to, vector);
    else
        store_some(to, vector, count);
}

ALWAYS_INLINE words part_of_a(words a, size_t part)
{
    if (PARTS == 1) return a;
    return (words)((signed_halves)(part ? (halves)a : (halves)a << 8) >> 8);
}

ALWAYS_INLINE words part_of_b(words b, size_t part)
{
    if (PARTS == 1) return b;
    return (words)(part ? (halves)b >> 8 : (halves)b & 0xFF);
}

/* Quad by quad, word i of the result is the sum of the words of vector i. */
ALWAYS_INLINE words sum_quads(const words *four)
{
    words even = zip_words(four[0], four[2], false) + zip_words(four[0], four[2], true),
          odd = zip_words(four[1], four[3], false) + zip_words(four[1], four[3], true);
    return zip_words(even, odd, false) + zip_words(even, odd, true);
}

/* From QUADS results of sum_quads, the sums of LANES vectors. */
ALWAYS_INLINE words join_quads(words *quads)
{
    transpose_quads(quads);
    words sums = quads[0];
    UNROLLED
    for (size_t i = 1; i < QUADS; i++)
        sums += quads[i];
    return sums;
}

#endif
