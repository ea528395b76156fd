/* The micro-kernel. */
#include "steps.h"

/* The commonest case of finish.c, while the sums are still in registers. */
ALWAYS_INLINE void store_floats(const product *factors, const words *sums, size_t first,
                                size_t rows, size_t vectors, bool integers)
{
    const riffle_matmul_tile *tile = factors->tile;
    const column_terms *terms = factors->terms;
    const riffle_matmul_row *row_terms = tile->row_terms + factors->row;
    size_t stride = tile->out_stride, columns = terms->columns->lines - first * LANES;
    char *out = tile->out + factors->row * stride +
                4 * (terms->columns->first_line - tile->first_column + first * LANES);
    UNROLLED
    for (size_t row = 0; row < rows; row++, out += stride) {
        riffle_matmul_row own = integers ? row_terms[row] : (riffle_matmul_row){0};
        words offset = integers ? terms->zero_points[0] * own.sum : repeat(0);
        prefetch_results(out, stride, vectors * VECTOR_BYTES);
        UNROLLED
        for (size_t i = 0; i < vectors; i++) {
            floats x = (floats)sums[row * vectors + i];
            if (integers)
                x = as_floats((words)x - offset - terms->offsets[first + i]) * own.scale *
                    terms->scales[first + i];
            x += terms->bias[first + i];
            /* Only the last strip can be short. */
            if (i + STRIP_VECTORS < vectors)
                store(out + i * VECTOR_BYTES, (words)x);
            else if (i * LANES < columns)
                store_up_to(out + i * VECTOR_BYTES, (words)x, 4 * (columns - i * LANES));
        }
    }
}

/* Each step repeats one word of each row across a vector, and multiplies it by one word of each
 * column. The sums stay in registers, and so does whichever side of the step is the smaller. */
ALWAYS_INLINE void multiply_strips(product *factors, size_t first_strip, bool integers, size_t rows,
                                   size_t strips)
{
    size_t vectors = strips * STRIP_VECTORS, parts = integers ? PARTS : 1;
    size_t a_stride = integers ? STAGED_ROW_BYTES : factors->a_stride;
    size_t b_stride = factors->word_count * STRIP_STEP;
    const char *a = factors->a, *b = factors->b + first_strip * b_stride;
    words *kept = factors->sums + first_strip * STRIP_VECTORS, sums[MOST_SUMS];
    uintptr_t ahead = factors->ahead, ahead_step = factors->ahead_step;
    UNROLLED
    for (size_t i = 0; i < rows * vectors; i++)
        sums[i] = repeat(0);

    for (const char *end = a + 4 * factors->word_count; a < end; a += 4, b += STRIP_STEP) {
        __builtin_prefetch((const void *)ahead, 0, 2);
        ahead += ahead_step;
        UNROLLED
        for (size_t part = 0; part < parts; part++) {
            if (part) b = (const char *)opaque((uintptr_t)b);
            UNROLLED
            for (size_t i = 0; i < rows * vectors; i++) {
                size_t row = rows < vectors ? i % rows : i / vectors,
                       vector = rows < vectors ? i / rows : i % vectors;
                words column = load(b + vector / STRIP_VECTORS * b_stride +
                                    vector % STRIP_VECTORS * VECTOR_BYTES);
                words *sum = &sums[row * vectors + vector];
                *sum = multiply(*sum, a + row * a_stride, column, part, integers);
            }
        }
    }
    factors->ahead = ahead;
    if (rows >= MOST_ROWS && factors->tile) {
        store_floats(factors, sums, first_strip * STRIP_VECTORS, rows, vectors, integers);
        return;
    }
    UNROLLED
    for (size_t i = 0; i < rows * vectors; i++)
        kept[i / vectors * PANEL_VECTORS + i % vectors] = sums[i];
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
    case 6: multiply_rows(factors, integers, 6); break;
    default:
        if (STRIP_VECTORS == 1) multiply_strips(factors, 0, integers, NARROW_ROWS, 1);
    }
}

void STEP(multiply_floats)
(product *factors) { multiply_any(factors, false); }
void STEP(multiply_bytes)
(product *factors) { multiply_any(factors, true); }
