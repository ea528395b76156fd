/* The key of the best element of a row of the type NUMBER, and its place. Included once for each
 * type, after sums.h. */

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

/* Too short for the loops above to fill their vectors. Here the keys of all rows come first, with
 * room after them for whole vectors. */
static void NAMED(fold_short_rows)(const char *x, size_t rows, size_t length, SIGNED flip,
                                   riffle_partials results)
{
    SIGNED keys[RIFFLE_TILE + LANES];
    bool tie = results.indices;
    for (size_t i = 0; i < rows * length; i++)
        keys[i] = NAMED(key)(AT(NUMBER, x, i), flip, tie);
    vec_store(keys + rows * length, vec_splat(0));
    find_highest_keys(keys, rows, length, results);
}
