/* Sums, minima and maxima of the type NUMBER. Included once for each type. */

/* SUM is what a sum gives, and TILE_SUM is wide enough for that of a tile. */
#if KIND == FLOAT_KIND
#define SUM NUMBER
#define TILE_SUM NUMBER
#elif BITS <= 16
#define SUM u64
#define TILE_SUM i32
#else
#define SUM u64
#define TILE_SUM u64
#endif

#define SUM_LANES ((size_t)16)
#define EACH_SUM_LANE \
    ROLLED            \
    for (size_t l = 0; l < SUM_LANES; l++)
#define TERM(k) ((TILE_SUM)AT(NUMBER, x, i + (k)*SUM_LANES + l))

#define WORD_TERM(k) AT(UNSIGNED, x, i + (k)*SUM_LANES + l)
/* For the next EIGHT_TERMS. */
#define FETCH_AHEAD()                                                                           \
    for (size_t line = 0; looks_ahead && line < 8 * SUM_LANES * LANE_BYTES; line += CACHE_LINE) \
    prefetch((uintptr_t)x + i * LANE_BYTES + line + RIFFLE_LOOKAHEAD_BYTES)

#define EIGHT_TERMS(term) \
    (((term(0) + term(1)) + (term(2) + term(3))) + ((term(4) + term(5)) + (term(6) + term(7))))

#if KIND != FLOAT_KIND && BITS == 32
#define HIGH_TERM(k) ((NUMBER)WORD_TERM(k) >> 16)

/* Without widening: the sum of the high halves says how often the sum of all has wrapped. */
ALWAYS_INLINE SUM NAMED(sum_of)(const char *x, size_t length, bool looks_ahead)
{
    u32 wrapped_lanes[SUM_LANES] = {0}, wrapped = 0;
    NUMBER high_lanes[SUM_LANES] = {0}, high = 0;
    size_t i = 0;
    for (; i + 8 * SUM_LANES <= length; i += 8 * SUM_LANES) {
        FETCH_AHEAD();
        EACH_SUM_LANE {
            wrapped_lanes[l] += EIGHT_TERMS(WORD_TERM);
            high_lanes[l] += EIGHT_TERMS(HIGH_TERM);
        }
    }
    for (; i + SUM_LANES <= length; i += SUM_LANES)
        EACH_SUM_LANE
            wrapped_lanes[l] += WORD_TERM(0), high_lanes[l] += HIGH_TERM(0);
    for (size_t l = 0; l < length % SUM_LANES; l++)
        wrapped += WORD_TERM(0), high += HIGH_TERM(0);
    if (i)
        EACH_SUM_LANE
            wrapped += wrapped_lanes[l], high += high_lanes[l];
    return ((SUM)high << 16) + (u32)(wrapped - ((u32)high << 16));
}
#else
/* The order of the additions is the same on every instruction set. */
ALWAYS_INLINE TILE_SUM NAMED(sum_of)(const char *x, size_t length, bool looks_ahead)
{
    TILE_SUM rest = 0;
    size_t whole = length - length % SUM_LANES, i = 0;
    for (size_t k = whole; k < length; k++)
        rest += (TILE_SUM)AT(NUMBER, x, k);
    if (!whole) return rest;
    TILE_SUM lanes[SUM_LANES] = {0};
    for (; i + 8 * SUM_LANES <= whole; i += 8 * SUM_LANES) {
        FETCH_AHEAD();
        EACH_SUM_LANE
            lanes[l] += EIGHT_TERMS(TERM);
    }
    for (; i < whole; i += SUM_LANES)
        EACH_SUM_LANE
            lanes[l] += TERM(0);
    ROLLED
    for (size_t l = 0; l < 8; l++)
        lanes[l] += lanes[l + 8];
    ROLLED
    for (size_t l = 0; l < 4; l++)
        lanes[l] += lanes[l + 4];
    return ((lanes[0] + lanes[2]) + (lanes[1] + lanes[3])) + rest;
}
#endif

#if KIND == FLOAT_KIND
/* Whichever number wins, its bits are the highest as signed, or the lowest or highest as unsigned.
 * Those are quicker to find than its key. There are at least 8 * SUM_LANES numbers. */
ALWAYS_INLINE void NAMED(find_extremes)(const char *x, size_t length, bool looks_ahead,
                                        UNSIGNED *found)
{
    SIGNED highest_signed[SUM_LANES];
    UNSIGNED lowest[SUM_LANES], highest[SUM_LANES];
    EACH_SUM_LANE
        highest_signed[l] = SIGN_BIT, lowest[l] = (UNSIGNED)-1, highest[l] = 0;
    for (size_t done = 0; done < length; done += 8 * SUM_LANES) {
        size_t i = min_size(done, length - 8 * SUM_LANES);
        FETCH_AHEAD();
        EACH_SUM_LANE {
            UNSIGNED low = WORD_TERM(0), high = low;
            SIGNED top = (SIGNED)low;
#pragma GCC unroll 8
            for (size_t k = 1; k < 8; k++) {
                UNSIGNED bits = WORD_TERM(k);
                top = MAX(top, (SIGNED)bits), low = MIN(low, bits), high = MAX(high, bits);
            }
            highest_signed[l] = MAX(highest_signed[l], top);
            lowest[l] = MIN(lowest[l], low);
            highest[l] = MAX(highest[l], high);
        }
    }
    SIGNED first = SIGN_BIT;
    UNSIGNED second = (UNSIGNED)-1, third = 0;
    EACH_SUM_LANE
        first = MAX(first, highest_signed[l]), second = MIN(second, lowest[l]),
        third = MAX(third, highest[l]);
    found[0] = (UNSIGNED)first, found[1] = second, found[2] = third;
}
#endif

