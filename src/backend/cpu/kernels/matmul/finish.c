/* From sums of products to results. With zero points y and z,
 *
 *   sum (a - y)(b - z) = sum a b - z sum a - y sum (b - z)
 *
 * The terms may wrap around 32 bits, but a slab's result fits. The last sum comes from multiplying
 * b by a row of ones, which is left out while every y is 0. */
#include "steps.h"

typedef int64_t longs __attribute__((vector_size(2 * VECTOR_BYTES)));

/* Adding it to a small number rounds that half to even, and leaves it in the low bits. */
#define ROUNDER 0x1.8p23F
#define INFINITY_BITS 0x7F800000U

ALWAYS_INLINE floats repeat_float(float number) { return (floats)repeat_from(&number); }

ALWAYS_INLINE bool is_any(words mask)
{
    words quads[QUADS];
    UNROLLED
    for (size_t quad = 0; quad < QUADS; quad++)
        quads[quad] = sum_quads((words[]){mask, mask, mask, mask});
    return join_quads(quads)[0] != 0;
}

ALWAYS_INLINE words lanes_below(size_t count)
{
    static const uint32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (words)(load(numbers) < (uint32_t)count);
}

ALWAYS_INLINE void prefetch_next_panel(riffle_address array, size_t column, size_t item_bytes)
{
    __builtin_prefetch(
        riffle_host_pointer(riffle_advance(array, (column + RIFFLE_PANEL_COLUMNS) * item_bytes)));
}

/* Returns a mask with a lane set if a scale is bad. */
ALWAYS_INLINE words load_channels(const riffle_matmul_channels *channels, riffle_type type,
                                  const window *columns, floats *scales, words *zero_points)
{
    bool varies = channels->spread == RIFFLE_FOR_EACH_COLUMN;
    floats scale = repeat_float(scale_at(channels, 0));
    words zero_point = repeat(zero_point_at(channels, 0, type)), bad = {0};
    for (size_t done = 0; done < columns->lines; done += LANES) {
        size_t column = columns->first_line + done, left = columns->lines - done;
        if (varies) {
            prefetch_next_panel(channels->scales, column, 4);
            scale =
                (floats)load_up_to(riffle_host_pointer(channels->scales) + 4 * column, 4 * left);
        }
        if (varies && channels->zero_points.memory) {
            prefetch_next_panel(channels->zero_points, column, 1);
            const char *from = riffle_host_pointer(channels->zero_points) + column;
            zero_point =
                widen_bytes(left >= LANES ? load_some(from, LANES) : load_some(from, left));
            zero_point ^= flip_of(type);
        }
        bad |= (words)((words)scale - 1 >= INFINITY_BITS - 1) & lanes_below(left);
        *scales++ = scale;
        *zero_points++ = zero_point;
    }
    return bad;
}

void STEP(describe_columns)
(riffle_matmul_tile *tile, const window *columns, column_terms *terms)
{
    const riffle_matmul_job *job = tile->job;
    terms->columns = columns;
    terms->is_last_slab = columns->first_word + columns->words == riffle_matmul_words(job);
    bool is_direct = terms->is_last_slab && columns->first_word == 0 && !tile->mirrored;
    terms->is_plain = is_direct && columns->lines == RIFFLE_PANEL_COLUMNS;
    words bad = {0};
    for (size_t done = 0; done < columns->lines; done += LANES) {
        words bias = {0};
        if (job->bias.memory && !tile->mirrored)
            bias = load_up_to(riffle_host_pointer(job->bias) + 4 * (columns->first_line + done),
                              4 * (columns->lines - done));
        terms->bias[done / LANES] = (floats)bias;
        if (riffle_matmul_requantizes(job)) bad |= (words)((bias & INFINITY_BITS) == INFINITY_BITS);
    }
    terms->is_common = is_direct && job->out_type == RIFFLE_F32;
    if (!riffle_matmul_has_integers(job)) return;
    bad |= load_channels(&job->channels[RIFFLE_OF_B], job->b_type, columns, terms->scales,
                         terms->zero_points);
    if (riffle_matmul_requantizes(job))
        bad |= load_channels(&job->channels[RIFFLE_OF_OUT], job->out_type, columns,
                             terms->out_scales, terms->out_zero_points);
    tile->met_flaw |= is_any(bad);
    if (!terms->is_common) return;
    words differ = {0};
    for (size_t i = 0; i * LANES < columns->lines; i++) {
        differ |= (words)(terms->zero_points[i] != terms->zero_points[0][0]) &
                  lanes_below(columns->lines - i * LANES);
        terms->offsets[i] = repeat(0);
    }
    terms->is_common = tile->has_one_zero_point && !is_any(differ);
}

