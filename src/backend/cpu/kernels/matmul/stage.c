/* Bringing pieces of the operands into the order in which the micro-kernel reads them. */
#include "read.h"

ALWAYS_INLINE void transpose_as(source from, size_t offset, bool near_end, char *to,
                                size_t to_stride, size_t count)
{
    words square[LANES];
    read_square(from, offset, near_end, square);
    UNROLLED
    for (size_t word = 0; word < LANES; word++)
        if (word < count) store(to + word * to_stride, square[word]);
}

/* LANES lines of `count` words. */
static void transpose(const source *lines, size_t offset, size_t count, char *to, size_t to_stride,
                      bool reads_ahead)
{
    source from = *lines;
    from.prefetches = false;
    scout ahead = scout_for(from, offset, count, LANES);
    for (size_t word = 0; word < count;
         word += LANES, offset += VECTOR_BYTES, to += LANES * to_stride) {
        if (reads_ahead) advance_scout(&ahead, LANES);
        if (word + LANES <= count && holds(from, offset, LANES, VECTOR_BYTES))
            transpose_as(from, offset, false, to, to_stride, LANES);
        else
            transpose_as(from, offset, true, to, to_stride, count - word);
    }
}

ALWAYS_INLINE char *place_of(char *strips, size_t word_count, size_t line)
{
    return strips + line / RIFFLE_STRIP_COLUMNS * word_count * STRIP_STEP +
           line % RIFFLE_STRIP_COLUMNS * 4;
}

/* One word of each line. */
ALWAYS_INLINE void gather_as(source from, size_t offset, bool near_end, bool integers, size_t lines,
                             char *to, size_t word_count)
{
    for (size_t line = 0; !integers && line < lines; line += LANES)
        store(place_of(to, word_count, line), read_vector(from, offset + 4 * line, near_end));
    for (size_t line = 0; integers && line < lines; line += VECTOR_BYTES) {
        words four[4];
        read_word_of_bytes(from, offset + line, near_end, four);
        UNROLLED
        for (size_t i = 0; i < 4; i++)
            if (line + i * LANES < lines)
                store(place_of(to, word_count, line + i * LANES), four[i]);
    }
}

static void gather_interleaved(const source *operand, window part, bool integers, char *to)
{
    source from = *operand;
    from.prefetches = true;
    from.ahead = 4 * RIFFLE_PANEL_COLUMNS;
    size_t lines = round_up(part.lines, RIFFLE_STRIP_COLUMNS), step = from.stride;
    size_t offset = integers ? part.first_line : 4 * part.first_line;
    if (integers) step *= 4;
    offset += part.first_word * step;
    for (size_t word = 0; word < part.words; word++, offset += step, to += STRIP_STEP) {
        if (lines == RIFFLE_PANEL_COLUMNS && holds(from, offset, 4, 4 * lines))
            gather_as(from, offset, false, integers, RIFFLE_PANEL_COLUMNS, to, part.words);
        else
            gather_as(from, offset, true, integers, lines, to, part.words);
    }
}

void STEP(stage_b)
(const riffle_matmul_job *job, const window *columns, char *to, bool reads_ahead)
{
    source from = source_of_b(job);
    if (job->b_layout == RIFFLE_LINES_INTERLEAVED) {
        gather_interleaved(&from, *columns, riffle_matmul_has_integers(job), to);
        return;
    }
    for (size_t line = 0; line < round_up(columns->lines, RIFFLE_STRIP_COLUMNS); line += LANES)
        transpose(&from, (columns->first_line + line) * from.stride + 4 * columns->first_word,
                  columns->words, place_of(to, columns->words, line), STRIP_STEP, reads_ahead);
}

/* By way of strips, in the room for b's. */
static void make_rows_whole(const riffle_matmul_tile *tile, window rows, char *to)
{
    const riffle_matmul_job *job = tile->job;
    source from = source_of(job, job->a, job->rows, job->a_layout);
    source strips = {tile->staged_b, rows.words * 4 * RIFFLE_PANEL_COLUMNS, STRIP_STEP};
    for (size_t done = 0; done < tile->rows; done += rows.lines) {
        rows.first_line = tile->first_row + done;
        rows.lines = min_size(tile->rows - done, RIFFLE_PANEL_COLUMNS);
        gather_interleaved(&from, rows, riffle_matmul_has_integers(job), tile->staged_b);
        for (size_t line = 0; line < rows.lines; line += RIFFLE_STRIP_COLUMNS)
            for (size_t word = 0; word < rows.words; word += LANES)
                transpose(&strips, 4 * (line * rows.words) + word * STRIP_STEP,
                          min_size(rows.lines - line, RIFFLE_STRIP_COLUMNS),
                          to + (done + line) * STAGED_ROW_BYTES + 4 * word, STAGED_ROW_BYTES,
                          false);
    }
}

