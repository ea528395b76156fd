/* Products with a b that is not packed, and no copy of it: a block of b is put in order within
 * registers, and all the rows pass by it. Reading thus never pauses for arithmetic. */
#include "read.h"

enum {
    SUMS_TOGETHER = MOST_SUMS / 3, /* enough separate sums to hide the latency of each */
    FEW_ROWS = 2,                  /* for which transposing bytes costs more than it saves */
};

/* A block has `depth` words for each of `width` vectors of columns, of which `count` are real. */
typedef struct block_shape {
    size_t depth, width, count;
    bool integers;
} block_shape;

ALWAYS_INLINE void add_to_rows(const char *a, size_t a_stride, size_t rows, const words *block,
                               block_shape shape, words *kept)
{
    words sums[SUMS_TOGETHER];
    a = (const char *)opaque((uintptr_t)a);
    size_t parts = shape.integers ? PARTS : 1;
    UNROLLED
    for (size_t i = 0; i < rows * shape.width; i++)
        sums[i] = kept[i / shape.width * PANEL_VECTORS + i % shape.width];
    UNROLLED
    for (size_t word = 0; word < shape.depth; word++) {
        if (word >= shape.count) break;
        UNROLLED
        for (size_t part = 0; part < parts; part++) {
            UNROLLED
            for (size_t i = 0; i < rows * shape.width; i++)
                sums[i] =
                    multiply(sums[i], a + i / shape.width * a_stride + 4 * word,
                             block[word * shape.width + i % shape.width], part, shape.integers);
        }
    }
    UNROLLED
    for (size_t i = 0; i < rows * shape.width; i++)
        kept[i / shape.width * PANEL_VECTORS + i % shape.width] = sums[i];
}

ALWAYS_INLINE void add_block(product rows, size_t word, const words *block, block_shape shape,
                             words *sums)
{
    size_t stride = shape.integers ? STAGED_ROW_BYTES : rows.a_stride, row = 0;
    UNROLLED
    for (size_t halvings = 0; halvings < 4; halvings++) {
        size_t together = SUMS_TOGETHER / shape.width >> halvings;
        for (; together && row + together <= rows.rows; row += together)
            add_to_rows(rows.a + row * stride + 4 * word, stride, together, block, shape,
                        sums + row * PANEL_VECTORS);
    }
}

ALWAYS_INLINE void add_square(source from, size_t offset, bool near_end, product rows, size_t word,
                              block_shape shape, words *sums)
{
    words square[LANES];
    read_square(from, offset, near_end, square);
    add_block(rows, word, square, shape, sums);
}

/* One row of bytes times four lines, with the vectors along the depth. */
ALWAYS_INLINE words multiply_along(source from, size_t offset, const char *a, size_t word_count,
                                   scout *ahead)
{
    words sums[4] = {0};
    for (size_t done = 0; done < 4 * word_count; done += VECTOR_BYTES) {
        size_t next = offset + done;
        if (ahead) advance_scout(ahead, 4);
        UNROLLED
        for (size_t line = 0; line < 4; line++) {
            words b = read_next(from, &next, false);
            UNROLLED
            for (size_t part = 0; part < PARTS; part++)
                sums[line] = multiply_bytes(sums[line], load(a + part * RIFFLE_SLAB_BYTES + done),
                                            part_of_b(b, part));
        }
    }
    return sum_quads(sums);
}

ALWAYS_INLINE void multiply_whole(source from, window columns, product rows, bool integers)
{
    for (size_t line = 0; line < columns.lines; line += LANES) {
        size_t offset = (columns.first_line + line) * from.stride + 4 * columns.first_word;
        words *sums = rows.sums + line / LANES, quads[QUADS];
        bool along = integers && rows.rows <= FEW_ROWS &&
                     holds(from, offset, LANES, 4 * round_up(columns.words, LANES));
        scout ahead = scout_for(from, offset, columns.words, along ? 4 : LANES);
        for (size_t row = 0; row < rows.rows; row++) {
            UNROLLED
            for (size_t quad = 0; quad < QUADS; quad++)
                quads[quad] = along ? multiply_along(from, offset + 4 * quad * from.stride,
                                                     rows.a + row * STAGED_ROW_BYTES, columns.words,
                                                     row ? NULL : &ahead)
                                    : repeat(0);
            sums[row * PANEL_VECTORS] = along ? join_quads(quads) : repeat(0);
        }
        for (size_t word = 0; !along && word < columns.words; word += LANES) {
            block_shape full = {LANES, 1, LANES, integers}, rest = full;
            /* Staged bytes end in zeros. */
            if (!integers) rest.count = columns.words - word;
            advance_scout(&ahead, LANES);
            if (rest.count >= LANES && holds(from, offset + 4 * word, LANES, VECTOR_BYTES))
                add_square(from, offset + 4 * word, false, rows, word, full, sums);
            else
                add_square(from, offset + 4 * word, true, rows, word, rest, sums);
        }
    }
}

ALWAYS_INLINE void add_interleaved(source from, size_t offset, bool near_end, product rows,
                                   size_t word, block_shape shape, words *sums)
{
    words block[16];
    UNROLLED
    for (size_t i = 0; i < shape.depth; i++) {
        words *across = block + i * shape.width;
        offset = opaque(offset);
        if (shape.integers) read_word_of_bytes(from, offset, near_end, across);
        UNROLLED
        for (size_t vector = 0; vector < shape.width; vector++)
            if (!shape.integers)
                across[vector] = read_vector(from, offset + vector * VECTOR_BYTES, near_end);
        offset += shape.integers ? 4 * from.stride : from.stride;
    }
    add_block(rows, word, block, shape, sums);
}

/* Eight runs of memory at a time. */
ALWAYS_INLINE void multiply_interleaved(source from, window columns, product rows, bool integers)
{
    block_shape full = {integers ? 2 : 8, integers ? 4 : 2, 8, integers};
    size_t item_bytes = integers ? 1 : 4, lines = full.width * LANES;
    size_t panel_sums = rows.rows * PANEL_VECTORS;
    from.ahead = RUN_AHEAD_BYTES;
    memset(rows.sums, 0,
           divide_up(columns.lines, RIFFLE_PANEL_COLUMNS) * panel_sums * sizeof(words));
    for (size_t word = 0; word < columns.words; word += full.depth) {
        size_t offset = (columns.first_word + word) * (4 / item_bytes) * from.stride +
                        columns.first_line * item_bytes;
        block_shape rest = full;
        rest.count = columns.words - word;
        for (size_t line = 0; line < columns.lines; line += lines, offset += lines * item_bytes) {
            words *sums = rows.sums + line / RIFFLE_PANEL_COLUMNS * panel_sums +
                          line % RIFFLE_PANEL_COLUMNS / LANES;
            if (rest.count >= full.depth && holds(from, offset, 8, lines * item_bytes))
                add_interleaved(from, offset, false, rows, word, full, sums);
            else
                add_interleaved(from, offset, true, rows, word, rest, sums);
        }
    }
}

void STEP(multiply_in_place)(const riffle_matmul_job *job, const window *columns,
                             const product *rows)
{
    source from = source_of_b(job);
    bool whole = job->b_layout == RIFFLE_LINES_WHOLE;
    if (riffle_matmul_has_integers(job)) {
        if (whole) multiply_whole(from, *columns, *rows, true);
        if (!whole) multiply_interleaved(from, *columns, *rows, true);
        return;
    }
    from.flip = 0;
    if (whole) multiply_whole(from, *columns, *rows, false);
    if (!whole) multiply_interleaved(from, *columns, *rows, false);
}
