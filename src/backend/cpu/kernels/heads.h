/* Runs of equal keys: their heads, their lengths, and folds over short ones. */
#ifndef RIFFLE_KERNELS_HEADS_H
#define RIFFLE_KERNELS_HEADS_H

typedef struct head_scan {
    vec before;
    vec_mask disorder;
} head_scan;

ALWAYS_INLINE judged find_heads(const vec_order *order, head_scan *scan, vec keys, vec_mask present)
{
    vec ranks = ranks_of(order, keys), previous = vec_shift_in(scan->before, ranks);
    scan->disorder = mask_or(scan->disorder, mask_and(present, vec_greater(previous, ranks)));
    scan->before = ranks;
    return (judged){keys, mask_and(present, vec_differs(previous, ranks))};
}

ALWAYS_INLINE vec rank_everywhere(const vec_order *order, const char *key)
{
    return ranks_of(order, vec_splat((lane)riffle_load_signed(key, LANE_BYTES)));
}

ALWAYS_INLINE size_t keep_heads_as(const vec_order order, riffle_heads *heads, char *out)
{
    const char *keys = heads->keys;
    const size_t count = heads->count, lookahead = heads->lookahead,
                 value_bytes = heads->value_bytes;
    const uintptr_t values = heads->values;
    const bool is_long = heads->has_long_output;
    uint64_t *words = heads->bits, word = !heads->continues;
    head_scan scan = {rank_everywhere(&order, heads->continues ? keys - LANE_BYTES : keys),
                      mask_none()};
    char *next = (char *)memcpy(out, keys, LANE_BYTES) + word * LANE_BYTES;
    size_t done = 0;
    while (done + GROUP * LANES <= count) {
        judged group[GROUP];
        vec_mask any = mask_none();
        for (size_t line = 0; line < GROUP * LANES * value_bytes; line += CACHE_LINE)
            __builtin_prefetch((const void *)(values + done * value_bytes + line), 0, 2);
        UNROLLED
        for (size_t g = 0; g < GROUP; g++) {
            const char *from = keys + (done + g * LANES) * LANE_BYTES;
            if (g * VECTOR_BYTES % CACHE_LINE == 0)
                prefetch((uintptr_t)from + lookahead * LANE_BYTES);
            group[g] = find_heads(&order, &scan, vec_load(from), mask_first(LANES));
            any = mask_or(any, group[g].kept);
        }
        if (is_long) prefetch_output(next);
        /* A group of few keys would mislead the branch predictor too often. */
        if (GROUP * LANES < 32 || mask_any(any)) next = keep_judged(group, GROUP, next);
        done += GROUP * LANES;
        if (!words) continue;
        UNROLLED
        for (size_t g = 0; g < GROUP; g++)
            word |= mask_bits(group[g].kept) << (done - (GROUP - g) * LANES) % 64;
        if (done % 64 == 0) words[done / 64 - 1] = word, word = 0;
    }
    for (size_t k = done; k < count; k += LANES) {
        judged last =
            find_heads(&order, &scan, load_within(keys, k, count), lanes_within(k, count));
        next = keep_judged(&last, 1, next);
        word |= mask_bits(last.kept) << k % 64;
    }
    if (words) words[done / 64] = word;
    heads->disorder = mask_any(scan.disorder);
    return (size_t)(next - out) / LANE_BYTES;
}

static size_t keep_heads(const riffle_order *order, riffle_heads *heads, char *out)
{
    return heads->count ? WITH_ORDER(keep_heads_as, order, heads, out) : 0;
}

/* The ranks of the latest vector of keys, and of the keys after each of those. */
typedef struct single_scan {
    vec own, next;
} single_scan;

ALWAYS_INLINE judged find_singles(const vec_order *order, single_scan *scan, const char *keys,
                                  vec_mask present)
{
    vec next = ranks_of(order, vec_load(keys + LANE_BYTES)), own = vec_shift_in(scan->next, next);
    present = mask_and(present, vec_greater(own, vec_shift_in(scan->own, own)));
    *scan = (single_scan){own, next};
    return (judged){vec_load(keys), mask_and(present, vec_greater(next, own))};
}

/* Of the keys between the first and the last. */
ALWAYS_INLINE size_t keep_inner_singles(const vec_order order, const char *keys, size_t count,
                                        bool is_long, char *out)
{
    char *next = out;
    single_scan scan = {rank_everywhere(&order, keys), rank_everywhere(&order, keys + LANE_BYTES)};
    size_t k = 1;
    for (; k + GROUP * LANES < count; k += GROUP * LANES) {
        judged group[GROUP];
        UNROLLED
        for (size_t g = 0; g < GROUP; g++)
            group[g] =
                find_singles(&order, &scan, keys + (k + g * LANES) * LANE_BYTES, mask_first(LANES));
        if (is_long) prefetch_output(next);
        next = keep_judged(group, GROUP, next);
    }
    for (; k + 1 < count; k += LANES) {
        judged last =
            find_singles(&order, &scan, keys + k * LANE_BYTES, lanes_within(k, count - 1));
        next = keep_judged(&last, 1, next);
    }
    return (size_t)(next - out) / LANE_BYTES;
}

ALWAYS_INLINE bool next_differs(const riffle_order *order, const char *keys, size_t index)
{
    return riffle_rank_sized(order, LANE_BYTES, keys, index) !=
           riffle_rank_sized(order, LANE_BYTES, keys, index + 1);
}

