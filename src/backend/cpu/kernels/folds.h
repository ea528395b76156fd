/* Sums, minima and maxima of the type NUMBER. Included once for each type. */
#include "extremes.h"
#include "sums.h"

/* With a constant length, the rows fill the vectors. */
ALWAYS_INLINE void NAMED(sum_tiny_rows)(const char *x, size_t rows, size_t length, char *sums)
{
    INDEPENDENT
    for (size_t r = 0; r < rows; r++) {
        SUM total = 0;
        for (size_t k = 0; k < length; k++)
            total += (SUM)AT(NUMBER, x, r * length + k);
        AT(SUM, sums, r) = FINAL_SUM(total);
    }
}

/* Of many parts, several are taken as one, and the first of those gets the index. */
ALWAYS_INLINE void NAMED(fold_long_rows)(const char *x, size_t rows, size_t length, SIGNED flip,
                                         bool are_parts, bool looks_ahead, riffle_partials results)
{
    const size_t row_bytes = length * sizeof(NUMBER),
                 together = are_parts ? min_size(rows / 8 + 1, 8) : 1;
    size_t winner = 0;
    for (size_t r = 0; r < rows; r += together) {
        const char *row = x + r * row_bytes;
        size_t taken = min_size(together, rows - r);
        SIGNED best =
            (SIGNED)(results.indices
                         ? NAMED(best_key)(row, taken * length, flip, true, looks_ahead)
                         : NAMED(best_key)(row, taken * length, flip, false, looks_ahead));
        for (size_t k = 0; k < taken; k++)
            AT(SIGNED, results.values, r + k) = best;
        if (results.indices && !are_parts)
            results.indices[r] = (int64_t)NAMED(find_key)(row, length, flip, best);
        else if (best > AT(SIGNED, results.values, winner))
            winner = r;
    }
    if (results.indices && are_parts && rows)
        results.indices[winner] = (int64_t)NAMED(find_key)(
            x + winner * row_bytes, min_size(together, rows - winner) * length, flip,
            AT(SIGNED, results.values, winner));
}

static void NAMED(fold_rows)(riffle_fold fold, const char *x, size_t rows, size_t length,
                             bool are_parts, riffle_partials results)
{
    SIGNED flip = fold == RIFFLE_MIN ? -1 : 0;
    const size_t row_bytes = length * sizeof(NUMBER);
    const bool looks_ahead = rows * row_bytes > 64 * RIFFLE_LOOKAHEAD_BYTES;
    if (fold != RIFFLE_SUM && LANES > 1 && length >= LEAST_SHORT_ROW && length < LEAST_LONG_ROW) {
        NAMED(fold_short_rows)(x, rows, length, flip, results);
        return;
    }
    if (KIND == FLOAT_KIND && fold == RIFFLE_SUM && length >= 2 && length <= 4) {
        if (length == 2) NAMED(sum_tiny_rows)(x, rows, 2, results.values);
        if (length == 3) NAMED(sum_tiny_rows)(x, rows, 3, results.values);
        if (length == 4) NAMED(sum_tiny_rows)(x, rows, 4, results.values);
        return;
    }
    if (fold != RIFFLE_SUM) {
        NAMED(fold_long_rows)(x, rows, length, flip, are_parts, looks_ahead, results);
        return;
    }
    for (size_t r = 0; r < rows; r++)
        AT(SUM, results.values, r) = (SUM)NAMED(sum_of)(x + r * row_bytes, length, looks_ahead);
}

