/* Division of integers of the type NUMBER. One positive divisor for all becomes a multiplication by
 * its inverse, after Granlund and Montgomery. Included once for each type. */

#if KIND == UNSIGNED_KIND
/* The upper half of the product. */
ALWAYS_INLINE NUMBER high_product(NUMBER a, NUMBER b)
{
#if BITS < 32
    return (NUMBER)((u32)a * b >> BITS);
#elif BITS == 32
    return (NUMBER)((u64)a * b >> BITS);
#else
    u64 a_low = (u32)a, a_high = a >> 32, b_low = (u32)b, b_high = b >> 32;
    u64 first = a_high * b_low + (a_low * b_low >> 32), second = a_low * b_high + (u32)first;
    return a_high * b_high + (first >> 32) + (second >> 32);
#endif
}
#endif

static void NAMED(divide_or_scale)(const char *a, const char *b, const char *c, char *out,
                                   size_t groups, unsigned moving)
{
    if ((moving & 3) != 1 || AT(NUMBER, b, 0) < 2) {
        NAMED(divide_step)(a, b, c, out, groups, moving);
        return;
    }
    __extension__ typedef unsigned __int128 wide;
    UNSIGNED divisor = AT(UNSIGNED, b, 0);
    unsigned shift = (unsigned)floor_log2(divisor - 1U) % BITS;
    UNSIGNED inverse = (UNSIGNED)(((((wide)2 << shift) - divisor) << BITS) / divisor + 1);
    for (; groups; groups--, a += RIFFLE_GROUP * LANE_BYTES, out += RIFFLE_GROUP * LANE_BYTES) {
        INDEPENDENT
        for (size_t i = 0; i < RIFFLE_GROUP; i++) {
            /* A negative number rounds down if its complement is divided instead. */
            UNSIGNED sign = KIND == SIGNED_KIND ? (UNSIGNED)(A(SIGNED) >> (BITS - 1)) : 0,
                     x = A(UNSIGNED) ^ sign, low = high_product(x, inverse),
                     between = (UNSIGNED)(low + ((UNSIGNED)(x - low) >> 1));
            AT(UNSIGNED, out, i) = (UNSIGNED)(between >> shift) ^ sign;
        }
    }
}
