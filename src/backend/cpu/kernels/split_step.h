/* The step for the function SPLIT_NAME of the type NUMBER. The whole chain of operations on a
 * vector is too long for the processor to overlap with the next, so a group is split while the last
 * is joined. */

#define SPLIT                                                                \
    NAMED(parts) parts = JOIN(NUMBER, JOIN(_split_, SPLIT_NAME))(A(NUMBER)); \
    n[i] = parts.n, fractions[i] = parts.fraction, ratios[i] = parts.ratio
#define JOINED JOIN(NUMBER, JOIN(_join_, SPLIT_NAME))((NAMED(parts)){n[i], fractions[i], ratios[i]})

static void JOIN(JOIN(NUMBER, JOIN(_, SPLIT_NAME)), _step)(const char *a, const char *b,
                                                           const char *c, char *out, size_t groups,
                                                           unsigned moving)
{
    NUMBER n[RIFFLE_GROUP], fractions[RIFFLE_GROUP], ratios[RIFFLE_GROUP];
    ROLLED
    for (size_t i = 0; i < RIFFLE_GROUP; i++) {
        SPLIT;
    }
    for (; groups > 1; groups--, out += RIFFLE_GROUP * LANE_BYTES) {
        a += (moving & 1) * RIFFLE_GROUP * LANE_BYTES;
        INDEPENDENT
        for (size_t i = 0; i < RIFFLE_GROUP; i++) {
            AT(NUMBER, out, i) = JOINED;
            SPLIT;
        }
    }
    for (size_t i = 0; i < RIFFLE_GROUP; i++)
        AT(NUMBER, out, i) = JOINED;
    (void)b, (void)c;
}

#undef SPLIT_NAME