ALWAYS_INLINE SIGNED NAMED(best_key)(const char *x, size_t length, SIGNED flip, bool tie,
                                     bool looks_ahead)
{
    SIGNED best = SIGN_BIT;
    (void)looks_ahead;
#if KIND == FLOAT_KIND
    UNSIGNED extremes[3];
    if (length >= 16 * SUM_LANES) {
        NAMED(find_extremes)(x, length, looks_ahead, extremes);
        x = (const char *)extremes;
        length = COUNT_OF(extremes);
    }
#endif
    for (size_t i = 0; i < length; i++) {
        SIGNED key = NAMED(key)(AT(NUMBER, x, i), flip, tie);
        best = (SIGNED)(key > best ? key : best);
    }
    return best;
}

/* The row is known to hold the key. */
ALWAYS_INLINE size_t NAMED(find_key)(const char *x, size_t length, SIGNED flip, SIGNED wanted)
{
    size_t start = 0;
    for (; start + RIFFLE_GROUP <= length; start += RIFFLE_GROUP) {
        UNSIGNED first = RIFFLE_GROUP;
        ROLLED
        for (UNSIGNED i = 0; i < (UNSIGNED)RIFFLE_GROUP; i++) {
            UNSIGNED place =
                NAMED(key)(AT(NUMBER, x, start + i), flip, true) == wanted ? i : RIFFLE_GROUP;
            first = place < first ? place : first;
        }
        if (first < RIFFLE_GROUP) return start + first;
    }
    size_t first = start;
    for (size_t i = length; i-- > start;)
        first = NAMED(key)(AT(NUMBER, x, i), flip, true) == wanted ? i : first;
    return first;
}

static void NAMED(fold_rows)(riffle_fold fold, const char *x, size_t rows, size_t length,
                             bool are_parts, riffle_partials results)
{
    SIGNED flip = fold == RIFFLE_MIN ? -1 : 0;
    const size_t row_bytes = length * sizeof(NUMBER);
    const bool looks_ahead = rows * row_bytes > 64 * RIFFLE_LOOKAHEAD_BYTES;
    size_t winner = 0;
    for (size_t r = 0; r < rows; r++) {
        const char *row = x + r * row_bytes;
        if (fold == RIFFLE_SUM) {
            AT(SUM, results.values, r) = (SUM)NAMED(sum_of)(row, length, looks_ahead);
            continue;
        }
        SIGNED best =
            (SIGNED)(results.indices ? NAMED(best_key)(row, length, flip, true, looks_ahead)
                                     : NAMED(best_key)(row, length, flip, false, looks_ahead));
        AT(SIGNED, results.values, r) = best;
        if (results.indices && !are_parts)
            results.indices[r] = (int64_t)NAMED(find_key)(row, length, flip, best);
        else if (best > AT(SIGNED, results.values, winner))
            winner = r;
    }
    if (results.indices && are_parts && rows)
        results.indices[winner] = (int64_t)NAMED(find_key)(x + winner * row_bytes, length, flip,
                                                           AT(SIGNED, results.values, winner));
}

static void NAMED(fold_columns)(riffle_fold fold, const char *x, size_t rows, size_t width,
                                riffle_partials results, int64_t first_row)
{
    SIGNED flip = fold == RIFFLE_MIN ? -1 : 0;
    char *best = results.values;
    for (int64_t row = first_row; rows; rows--, row++, x += width * sizeof(NUMBER)) {
        if (fold == RIFFLE_SUM) {
            INDEPENDENT
            for (size_t i = 0; i < width; i++)
                AT(SUM, results.values, i) += (SUM)AT(NUMBER, x, i);
        } else if (!results.indices) {
            INDEPENDENT
            for (size_t i = 0; i < width; i++) {
                SIGNED key = NAMED(key)(AT(NUMBER, x, i), flip, false), old = AT(SIGNED, best, i);
                AT(SIGNED, best, i) = (SIGNED)(key > old ? key : old);
            }
        } else {
            INDEPENDENT
            for (size_t i = 0; i < width; i++) {
                SIGNED key = NAMED(key)(AT(NUMBER, x, i), flip, true), old = AT(SIGNED, best, i);
                int64_t old_row = results.indices[i];
                results.indices[i] = key > old ? row : old_row;
                AT(SIGNED, best, i) = (SIGNED)(key > old ? key : old);
            }
        }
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
#undef TILE_SUM
