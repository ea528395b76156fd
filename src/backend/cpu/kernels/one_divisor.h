/* Division of integers of the type NUMBER. One divisor for all becomes a multiplication by its
 * inverse, after Granlund and Montgomery. Included once for each type. */

#if KIND == UNSIGNED_KIND
/* The upper half of each product. Bytes are taken in pairs. */
ALWAYS_INLINE lane_vector high_products(lane_vector a, u64 b)
{
#if BITS == 32
    long_vector pairs = (long_vector)a;
    return (lane_vector)(low_products(pairs, (u32)b) >> 32 |
                         (low_products(pairs >> 32, (u32)b) & ~(u64)UINT32_MAX));
#elif BITS == 64
    lane_vector first = low_products(a >> 32, (u32)b) + (low_products(a, (u32)b) >> 32),
                second = low_products(a, (u32)(b >> 32)) + (first & UINT32_MAX);
    return low_products(a >> 32, (u32)(b >> 32)) + (first >> 32) + (second >> 32);
#else
    return high_short_products(a, (u16)b);
#endif
}

/* A byte's inverse has twice its width, and then needs no correction. */
ALWAYS_INLINE lane_vector quotients(lane_vector x, u64 inverse, unsigned shift)
{
#if BITS == 8
    word_vector pairs = (word_vector)x;
    (void)shift;
    return high_products((lane_vector)(pairs & 0xFF), inverse) |
           (lane_vector)((word_vector)high_products((lane_vector)(pairs >> 8), inverse) << 8);
#else
    lane_vector low = high_products(x, inverse);
    return (low + ((x - low) >> 1)) >> shift;
#endif
}
#endif

static void NAMED(divide_or_scale)(const char *a, const char *b, const char *c, char *out,
                                   size_t groups, unsigned moving)
{
    bool negates = KIND == SIGNED_KIND && AT(SIGNED, b, 0) < 0;
    UNSIGNED divisor = (UNSIGNED)(negates ? 0 - AT(UNSIGNED, b, 0) : AT(UNSIGNED, b, 0));
    if ((moving & 3) != 1 || divisor < 2) {
        NAMED(divide_step)(a, b, c, out, groups, moving);
        return;
    }
    __extension__ typedef unsigned __int128 wide;
    unsigned shift = (unsigned)floor_log2(divisor - 1U) % BITS;
    u64 inverse = (u64)(BITS == 8 ? (wide)0xFFFF / divisor + 1
                                  : ((((wide)2 << shift) - divisor) << BITS) / divisor + 1);
    typedef NUMBER numbers __attribute__((vector_size(WIDTH)));
    for (size_t i = 0; i < groups * RIFFLE_GROUP; i += WIDE_LANES) {
        /* A negative quotient rounds down if the complement is divided instead. */
        lane_vector x = lanes_at(a, i), sign = (lane_vector)(negates ? (numbers)x > (numbers){0}
                                                                     : (numbers)x < (numbers){0});
        *(loose_vector *)(out + i * LANE_BYTES) =
            quotients((negates ? -x : x) ^ sign, inverse, shift) ^ sign;
    }
}
