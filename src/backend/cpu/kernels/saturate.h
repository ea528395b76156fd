/* Casts from the float NUMBER to integers. One that is narrower has bounds that the float holds, so
 * a group is clamped first. Left to the compiler, that would become masks of two widths. */

#if defined(RIFFLE_ISA_avx512)
#define ON_REALS(name) PASTE(_mm512_, name, REALS_SUFFIX)
#elif defined(RIFFLE_ISA_avx2)
#define ON_REALS(name) PASTE(_mm256_, name, REALS_SUFFIX)
#endif

#if BITS == 32
#define REALS_SUFFIX _ps
#else
#define REALS_SUFFIX _pd
#endif

/* NaN gives 0. */
ALWAYS_INLINE void NAMED(clamp_group)(const char *a, NUMBER lowest, NUMBER highest, NUMBER *within)
{
    const reals low = (reals){0} + lowest, high = (reals){0} + highest;
    UNROLLED
    for (size_t i = 0; i < RIFFLE_GROUP; i += WIDE_LANES) {
        reals x = (reals)lanes_at(a, i);
        x = (reals)((lane_vector)x & (lane_vector)(x == x)); /* NOLINT(misc-redundant-expression) */
#ifdef ON_REALS
        x = ON_REALS(min)(ON_REALS(max)(x, low), high);
#else
        x = (reals)choose((lane_vector)(x > low), (lane_vector)x, (lane_vector)low);
        x = (reals)choose((lane_vector)(x < high), (lane_vector)x, (lane_vector)high);
#endif
        memcpy(within + i, &x, sizeof x);
    }
}

#define SATURATING_CAST(Integer, RULE, bits, lowest, highest)                                  \
    ALWAYS_INLINE void NAMED(group_to_##Integer)(const char *a, char *out)                     \
    {                                                                                          \
        NUMBER within[RIFFLE_GROUP];                                                           \
        if ((bits) < BITS) NAMED(clamp_group)(a, (NUMBER)(lowest), (NUMBER)(highest), within); \
        INDEPENDENT                                                                            \
        for (size_t i = 0; i < RIFFLE_GROUP; i++)                                              \
            AT(Integer, out, i) =                                                              \
                (bits) < BITS ? (Integer)within[i] : RULE(NUMBER, A(NUMBER), bits);            \
    }                                                                                          \
    STEP_BY(RIFFLE_GROUP, NAMED(to_##Integer), NUMBER, Integer, NAMED(group_to_##Integer)(a, out))