/* Constants that select a specialised loop. */
typedef struct result_kind {
    riffle_type type;
    bool integers, wide, is_plain;
} result_kind;

/* The results of one row of a panel. */
typedef struct destination {
    char *out, *totals;
    size_t columns;
    bool is_first_slab, is_last_slab, sums_columns, mirrored;
    uint32_t out_flip;
} destination;

/* As in ../quantize.c. */
ALWAYS_INLINE void requantize(destination to, size_t column, floats x, floats scale,
                              words zero_point)
{
    floats low = -as_floats(zero_point), steps = clamp(x / scale, low, low + 255) + ROUNDER;
    words q = narrow_words(((words)steps + zero_point) ^ to.out_flip);
    if (to.columns - column >= LANES)
        memcpy(to.out + column, &q, LANES);
    else
        store_some(to.out + column, q, to.columns - column);
}

/* Both add a slab's sums to the totals, and return whether *x has received finished ones. */
ALWAYS_INLINE bool add_narrow(destination to, size_t column, words sum, bool integers,
                              riffle_type type, floats *x)
{
    if (!to.is_first_slab) {
        words total = load(to.totals + 4 * column);
        sum = integers ? total + sum : (words)((floats)total + (floats)sum);
    }
    if (!to.is_last_slab)
        store(to.totals + 4 * column, sum);
    else if (type == RIFFLE_I32)
        store_up_to(to.out + 4 * column, sum, 4 * (to.columns - column));
    *x = integers ? as_floats(sum) : (floats)sum;
    return to.is_last_slab && type != RIFFLE_I32;
}

ALWAYS_INLINE bool add_wide(destination to, size_t column, words sum, riffle_type type, floats *x)
{
    longs total = {0};
    if (!to.is_first_slab) memcpy(&total, to.totals + 8 * column, sizeof total);
    total += __builtin_convertvector((signed_words)sum, longs);
    if (!to.is_last_slab)
        memcpy(to.totals + 8 * column, &total, sizeof total);
    else if (type != RIFFLE_I64)
        return *x = __builtin_convertvector(total, floats), true;
    else if (to.columns - column >= LANES)
        memcpy(to.out + 8 * column, &total, sizeof total);
    else
        memcpy(to.out + 8 * column, &total, 8 * (to.columns - column));
    return false;
}

ALWAYS_INLINE void finish_vector(destination to, const column_terms *terms, riffle_matmul_row row,
                                 size_t i, words sum, result_kind kind)
{
    size_t column = i * LANES;
    if (kind.integers) sum -= terms->zero_points[i] * row.sum;
    if (kind.integers && to.sums_columns) sum -= terms->sums[i] * row.zero_point;
    floats x;
    if (!(kind.wide ? add_wide(to, column, sum, kind.type, &x)
                    : add_narrow(to, column, sum, kind.integers, kind.type, &x)))
        return;
    if (kind.integers)
        x = to.mirrored ? x * terms->scales[i] * row.scale : x * row.scale * terms->scales[i];
    x += terms->bias[i];
    if (kind.type == RIFFLE_F32)
        store_up_to(to.out + 4 * column, (words)x, 4 * (to.columns - column));
    else
        requantize(to, column, x, terms->out_scales[i], terms->out_zero_points[i]);
}

static void take_out_channel(riffle_matmul_tile *tile, column_terms *terms, size_t row)
{
    const riffle_matmul_channels *channels = &tile->job->channels[RIFFLE_OF_OUT];
    float scale = scale_at(channels, row);
    tile->met_flaw |= is_bad_scale(scale);
    for (size_t i = 0; i < PANEL_VECTORS; i++) {
        terms->out_scales[i] = repeat_float(scale);
        terms->out_zero_points[i] = repeat(zero_point_at(channels, row, tile->job->out_type));
    }
}

static void take_bias(riffle_matmul_tile *tile, column_terms *terms, size_t row)
{
    const riffle_matmul_job *job = tile->job;
    if (!job->bias.memory) return;
    floats bias = (floats)repeat_from(riffle_host_pointer(job->bias) + 4 * row);
    tile->met_flaw |= riffle_matmul_requantizes(job) && !__builtin_isfinite(bias[0]);
    for (size_t i = 0; i < PANEL_VECTORS; i++)
        terms->bias[i] = bias;
}