ALWAYS_INLINE bool is_strict_as(const vec_order order, const char *keys, size_t count)
{
    vec before = rank_everywhere(&order, keys);
    vec_mask rising = mask_first(LANES);
    size_t k = 1;
    for (; k + LANES <= count; k += LANES) {
        vec ranks = ranks_of(&order, vec_load(keys + k * LANE_BYTES));
        rising = mask_and(rising, vec_greater(ranks, vec_shift_in(before, ranks)));
        before = ranks;
    }
    vec ranks = ranks_of(&order, vec_load_first(keys + k * LANE_BYTES, count - k));
    vec_mask last =
        mask_and(mask_first(count - k), vec_greater(ranks, vec_shift_in(before, ranks)));
    return mask_count(rising) + mask_count(last) == LANES + count - k;
}

static bool is_strict(const riffle_order *order, const char *keys, size_t count)
{
    return count < 2 || WITH_ORDER(is_strict_as, order, keys, count);
}

static size_t keep_singles(const riffle_order *order, const char *keys, size_t count,
                           bool has_long_output, char *out)
{
    if (count == 0) return 0;
    memcpy(out, keys, LANE_BYTES);
    if (count == 1) return 1;
    size_t kept = next_differs(order, keys, 0);
    kept += WITH_ORDER(keep_inner_singles, order, keys, count, has_long_output,
                       out + kept * LANE_BYTES);
    memcpy(out + kept * LANE_BYTES, keys + (count - 1) * LANE_BYTES, LANE_BYTES);
    return kept + next_differs(order, keys, count - 2);
}

ALWAYS_INLINE size_t skip_equal_vectors(const vec_order order, const char *keys, size_t count)
{
    const vec first = rank_everywhere(&order, keys);
    size_t done = 1;
    while (done + LANES <= count &&
           !mask_any(vec_differs(first, ranks_of(&order, vec_load(keys + done * LANE_BYTES)))))
        done += LANES;
    return done;
}

static size_t run_length(const riffle_order *order, const char *keys, size_t count)
{
    size_t length = WITH_ORDER(skip_equal_vectors, order, keys, count);
    while (length < count && !next_differs(order, keys, length - 1))
        length++;
    return length;
}

#if LANE_BITS == 64
/* Eight at a time, whether they exist or not, so that few words mislead the branch predictor. */
static size_t list_bits(uint64_t bits, size_t first, size_t *list)
{
    size_t count = (size_t)__builtin_popcountll(bits);
    for (; bits; list += 8) {
        UNROLLED
        for (size_t k = 0; k < 8; k++, bits &= bits - 1)
            list[k] = first + (size_t)__builtin_ctzll(bits | (uint64_t)1 << 63);
    }
    return count;
}
#endif

/* A run is folded a cache line at a time, whatever the vectors' size. */
#define LINE_VECTORS (CACHE_LINE / VECTOR_BYTES)

ALWAYS_INLINE vec combined(riffle_run_combiner combiner, vec a, vec b)
{
#if LANE_BITS >= 32
    typedef __typeof__(__builtin_choose_expr(LANE_BITS == 32, 0.0F, 0.0)) real;
    typedef real reals __attribute__((vector_size(VECTOR_BYTES)));
    if (combiner == RIFFLE_ADD_FLOATS) return (vec)((reals)a + (reals)b);
#endif
    return combiner == RIFFLE_TAKE_GREATEST ? vec_max(a, b) : vec_add(a, b);
}

ALWAYS_INLINE void fold_runs_as(riffle_run_combiner combiner, const char *items,
                                const size_t *starts, size_t runs, char *results)
{
    const vec nothing = vec_splat(combiner == RIFFLE_TAKE_GREATEST ? LANE_MIN : 0);
    for (size_t r = 0; r < runs; r++) {
        size_t rest = starts[r + 1] - starts[r];
        vec line[LINE_VECTORS];
        for (size_t v = 0; v < LINE_VECTORS; v++)
            line[v] = nothing;
        for (; rest > LINE_VECTORS * LANES; rest -= LINE_VECTORS * LANES, items += CACHE_LINE)
            for (size_t v = 0; v < LINE_VECTORS; v++)
                line[v] = combined(combiner, line[v], vec_load(items + v * VECTOR_BYTES));
        for (size_t v = 0; v < LINE_VECTORS; v++) {
            vec_mask present =
                vec_greater(vec_splat((lane)rest), vec_load(lane_numbers + v * LANES));
            line[v] = combined(combiner, line[v],
                               vec_select(present, vec_load(items + v * VECTOR_BYTES), nothing));
        }
        items += rest * LANE_BYTES;
        for (size_t apart = LINE_VECTORS / 2; apart > 0; apart /= 2)
            for (size_t v = 0; v < apart; v++)
                line[v] = combined(combiner, line[v], line[v + apart]);
        UNROLLED
        for (size_t apart = LANES / 2; apart > 0; apart /= 2)
            line[0] = combined(combiner, line[0], vec_swap_lanes(line[0], apart));
        memcpy(results + r * LANE_BYTES, line, LANE_BYTES);
    }
}

static void fold_runs(riffle_run_combiner combiner, const char *items, const size_t *starts,
                      size_t runs, char *results)
{
    if (LANE_BITS == 64 && combiner == RIFFLE_ADD_INTEGERS)
        fold_runs_as(RIFFLE_ADD_INTEGERS, items, starts, runs, results);
    else if (LANE_BITS >= 32 && combiner == RIFFLE_ADD_FLOATS)
        fold_runs_as(RIFFLE_ADD_FLOATS, items, starts, runs, results);
    else
        fold_runs_as(RIFFLE_TAKE_GREATEST, items, starts, runs, results);
}

#endif
