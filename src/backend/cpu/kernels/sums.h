/* The sum of up to a tile, in a row or down columns, of the type NUMBER. Included once for each
 * type. */

#if KIND != FLOAT_KIND
#define SUM u64
#define FINAL_SUM(total) (total)

ALWAYS_INLINE SUM NAMED(sum_of)(const char *x, size_t length, bool looks_ahead)
{
    return integer_sum(x, length, KIND == SIGNED_KIND, looks_ahead);
}
#else
#define SUM NUMBER
#define FINAL_SUM NAMED(settle)

#define SUM_LANES RIFFLE_SUM_LANES
#define EACH_SUM_LANE \
    ROLLED            \
    for (size_t l = 0; l < SUM_LANES; l++)
#define TERM(k) AT(NUMBER, x, i + (k)*SUM_LANES + l)

/* The order of the additions is the same on every instruction set. */
ALWAYS_INLINE SUM NAMED(sum_of)(const char *x, size_t length, bool looks_ahead)
{
    SUM rest = 0;
    size_t whole = length - length % SUM_LANES, i = 0;
    for (size_t k = whole; k < length; k++)
        rest += AT(NUMBER, x, k);
    if (!whole) return NAMED(settle)(rest);
    SUM lanes[SUM_LANES] = {0};
    for (; i + 8 * SUM_LANES <= whole; i += 8 * SUM_LANES) {
        if (looks_ahead) fetch_ahead(x + i * LANE_BYTES, 8 * SUM_LANES * LANE_BYTES);
        EACH_SUM_LANE
            lanes[l] += EIGHT_TERMS(TERM);
    }
    if (whole & 4 * SUM_LANES) {
        EACH_SUM_LANE
            lanes[l] += FOUR_TERMS(TERM, 0);
        i += 4 * SUM_LANES;
    }
    if (whole & 2 * SUM_LANES) {
        EACH_SUM_LANE
            lanes[l] += TWO_TERMS(TERM, 0);
        i += 2 * SUM_LANES;
    }
    if (whole & SUM_LANES) {
        EACH_SUM_LANE
            lanes[l] += TERM(0);
    }
    ROLLED
    for (size_t l = 0; l < 8; l++)
        lanes[l] += lanes[l + 8];
    ROLLED
    for (size_t l = 0; l < 4; l++)
        lanes[l] += lanes[l + 4];
    return NAMED(settle)(((lanes[0] + lanes[2]) + (lanes[1] + lanes[3])) + rest);
}

#define ROW(k) AT(NUMBER, x, (k)*stride + i)
#define FOLDED_TWICE(l) ((ROW(l) + ROW((l) + 8)) + (ROW((l) + 4) + ROW((l) + 12)))
#define ADD_TO_EACH_COLUMN(terms)      \
    INDEPENDENT                        \
    for (size_t i = 0; i < width; i++) \
    AT(NUMBER, out, i) = NAMED(settle)(AT(NUMBER, start, i) + (terms))

static void NAMED(sum_down)(const char *x, size_t rows, size_t stride, size_t width,
                            const char *start, char *out)
{
    if (rows == 8 && is_one_run(stride, width)) fetch_ahead(x, rows * width * LANE_BYTES);
    switch (rows) {
    case 1: ADD_TO_EACH_COLUMN(ROW(0)); break;
    case 2: ADD_TO_EACH_COLUMN(TWO_TERMS(ROW, 0)); break;
    case 4: ADD_TO_EACH_COLUMN(FOUR_TERMS(ROW, 0)); break;
    case 8: ADD_TO_EACH_COLUMN(EIGHT_TERMS(ROW)); break;
    default:
        ADD_TO_EACH_COLUMN((FOLDED_TWICE(0) + FOLDED_TWICE(2)) +
                           (FOLDED_TWICE(1) + FOLDED_TWICE(3)));
    }
}
#endif
