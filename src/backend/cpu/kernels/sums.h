/* The sum of up to a tile of the type NUMBER. Included once for each type. */

#if KIND != FLOAT_KIND
#define SUM u64

ALWAYS_INLINE SUM NAMED(sum_of)(const char *x, size_t length, bool looks_ahead)
{
    return integer_sum(x, length, KIND == SIGNED_KIND, looks_ahead);
}
#else
#define SUM NUMBER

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
    for (; i < whole; i += SUM_LANES)
        EACH_SUM_LANE
            lanes[l] += TERM(0);
    ROLLED
    for (size_t l = 0; l < 8; l++)
        lanes[l] += lanes[l + 8];
    ROLLED
    for (size_t l = 0; l < 4; l++)
        lanes[l] += lanes[l + 4];
    return NAMED(settle)(((lanes[0] + lanes[2]) + (lanes[1] + lanes[3])) + rest);
}
#endif
