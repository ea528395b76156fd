/* The step for the logarithm of the type NUMBER. The whole chain of operations on a vector is too
 * long for the processor to overlap with the next. So a group is split while the last is joined. */

#define SPLIT_LOG                                         \
    NAMED(log_parts) parts = NAMED(split_log)(A(NUMBER)); \
    n[i] = parts.n, f[i] = parts.f, s[i] = parts.s
#define JOIN_LOG AT(NUMBER, out, i) = NAMED(join_log)(n[i], f[i], s[i])

static void NAMED(log_step)(const char *a, const char *b, const char *c, char *out, size_t groups,
                            unsigned moving)
{
    NUMBER n[RIFFLE_GROUP], f[RIFFLE_GROUP], s[RIFFLE_GROUP];
    ROLLED
    for (size_t i = 0; i < RIFFLE_GROUP; i++) {
        SPLIT_LOG;
    }
    for (; groups > 1; groups--, out += RIFFLE_GROUP * LANE_BYTES) {
        a += (moving & 1) * RIFFLE_GROUP * LANE_BYTES;
        INDEPENDENT
        for (size_t i = 0; i < RIFFLE_GROUP; i++) {
            JOIN_LOG;
            SPLIT_LOG;
        }
    }
    for (size_t i = 0; i < RIFFLE_GROUP; i++)
        JOIN_LOG;
    (void)b, (void)c;
}