ALWAYS_INLINE words put_parts(char *to, words a, words sum)
{
    UNROLLED
    for (size_t part = 0; part < PARTS; part++) {
        store(to + part * RIFFLE_SLAB_BYTES, part_of_a(a, part));
        sum = multiply_bytes(sum, part_of_a(a, part), part_of_b(repeat(EVERY_BYTE), part));
    }
    return sum;
}

/* Pads with zeros, which cancel the padding of b. The result's words add up to the row's sum. */
ALWAYS_INLINE words stage_bytes(source from, size_t offset, size_t count, words tail, char *to)
{
    words sum = {0};
    size_t done = 0;
    for (; done + VECTOR_BYTES <= count; done += VECTOR_BYTES)
        sum = put_parts(to + done, load(from.data + offset + done) ^ from.flip, sum);
    if (done == count) return sum;
    return put_parts(to + done, read_vector(from, offset + done, true) & tail, sum);
}

static void describe_rows(riffle_matmul_tile *tile)
{
    const riffle_matmul_channels channels = tile->job->channels[RIFFLE_OF_A];
    riffle_type type = tile->job->a_type;
    riffle_matmul_row *terms = tile->row_terms;
    uint32_t zero_points = 0, differences = 0;
    bool flawed = false;
    size_t described = channels.spread ? tile->rows : 1;
    for (size_t row = tile->first_row, end = row + described; row < end; row++, terms++) {
        terms->zero_point = zero_point_at(&channels, row, type) - (A_IS_SIGNED ? 0x80 : 0);
        terms->scale = scale_at(&channels, row);
        zero_points |= terms->zero_point;
        differences |= terms->zero_point ^ tile->row_terms->zero_point;
        flawed |= is_bad_scale(terms->scale);
    }
    const riffle_matmul_row same = {0, tile->row_terms->zero_point, tile->row_terms->scale};
    for (const riffle_matmul_row *end = tile->row_terms + tile->rows; terms < end; terms++)
        *terms = same;
    tile->sums_columns = zero_points != 0;
    tile->has_one_zero_point = differences == 0;
    tile->met_flaw |= flawed;
}

void STEP(stage_a)
(riffle_matmul_tile *tile, size_t first_word, size_t word_count)
{
    const riffle_matmul_job *job = tile->job;
    bool integers = riffle_matmul_has_integers(job);
    if (integers && first_word == 0) describe_rows(tile);
    char *to = tile->staged_a + tile->sums_columns * STAGED_ROW_BYTES;
    source from = source_of(job, job->a, job->rows, job->a_layout);
    size_t offset = tile->first_row * from.stride + 4 * first_word, rows = tile->rows;
    if (job->a_layout == RIFFLE_LINES_INTERLEAVED) {
        make_rows_whole(tile, (window){.first_word = first_word, .words = word_count}, to);
        from = (source){to, rows * STAGED_ROW_BYTES, STAGED_ROW_BYTES};
        offset = 0;
    }
    if (!integers) return;

    size_t count = min_size(job->depth - 4 * first_word, RIFFLE_SLAB_BYTES);
    words all = repeat(UINT32_MAX), tail = load_some(&all, count % VECTOR_BYTES);
    for (size_t done = 0; tile->sums_columns && done < count; done += VECTOR_BYTES)
        put_parts(tile->staged_a + done, (count - done < VECTOR_BYTES ? tail : all) & EVERY_BYTE,
                  all);
    from.flip = (flip_of(job->a_type) ^ (A_IS_SIGNED ? 0x80 : 0)) * EVERY_BYTE;
    for (size_t first = 0; first < rows; first += LANES) {
        words each[LANES], quads[QUADS];
        for (size_t i = 0, row = first; i < LANES; i++, row++)
            each[i] = row < rows ? stage_bytes(from, offset + row * from.stride, count, tail,
                                               to + row * STAGED_ROW_BYTES)
                                 : repeat(0);
        UNROLLED
        for (size_t quad = 0; quad < QUADS; quad++)
            quads[quad] = sum_quads(each + 4 * quad);
        words sums = join_quads(quads);
        for (size_t i = 0; i < min_size(LANES, rows - first); i++)
            tile->row_terms[first + i].sum = sums[i];
    }
}
