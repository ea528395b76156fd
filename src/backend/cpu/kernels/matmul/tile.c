/* The loops around the micro-kernels. For each slab, the tile's rows of a stay in the second-level
 * cache while the panels of b pass by. A panel that is not packed is read once, just before it is
 * used. Each few rows are finished as soon as they are multiplied, so that stores overlap work. */
#include "steps.h"

enum {
    LINE_PREFETCH_BYTES = 4096,
    FEW_ROWS = 4 * MOST_ROWS /* too few to prefetch a panel while they multiply another */
};

static size_t packed_offset(const riffle_matmul_job *job, const window *columns)
{
    return 4 * (columns->first_word * round_up(job->columns, RIFFLE_STRIP_COLUMNS) +
                columns->first_line * columns->words);
}

/* The micro-kernel for whole lines reads whole strips and whole vectors. */
static bool stays_in_place(const riffle_matmul_tile *tile, const window *columns)
{
    const riffle_matmul_job *job = tile->job;
    size_t last_line = columns->first_line + round_up(columns->lines, RIFFLE_STRIP_COLUMNS) - 1;
    return tile->in_place && job->depth > 0 && job->b_layout == RIFFLE_LINES_WHOLE &&
           riffle_matmul_has_integers(job) &&
           last_line * job->depth + 4 * (columns->first_word + round_up(columns->words, LANES)) <=
               job->columns * job->depth;
}

/* Spreads the prefetching of the next panel over the work on this one. */
static void plan_prefetch(const riffle_matmul_tile *tile, const char *panel, size_t line_bytes,
                          product *factors)
{
    size_t passes = divide_up(tile->rows, MOST_ROWS) * (MOST_ROWS * PANEL_VECTORS / MOST_SUMS);
    factors->ahead = (uintptr_t)panel + RIFFLE_PANEL_COLUMNS * line_bytes;
    factors->ahead_step = min_size(CACHE_LINE, divide_up(4 * RIFFLE_PANEL_COLUMNS, passes));
}

/* Says where b's side of the product is, and returns whether it is in whole lines. */
static bool find_panel(const riffle_matmul_tile *tile, const window *columns, product *factors)
{
    const riffle_matmul_job *job = tile->job;
    const char *b = riffle_host_pointer(job->b);
    size_t line_bytes = job->depth * riffle_type_bytes(job->b_type);
    factors->b_stride = columns->words * STRIP_STEP;
    if (job->b_layout == RIFFLE_LINES_PACKED) {
        factors->b = b + packed_offset(job, columns);
        plan_prefetch(tile, factors->b, 4 * columns->words, factors);
        return false;
    }
    if (stays_in_place(tile, columns)) {
        factors->b = b + columns->first_line * line_bytes + 4 * columns->first_word;
        factors->b_stride = line_bytes;
        factors->ahead_step = round_up(LINE_PREFETCH_BYTES, 4 * line_bytes);
        return true;
    }
    bool reads_ahead = tile->rows < FEW_ROWS || line_bytes > RIFFLE_SLAB_BYTES;
    STEP(stage_b)(job, columns, tile->staged_b, reads_ahead);
    factors->b = tile->staged_b;
    factors->ahead = (uintptr_t)tile->staged_b;
    if (job->b_layout == RIFFLE_LINES_WHOLE && !reads_ahead)
        plan_prefetch(tile, b + columns->first_line * line_bytes, line_bytes, factors);
    return false;
}

/* Two groups of four are faster than a full one and a very small one. */
static size_t next_group(size_t rows)
{
    return rows <= MOST_ROWS ? rows : rows < 2 * MOST_ROWS - 2 ? (rows + 1) / 2 : MOST_ROWS;
}

/* `block` is the part of `slab` to multiply now. Until the last, the sums wait in the tile's. */
static void multiply_panel(riffle_matmul_tile *tile, const window *slab, const window *block)
{
    const riffle_matmul_job *job = tile->job;
    size_t skipped = block->first_word - slab->first_word, rows = tile->rows + tile->sums_columns;
    bool integers = riffle_matmul_has_integers(job), ends = skipped + block->words == slab->words;
    product factors = {.a = tile->staged_a + 4 * skipped,
                       .a_stride = STAGED_ROW_BYTES,
                       .strips = divide_up(block->lines, RIFFLE_STRIP_COLUMNS),
                       .word_count = block->words,
                       .sums = (words *)tile->sums,
                       .resumes = skipped > 0};
    if (!integers && job->a_layout == RIFFLE_LINES_WHOLE) {
        factors.a_stride = 4 * job->depth;
        factors.a = riffle_host_pointer(
            riffle_advance(job->a, tile->first_row * factors.a_stride + 4 * block->first_word));
    }
    bool in_pieces = block->words < slab->words, in_place = find_panel(tile, block, &factors);
    if (in_pieces) factors.sums += (block->first_line - tile->first_column) / LANES * rows;
    column_terms terms;
    if (ends) STEP(describe_columns)(tile, slab, &terms);
    for (size_t row = 0; row < rows; row += factors.rows) {
        factors.rows = next_group(rows - row);
        if (in_place)
            STEP(multiply_in_place)(&factors, flip_of(job->b_type));
        else
            (integers ? STEP(multiply_bytes) : STEP(multiply_floats))(&factors);
        if (ends) STEP(finish)(tile, &terms, row, factors.rows, factors.sums);
        factors.a += factors.rows * factors.a_stride;
        if (in_pieces) factors.sums += factors.rows * PANEL_VECTORS;
    }
}

static void multiply_slab(riffle_matmul_tile *tile, window slab)
{
    size_t end = tile->first_column + tile->columns, done = 0;
    size_t most = tile->job->b_layout == RIFFLE_LINES_INTERLEAVED ? tile->depth_block : slab.words;
    do {
        for (slab.first_line = tile->first_column; slab.first_line < end;
             slab.first_line += slab.lines) {
            slab.lines = min_size(RIFFLE_PANEL_COLUMNS, end - slab.first_line);
            window block = {slab.first_line, slab.lines, slab.first_word + done,
                            min_size(most, slab.words - done)};
            multiply_panel(tile, &slab, &block);
        }
        done += most;
    } while (done < slab.words);
}

static void multiply_tile(riffle_matmul_tile *tile)
{
    size_t word_count = riffle_matmul_words(tile->job);
    window slab = {0};
    do {
        slab.words = min_size(RIFFLE_SLAB_WORDS, word_count - slab.first_word);
        if (!tile->keeps_rows || slab.words < word_count)
            STEP(stage_a)(tile, slab.first_word, slab.words);
        multiply_slab(tile, slab);
        slab.first_word += slab.words;
    } while (slab.first_word < word_count);
}

static void pack(const riffle_matmul_job *job, size_t first_column, size_t columns)
{
    size_t word_count = riffle_matmul_words(job);
    for (size_t word = 0; word < word_count; word += RIFFLE_SLAB_WORDS) {
        for (size_t done = 0; done < columns; done += RIFFLE_PANEL_COLUMNS) {
            window panel = {first_column + done, min_size(RIFFLE_PANEL_COLUMNS, columns - done),
                            word, min_size(RIFFLE_SLAB_WORDS, word_count - word)};
            char *to = riffle_host_pointer(job->out) + packed_offset(job, &panel);
            STEP(stage_b)(job, &panel, to, true);
        }
    }
}

const riffle_matmul_kernels EXPAND_AND_JOIN(riffle_matmul, KERNEL_SUFFIX) = {STAGED_ROW_BYTES,
                                                                             multiply_tile, pack};
