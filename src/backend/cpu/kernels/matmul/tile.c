/* The loops around the micro-kernels. For each slab, the tile's rows of a stay in the second-level
 * cache while the panels of b pass by. A panel that is not packed is staged just before it is used,
 * or for a few rows multiplied in place. Each few rows are finished as soon as they are multiplied,
 * so that stores overlap work. */
#include "steps.h"

static size_t packed_offset(const riffle_matmul_job *job, const window *columns)
{
    return 4 * (columns->first_word * round_up(job->columns, RIFFLE_STRIP_COLUMNS) +
                columns->first_line * columns->words);
}

/* Sets b's side of the product, and spreads the prefetching of the next panel over its work. */
static void find_panel(const riffle_matmul_tile *tile, const window *columns, product *factors)
{
    const riffle_matmul_job *job = tile->job;
    uintptr_t b = (uintptr_t)riffle_host_pointer(job->b);
    size_t line_bytes = job->depth * riffle_type_bytes(job->b_type);
    size_t passes = divide_up(tile->rows, MOST_ROWS) * (MOST_ROWS * PANEL_VECTORS / MOST_SUMS);
    factors->strips = divide_up(columns->lines, RIFFLE_STRIP_COLUMNS);
    factors->word_count = columns->words;
    factors->ahead_step = min_size(CACHE_LINE, divide_up(4 * RIFFLE_PANEL_COLUMNS, passes));
    if (job->b_layout == RIFFLE_LINES_PACKED) {
        factors->b = (const char *)(b + packed_offset(job, columns));
        factors->ahead = (uintptr_t)factors->b + 4 * columns->words * RIFFLE_PANEL_COLUMNS;
        if (job->columns <= RIFFLE_PANEL_COLUMNS && job->a_layout == RIFFLE_LINES_WHOLE &&
            line_bytes <= RIFFLE_SLAB_BYTES) {
            /* There is no next panel, and it is the next rows that will be waited for. */
            factors->ahead = (uintptr_t)riffle_host_pointer(job->a) +
                             (tile->first_row + tile->rows) * line_bytes;
            factors->ahead_step = 4 * (size_t)NARROW_ROWS;
        }
        return;
    }
    bool is_one_run = job->b_layout == RIFFLE_LINES_WHOLE && line_bytes <= RIFFLE_SLAB_BYTES;
    STEP(stage_b)
    (job, columns, tile->staged_b, !is_one_run);
    factors->b = tile->staged_b;
    factors->ahead = b + (columns->first_line + RIFFLE_PANEL_COLUMNS) * line_bytes;
    if (!is_one_run) factors->ahead_step = 0;
}

/* Two groups of four are faster than a full one and a very small one. */
static size_t next_group(size_t rows, size_t strips)
{
    if (strips == 1 && rows >= NARROW_ROWS) return NARROW_ROWS;
    return rows <= MOST_ROWS ? rows : rows < 2 * MOST_ROWS - 2 ? (rows + 1) / 2 : MOST_ROWS;
}

static void multiply_panel(riffle_matmul_tile *tile, column_terms *terms, const product *whole)
{
    bool integers = riffle_matmul_has_integers(tile->job);
    product group = {whole->a, whole->a_stride, .sums = whole->sums, .terms = terms};

    find_panel(tile, terms->columns, &group);
    for (size_t row = 0; row < whole->rows; row += group.rows) {
        group.rows = next_group(whole->rows - row, group.strips);
        group.tile =
            terms->is_common && group.rows >= MOST_ROWS && row >= tile->sums_columns ? tile : NULL;
        group.row = row - tile->sums_columns;
        (integers ? STEP(multiply_bytes) : STEP(multiply_floats))(&group);
        if (!group.tile) STEP(finish)
        (tile, terms, row, group.rows, group.sums);
        group.a += group.rows * group.a_stride;
    }
}

static void multiply_slab(riffle_matmul_tile *tile, size_t first_word, size_t word_count)
{
    const riffle_matmul_job *job = tile->job;
    product whole = {tile->staged_a, STAGED_ROW_BYTES, tile->rows + tile->sums_columns,
                     (words *)tile->sums};
    if (!riffle_matmul_has_integers(job) && job->a_layout == RIFFLE_LINES_WHOLE) {
        whole.a_stride = 4 * job->depth;
        whole.a = riffle_host_pointer(
            riffle_advance(job->a, tile->first_row * whole.a_stride + 4 * first_word));
    }
    window columns = {tile->first_column, tile->columns, first_word, word_count};
    bool in_place = tile->in_place && job->b_layout != RIFFLE_LINES_PACKED;
    /* Interleaved lines are read in runs as long as the tile is wide. */
    bool all_at_once = in_place && job->b_layout == RIFFLE_LINES_INTERLEAVED;
    if (all_at_once) STEP(multiply_in_place)
    (job, &columns, &whole);
    for (size_t done = 0; done < tile->columns; done += columns.lines) {
        columns.first_line = tile->first_column + done;
        columns.lines = min_size(RIFFLE_PANEL_COLUMNS, tile->columns - done);
        column_terms terms;
        STEP(describe_columns)
        (tile, &columns, &terms);
        if (in_place && !all_at_once) STEP(multiply_in_place)
        (job, &columns, &whole);
        if (in_place) STEP(finish)
        (tile, &terms, 0, whole.rows, whole.sums);
        else multiply_panel(tile, &terms, &whole);
        if (all_at_once) whole.sums += whole.rows * PANEL_VECTORS;
    }
}

static void multiply_tile(riffle_matmul_tile *tile)
{
    const riffle_matmul_job *job = tile->job;
    size_t all_words = riffle_matmul_words(job), done = 0;
    if (job->rows * job->columns == 1 && !riffle_matmul_has_integers(job) &&
        all_words > RIFFLE_SLAB_WORDS) {
        /* The last slab goes the usual way, which finishes the result. */
        size_t slabs = (all_words - 1) / RIFFLE_SLAB_WORDS;
        float total = STEP(dot)
        (job, slabs);
        store(tile->totals, repeat_from(&total));
        done = slabs * RIFFLE_SLAB_WORDS;
    }
    do {
        size_t word_count = min_size(RIFFLE_SLAB_WORDS, all_words - done);
        if (!tile->keeps_rows || word_count < all_words) STEP(stage_a)
        (tile, done, word_count);
        multiply_slab(tile, done, word_count);
        done += word_count;
    } while (done < all_words);
}

static void pack(const riffle_matmul_job *job, size_t first_column, size_t columns)
{
    size_t word_count = riffle_matmul_words(job);
    for (size_t word = 0; word < word_count; word += RIFFLE_SLAB_WORDS) {
        for (size_t done = 0; done < columns; done += RIFFLE_PANEL_COLUMNS) {
            window panel = {first_column + done, min_size(RIFFLE_PANEL_COLUMNS, columns - done),
                            word, min_size(RIFFLE_SLAB_WORDS, word_count - word)};
            char *to = riffle_host_pointer(job->out) + packed_offset(job, &panel);
            STEP(stage_b)
            (job, &panel, to, true);
        }
    }
}

const riffle_matmul_kernels EXPAND_AND_JOIN(riffle_matmul, KERNEL_SUFFIX) = {STAGED_ROW_BYTES,
                                                                             multiply_tile, pack};
