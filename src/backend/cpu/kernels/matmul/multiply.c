/* The micro-kernels. */
#include "steps.h"

ALWAYS_INLINE words multiply(words sum, words a, words b, bool integers)
{
    return integers ? multiply_bytes(sum, a, b)
                    : (words)multiply_floats((floats)sum, (floats)a, (floats)b);
}

/* Each step repeats one word of each row across a vector, and multiplies it by one word of each
 * column. The sums stay in registers, and so does whichever side of the step is the smaller. */
ALWAYS_INLINE void multiply_strips(product *factors, size_t first_strip, bool integers, size_t rows,
                                   size_t strips)
{
    size_t vectors = strips * STRIP_VECTORS, parts = integers ? PARTS : 1;
    size_t a_stride = integers ? STAGED_ROW_BYTES : factors->a_stride, b_stride = factors->b_stride;
    const char *a = factors->a, *b = factors->b + first_strip * b_stride;
    words *kept = factors->sums + first_strip * STRIP_VECTORS, sums[MOST_SUMS];
    uintptr_t ahead = factors->ahead, ahead_step = factors->ahead_step;
    bool resumes = factors->resumes;
    UNROLLED
    for (size_t i = 0; i < rows * vectors; i++)
        sums[i] = resumes ? kept[i / vectors * PANEL_VECTORS + i % vectors] : repeat(0);

    for (const char *end = a + 4 * factors->word_count; a < end; a += 4, b += STRIP_STEP) {
        __builtin_prefetch((const void *)ahead, 0, 2);
        ahead += ahead_step;
        UNROLLED
        for (size_t part = 0; part < parts; part++) {
            UNROLLED
            for (size_t i = 0; i < rows * vectors; i++) {
                size_t row = rows < vectors ? i % rows : i / vectors,
                       vector = rows < vectors ? i / rows : i % vectors;
                words column = load(b + vector / STRIP_VECTORS * b_stride +
                                    vector % STRIP_VECTORS * VECTOR_BYTES);
                words *sum = &sums[row * vectors + vector];
                *sum = multiply(*sum, repeat_from(a + row * a_stride + part * RIFFLE_SLAB_BYTES),
                                integers ? part_of_b(column, part) : column, integers);
            }
        }
    }
    UNROLLED
    for (size_t i = 0; i < rows * vectors; i++)
        kept[i / vectors * PANEL_VECTORS + i % vectors] = sums[i];
    factors->ahead = ahead;
}

/* In as few passes as the registers allow. */
ALWAYS_INLINE void multiply_rows(product *factors, bool integers, size_t rows)
{
    if (rows > MOST_ROWS) return;
    size_t fitting = MOST_SUMS / (rows * STRIP_VECTORS), strips = factors->strips, done = 0;
    if (fitting >= 4 && strips == 4) {
        multiply_strips(factors, 0, integers, rows, 4);
    } else if (fitting >= 4 && strips == 3) {
        multiply_strips(factors, 0, integers, rows, 3);
    } else {
        for (; fitting >= 2 && done + 2 <= strips; done += 2)
            multiply_strips(factors, done, integers, rows, 2);
        for (; done < strips; done++)
            multiply_strips(factors, done, integers, rows, 1);
    }
}

ALWAYS_INLINE void multiply_any(product *factors, bool integers)
{
    switch (factors->rows) {
    case 1: multiply_rows(factors, integers, 1); break;
    case 2: multiply_rows(factors, integers, 2); break;
    case 3: multiply_rows(factors, integers, 3); break;
    case 4: multiply_rows(factors, integers, 4); break;
    case 5: multiply_rows(factors, integers, 5); break;
    default: multiply_rows(factors, integers, 6); break;
    }
}

void STEP(multiply_floats)(product *factors) { multiply_any(factors, false); }
void STEP(multiply_bytes)(product *factors) { multiply_any(factors, true); }

/* One row times four lines, with the vectors along the depth. */
ALWAYS_INLINE words multiply_lines(const product *factors, const char *a, const char *b,
                                   uint32_t flip)
{
    size_t stride = factors->b_stride;
    words sums[4] = {0};
    for (size_t offset = 0; offset < 4 * factors->word_count; offset += VECTOR_BYTES) {
        UNROLLED
        for (size_t line = 0; line < 4; line++) {
            const char *from = b + line * stride + offset;
            __builtin_prefetch((const void *)((uintptr_t)from + factors->ahead_step));
            words column = load(from) ^ flip * EVERY_BYTE;
            UNROLLED
            for (size_t part = 0; part < PARTS; part++)
                sums[line] = multiply_bytes(sums[line], load(a + part * RIFFLE_SLAB_BYTES + offset),
                                            part_of_b(column, part));
        }
    }
    return sum_quads(sums);
}

void STEP(multiply_in_place)(const product *factors, uint32_t flip)
{
    for (size_t vector = 0; vector < factors->strips * STRIP_VECTORS; vector++) {
        for (size_t row = 0; row < factors->rows; row++) {
            words quads[QUADS];
            UNROLLED
            for (size_t quad = 0; quad < QUADS; quad++)
                quads[quad] = multiply_lines(
                    factors, factors->a + row * STAGED_ROW_BYTES,
                    factors->b + (vector * LANES + 4 * quad) * factors->b_stride, flip);
            factors->sums[row * PANEL_VECTORS + vector] = join_quads(quads);
        }
    }
}
