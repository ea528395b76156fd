/* Products with a b that is not packed, and no copy of it: a block of b is put in order within
 * registers, and all the rows pass by it. Reading thus never pauses for arithmetic. */
#include "read.h"

enum {
    SUMS_TOGETHER = LANES == 16 ? 5 : 4,    /* enough separate sums to hide the latency of each */
    LINES_TOGETHER = LANES == 16 ? 32 : 16, /* likewise, for a single row */
    RUNS = 8, /* of memory that are read side by side from interleaved lines */
    RUN_AHEAD_BYTES = 1024,
    FEW_ROWS = 2, /* for which transposing bytes costs more than it saves */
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
    size_t together = SUMS_TOGETHER / shape.width;
    const char *a = rows.a + 4 * word;
    for (; together > 1 && row + together <= rows.rows; row += together)
        add_to_rows(a + row * stride, stride, together, block, shape, sums + row * PANEL_VECTORS);
    for (; together > 2 && row + 2 <= rows.rows; row += 2)
        add_to_rows(a + row * stride, stride, 2, block, shape, sums + row * PANEL_VECTORS);
    for (; row < rows.rows; row++)
        add_to_rows(a + row * stride, stride, 1, block, shape, sums + row * PANEL_VECTORS);
}

ALWAYS_INLINE void add_square(source from, size_t offset, bool near_end, product rows, size_t word,
                              block_shape shape, words *sums)
{
    words square[LANES];
    read_square(from, offset, near_end, square);
    add_block(rows, word, square, shape, sums);
}

/* A few rows of bytes times four lines, with the vectors along the depth. Each row's result goes
 * to its own QUADS of `quads`. */
ALWAYS_INLINE void multiply_along(source from, size_t offset, const char *a, size_t rows,
                                  size_t word_count, scout *ahead, words *quads)
{
    words sums[FEW_ROWS][4] = {0};
    for (size_t done = 0; done < 4 * word_count; done += VECTOR_BYTES) {
        size_t next = offset + done;
        advance_scout(ahead, 4);
        UNROLLED
        for (size_t line = 0; line < 4; line++) {
            words b = read_next(from, &next, false);
            UNROLLED
            for (size_t i = 0; i < rows * PARTS; i++) {
                size_t row = i / PARTS, part = i % PARTS;
                sums[row][line] = multiply_bytes(
                    sums[row][line],
                    load(a + row * STAGED_ROW_BYTES + part * RIFFLE_SLAB_BYTES + done),
                    part_of_b(b, part));
            }
        }
    }
    UNROLLED
    for (size_t row = 0; row < rows; row++)
        quads[row * QUADS] = sum_quads(sums[row]);
}

ALWAYS_INLINE void multiply_all_along(source from, size_t offset, window columns, product rows,
                                      size_t count)
{
    scout ahead = scout_for(from, offset, columns.words, 4);
    for (size_t line = 0; line < columns.lines; line += LANES) {
        words quads[FEW_ROWS * QUADS];
        for (size_t quad = 0; quad < QUADS; quad++)
            multiply_along(from, offset + (line + 4 * quad) * from.stride, rows.a, count,
                           columns.words, &ahead, quads + quad);
        for (size_t row = 0; row < count; row++)
            rows.sums[row * PANEL_VECTORS + line / LANES] = join_quads(quads + row * QUADS);
    }
}

/* Some vectors of lines, which take turns. */
ALWAYS_INLINE void multiply_squares(source from, size_t first, size_t vectors, size_t word_count,
                                    product rows, bool integers, scout *ahead)
{
    for (size_t word = 0; word < word_count; word += LANES) {
        block_shape full = {LANES, 1, LANES, integers}, rest = full;
        /* Staged bytes end in zeros. */
        if (!integers) rest.count = word_count - word;
        for (size_t vector = 0; vector < vectors; vector++) {
            size_t offset = first + vector * LANES * from.stride + 4 * word;
            advance_scout(ahead, LANES);
            if (rest.count >= LANES && holds(from, offset, LANES, VECTOR_BYTES))
                add_square(from, offset, false, rows, word, full, rows.sums + vector);
            else
                add_square(from, offset, true, rows, word, rest, rows.sums + vector);
        }
    }
}

ALWAYS_INLINE void multiply_whole(source from, window columns, product rows, bool integers)
{
    size_t offset = columns.first_line * from.stride + 4 * columns.first_word;
    if (integers && rows.rows <= FEW_ROWS &&
        holds(from, offset, round_up(columns.lines, LANES), 4 * round_up(columns.words, LANES))) {
        if (rows.rows == 1)
            multiply_all_along(from, offset, columns, rows, 1);
        else
            multiply_all_along(from, offset, columns, rows, FEW_ROWS);
        return;
    }
    memset(rows.sums, 0, rows.rows * PANEL_VECTORS * sizeof(words));
    size_t together = rows.rows == 1 && from.stride <= RIFFLE_SLAB_BYTES ? LINES_TOGETHER : LANES;
    for (size_t line = 0; line < columns.lines; line += together) {
        size_t first = offset + line * from.stride;
        size_t vectors = divide_up(min_size(together, columns.lines - line), LANES);
        scout ahead = scout_for(from, first, columns.words, together);
        multiply_squares(from, first, vectors, columns.words, rows, integers, &ahead);
        rows.sums += vectors;
    }
}

ALWAYS_INLINE void add_interleaved(source from, size_t offset, bool near_end, product rows,
                                   size_t word, block_shape shape, words *sums)
{
    words block[2 * RUNS];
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

ALWAYS_INLINE void multiply_interleaved(source from, window columns, product rows, bool integers)
{
    block_shape full = {integers ? RUNS / 4 : RUNS, integers ? 4 : 2, RUNS, integers};
    size_t item_bytes = integers ? 1 : 4, lines = full.width * LANES;
    size_t panel_sums = rows.rows * PANEL_VECTORS;
    from.prefetches = true;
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
            /* Near its end, a run prefetches the start of the one that takes its place. */
            from.ahead = RUN_AHEAD_BYTES;
            if ((columns.lines - line) * item_bytes <= RUN_AHEAD_BYTES)
                from.ahead += RUNS * from.stride - columns.lines * item_bytes;
            if (rest.count >= full.depth && holds(from, offset, RUNS, lines * item_bytes))
                add_interleaved(from, offset, false, rows, word, full, sums);
            else
                add_interleaved(from, offset, true, rows, word, rest, sums);
        }
    }
}

void STEP(multiply_in_place)
(const riffle_matmul_job *job, const window *columns, const product *rows)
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