ALWAYS_INLINE void finish_rows(riffle_matmul_tile *tile, destination to, column_terms *terms,
                               size_t row, size_t end, const words *sums, result_kind kind)
{
    const riffle_matmul_row *row_terms = tile->row_terms;
    size_t out_stride = tile->out_stride;
    size_t panel_bytes = RIFFLE_PANEL_COLUMNS * riffle_type_bytes(kind.type);
    bool has_own_scales = panel_bytes == RIFFLE_PANEL_COLUMNS &&
                          tile->job->channels[RIFFLE_OF_OUT].spread == RIFFLE_FOR_EACH_ROW;
    for (; row < end; row++, sums += PANEL_VECTORS, to.out += out_stride) {
        riffle_matmul_row own = kind.integers ? row_terms[row] : (riffle_matmul_row){0};
        if (has_own_scales) take_out_channel(tile, terms, tile->first_row + row);
        if (to.mirrored) take_bias(tile, terms, tile->first_row + row);
        if (kind.is_plain) {
            prefetch_results(to.out, out_stride, panel_bytes);
            UNROLLED
            for (size_t i = 0; i < PANEL_VECTORS; i++)
                finish_vector(to, terms, own, i, sums[i], kind);
        } else {
            for (size_t i = 0; i * LANES < to.columns; i++)
                finish_vector(to, terms, own, i, sums[i], kind);
            to.totals += (kind.wide ? 8 : 4) * RIFFLE_PANEL_COLUMNS;
        }
    }
}

ALWAYS_INLINE void finish_as(riffle_matmul_tile *tile, column_terms *terms, size_t row, size_t rows,
                             const words *sums, result_kind kind)
{
    size_t column = terms->columns->first_line - tile->first_column;
    destination to = {
        .out = tile->out + row * tile->out_stride + column * riffle_type_bytes(kind.type),
        .columns = RIFFLE_PANEL_COLUMNS,
        .is_first_slab = true,
        .is_last_slab = true,
        .sums_columns = tile->sums_columns,
        .out_flip = flip_of(tile->job->out_type),
    };
    kind.is_plain = true;
    if (terms->is_plain && !kind.wide) {
        finish_rows(tile, to, terms, row, row + rows, sums, kind);
        return;
    }
    kind.is_plain = false;
    to.totals =
        tile->totals + (column * tile->rows + row * RIFFLE_PANEL_COLUMNS) * (kind.wide ? 8 : 4);
    to.columns = terms->columns->lines;
    to.is_first_slab = terms->columns->first_word == 0;
    to.is_last_slab = terms->is_last_slab;
    to.mirrored = tile->mirrored;
    finish_rows(tile, to, terms, row, row + rows, sums, kind);
}

void STEP(finish)
(riffle_matmul_tile *tile, column_terms *terms, size_t first_row, size_t rows, const words *sums)
{
    const riffle_matmul_job *job = tile->job;
    if (!riffle_matmul_has_integers(job)) {
        finish_as(tile, terms, first_row, rows, sums, (result_kind){RIFFLE_F32});
        return;
    }
    if (tile->sums_columns && first_row == 0) {
        size_t depth = min_size(job->depth - 4 * terms->columns->first_word, RIFFLE_SLAB_BYTES);
        for (size_t i = 0; i * LANES < terms->columns->lines; i++) {
            terms->sums[i] = sums[i] - terms->zero_points[i] * (uint32_t)depth;
            terms->offsets[i] = terms->sums[i] * tile->row_terms[0].zero_point;
        }
        sums += PANEL_VECTORS;
        rows--;
    } else {
        first_row -= tile->sums_columns;
    }
    if (job->depth > RIFFLE_MATMUL_I32_DEPTH || job->out_type == RIFFLE_I64)
        finish_as(tile, terms, first_row, rows, sums, (result_kind){job->out_type, true, true});
    else if (job->out_type == RIFFLE_F32)
        finish_as(tile, terms, first_row, rows, sums, (result_kind){RIFFLE_F32, true});
    else if (job->out_type == RIFFLE_I32)
        finish_as(tile, terms, first_row, rows, sums, (result_kind){RIFFLE_I32, true});
    else
        finish_as(tile, terms, first_row, rows, sums, (result_kind){RIFFLE_U8, true});
}
