/* The key of the best element of a row of the type NUMBER, and its place. Included once for each
 * type. */

/* A turn is that many vectors, which are compared among themselves first. The last may overlap. */
#define TURN ((size_t)8)
#define EACH_TURN                               \
    for (size_t done = 0, i = 0; done < length; \
         done += TURN * WIDE_LANES, i = min_size(done, length - TURN * WIDE_LANES))
#define UNROLLED_TURN _Pragma("GCC unroll 8")
#define KNOCK_OUT(winner, all)            \
    UNROLLED_TURN                         \
    for (size_t k = TURN - 1; k > 0; k--) \
    (all)[(k - 1) / 2] = winner((all)[(k - 1) / 2], (all)[k])
#define EACH_WIDE_LANE \
    ROLLED             \
    for (size_t l = 0; l < WIDE_LANES; l++)

#if KIND == FLOAT_KIND
/* Floats compare sooner than their keys. That leaves open whether one is NaN, and the sign of a
 * zero that wins: that of any other number on its side. */
ALWAYS_INLINE SIGNED NAMED(best_of_many)(const char *x, size_t length, bool lowest, bool tie,
                                         bool looks_ahead)
{
#define BETTER(a, b) ((lowest ? (a) < (b) : (a) > (b)) ? (a) : (b))
#define JOINED_SIGNS(a, b) (lowest ? (a) | (b) : (a) & (b))
    NUMBER best[WIDE_LANES];
    UNSIGNED signs[WIDE_LANES], missing[WIDE_LANES];
    EACH_WIDE_LANE
        best[l] = AT(NUMBER, x, l), signs[l] = AT(UNSIGNED, x, l), missing[l] = 0;
    EACH_TURN {
        if (looks_ahead) fetch_ahead(x + i * LANE_BYTES, TURN * WIDTH);
        EACH_WIDE_LANE {
            NUMBER terms[TURN];
            UNROLLED_TURN
            for (size_t k = 0; k < TURN; k++) {
                terms[k] = AT(NUMBER, x, i + k * WIDE_LANES + l);
                if (!tie)
                    signs[l] = JOINED_SIGNS(signs[l], REINTERPRET(NUMBER, UNSIGNED, terms[k]));
                if (k % 2) missing[l] |= -(UNSIGNED)__builtin_isunordered(terms[k - 1], terms[k]);
            }
            KNOCK_OUT(BETTER, terms);
            best[l] = BETTER(terms[0], best[l]);
        }
    }
    SIGNED key = SIGN_BIT;
    EACH_WIDE_LANE {
        UNSIGNED bits = REINTERPRET(NUMBER, UNSIGNED, best[l]);
        if (!tie) bits = (bits & TOP_KEY) | (signs[l] & ~(UNSIGNED)TOP_KEY);
        SIGNED own =
            NAMED(key)(REINTERPRET(UNSIGNED, NUMBER, bits | missing[l]), lowest ? -1 : 0, tie);
        key = MAX(own, key);
    }
    return key;
}
#else
ALWAYS_INLINE SIGNED NAMED(best_of_many)(const char *x, size_t length, bool lowest, bool tie,
                                         bool looks_ahead)
{
    SIGNED best[WIDE_LANES], key = SIGN_BIT;
    EACH_WIDE_LANE
        best[l] = SIGN_BIT;
    EACH_TURN {
        if (looks_ahead) fetch_ahead(x + i * LANE_BYTES, TURN * WIDTH);
        EACH_WIDE_LANE {
            SIGNED keys[TURN];
            UNROLLED_TURN
            for (size_t k = 0; k < TURN; k++)
                keys[k] = NAMED(key)(AT(NUMBER, x, i + k * WIDE_LANES + l), lowest ? -1 : 0, tie);
            KNOCK_OUT(MAX, keys);
            best[l] = MAX(keys[0], best[l]);
        }
    }
    EACH_WIDE_LANE
        key = MAX(best[l], key);
    return key;
}
#endif

ALWAYS_INLINE SIGNED NAMED(best_key)(const char *x, size_t length, SIGNED flip, bool tie,
                                     bool looks_ahead)
{
    if (length >= TURN * WIDE_LANES)
        return (SIGNED)(flip ? NAMED(best_of_many)(x, length, true, tie, looks_ahead)
                             : NAMED(best_of_many)(x, length, false, tie, looks_ahead));
    SIGNED best = SIGN_BIT;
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