ALWAYS_INLINE void NAMED(fold_down)(riffle_fold fold, const char *x, size_t rows, size_t stride,
                                    size_t width, char *values, SIGNED *winners, size_t first_row)
{
    SIGNED flip = fold == RIFFLE_MIN ? -1 : 0;
    if (fold == RIFFLE_SUM) {
        INDEPENDENT
        for (size_t i = 0; i < width; i++) {
            SUM total = AT(SUM, values, i);
            for (size_t r = 0; r < rows; r++)
                total += (SUM)AT(NUMBER, x, r * stride + i);
            AT(SUM, values, i) = FINAL_SUM(total);
        }
    } else if (!winners) {
        INDEPENDENT
        for (size_t i = 0; i < width; i++) {
            SIGNED best = AT(SIGNED, values, i);
            for (size_t r = 0; r < rows; r++) {
                SIGNED key = NAMED(key)(AT(NUMBER, x, r * stride + i), flip, false);
                best = (SIGNED)MAX(key, best);
            }
            AT(SIGNED, values, i) = best;
        }
    } else {
        INDEPENDENT
        for (size_t i = 0; i < width; i++) {
            SIGNED best = AT(SIGNED, values, i), row = winners[i];
            for (size_t r = 0; r < rows; r++) {
                SIGNED key = NAMED(key)(AT(NUMBER, x, r * stride + i), flip, true);
                row = (SIGNED)(key > best ? (SIGNED)(first_row + r) : row);
                best = (SIGNED)MAX(key, best);
            }
            winners[i] = row;
            AT(SIGNED, values, i) = best;
        }
    }
}

static void NAMED(fold_block)(riffle_fold fold, const char *x, size_t rows, size_t stride,
                              size_t width, char *values, SIGNED *winners)
{
    enum { TOGETHER = 4 };
    bool looks_ahead = is_one_run(stride, width) && rows * width > RIFFLE_TILE;
    size_t r = 0;
    for (; r + TOGETHER <= rows; r += TOGETHER) {
        if (looks_ahead) fetch_ahead(x + r * width * LANE_BYTES, TOGETHER * width * LANE_BYTES);
        NAMED(fold_down)
        (fold, x + r * stride * LANE_BYTES, TOGETHER, stride, width, values, winners, r);
    }
    for (; r < rows; r++) {
        NAMED(fold_down)(fold, x + r * stride * LANE_BYTES, 1, stride, width, values, winners, r);
    }
}

/* Within a block, the numbers of the rows are as narrow as the keys. */
static void NAMED(fold_columns)(riffle_fold fold, const char *x, size_t rows, size_t stride,
                                size_t width, riffle_partials results, int64_t first_row)
{
    const size_t most_rows = (size_t)TOP_KEY - 3;
    if (!results.indices) NAMED(fold_block)(fold, x, rows, stride, width, results.values, NULL);
    for (size_t done = 0; results.indices && done < rows; done += most_rows) {
        SIGNED winners[RIFFLE_TILE];
        memset(winners, -1, width * sizeof *winners);
        NAMED(fold_block)
        (fold, x + done * stride * LANE_BYTES, min_size(most_rows, rows - done), stride, width,
         results.values, winners);
        for (size_t i = 0; i < width; i++)
            results.indices[i] =
                winners[i] < 0 ? results.indices[i] : first_row + (int64_t)done + winners[i];
    }
}

static void NAMED(to_keys)(riffle_fold fold, const char *from, char *to, size_t count)
{
    INDEPENDENT
    for (size_t i = 0; i < count; i++)
        AT(SIGNED, to, i) = NAMED(key)(AT(NUMBER, from, i), fold == RIFFLE_MIN ? -1 : 0, false);
}

static void NAMED(from_keys)(riffle_fold fold, const char *from, char *to, size_t count)
{
    INDEPENDENT
    for (size_t i = 0; i < count; i++)
        AT(NUMBER, to, i) = NAMED(of_key)(AT(SIGNED, from, i), fold == RIFFLE_MIN ? -1 : 0);
}

#if KIND == FLOAT_KIND && BITS == 64
ALWAYS_INLINE void find_bins_as(riffle_bins bins, f64 bin_count, const char *x, size_t count,
                                uint32_t *restrict found, bool narrow_product, bool narrow_edge)
{
    for (size_t i = 0; i < count; i++)
        found[i] = bin_of(AT(f64, x, i), bins.low, bins.high, bins.step, bins.scale, narrow_product,
                          narrow_edge, bin_count);
}

static void find_bins(const riffle_bins *bins, size_t bin_count, const char *x, size_t count,
                      uint32_t *found)
{
    if (bins->narrow_product)
        find_bins_as(*bins, (f64)bin_count, x, count, found, true, true);
    else if (bins->narrow_edge)
        find_bins_as(*bins, (f64)bin_count, x, count, found, false, true);
    else
        find_bins_as(*bins, (f64)bin_count, x, count, found, false, false);
}
#endif

#undef SUM
#undef FINAL_SUM
