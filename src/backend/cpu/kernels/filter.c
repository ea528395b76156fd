/* Top-k's passes over all keys. */
#include "sort.h"

#include "backend/cpu/number_kernels.h"

enum { LEAST_FETCHED = 32768 };

/* A float's rank is dear, so these passes see it in two cheaper orders. Each is right for the keys
 * on one side of zero, and puts the rest, NaNs too, after them. */

/* The rank plus LANE_MIN + infinity, for ranks up to zero. */
ALWAYS_INLINE vec low_side_of(const vec_order *order, vec keys)
{
    return vec_sub(vec_sub(order->infinity, order->flip), keys);
}

/* The rank plus LANE_MIN, for ranks from zero on. */
ALWAYS_INLINE vec high_side_of(const vec_order *order, vec keys)
{
    return vec_xor(keys, vec_xor(order->flip, vec_splat(LANE_MIN)));
}

/* The lowest rank in each lane of `count` vectors that lie `stride` bytes apart. */
ALWAYS_INLINE vec lowest_ranks(const vec_order *order, const char *keys, size_t count,
                               size_t stride)
{
    vec low = vec_splat(LANE_MAX), high = low;
#pragma GCC unroll 4
    for (size_t row = 0; row < count; row++) {
        vec some = vec_load(keys + row * stride);
        low = vec_min(low, order->is_float ? low_side_of(order, some) : ranks_of(order, some));
        high = vec_min(high, high_side_of(order, some));
    }
    /* Both sides are their own inverses. */
    return order->is_float ? vec_min(ranks_of(order, low_side_of(order, low)),
                                     ranks_of(order, high_side_of(order, high)))
                           : low;
}

ALWAYS_INLINE void lower_minima_as(const vec_order order, const char *keys, size_t count,
                                   char *minima, size_t groups)
{
    /* Few enough rows at a time that their chains overlap and their lines stay in the cache. */
    size_t stride = groups * LANE_BYTES, rows = count / groups, batch = stride < 1024 ? 16 : 8;
    for (size_t row = 0; row < rows; row += batch) {
        for (size_t offset = 0; offset < stride; offset += VECTOR_BYTES) {
            vec lowest = lowest_ranks(&order, keys + row * stride + offset,
                                      min_size(batch, rows - row), stride);
            vec_store(minima + offset, row ? vec_min(lowest, vec_load(minima + offset)) : lowest);
        }
    }
}

void VERSIONED(lower_minima)(const riffle_order *order, const char *keys, size_t count,
                             char *minima, size_t groups)
{
    WITH_ORDER(lower_minima_as, order, keys, count, minima, groups);
}

ALWAYS_INLINE size_t find_lowest_as(const vec_order order, const char *keys, size_t count)
{
    enum { BLOCK_VECTORS = 16 };
    vec best = vec_splat(LANE_MAX);
    size_t start = 0;
    for (size_t done = 0, vectors; done < count; done += vectors * LANES) {
        /* The last vector overlaps the one before it. */
        done = min_size(done, count - LANES);
        vectors = min_size(BLOCK_VECTORS, (count - done) / LANES);
        for (size_t line = 0; count * LANE_BYTES > LEAST_FETCHED && line < vectors * VECTOR_BYTES;
             line += CACHE_LINE)
            prefetch((uintptr_t)keys + done * LANE_BYTES + line + RIFFLE_LOOKAHEAD_BYTES);
        vec lowest = lowest_ranks(&order, keys + done * LANE_BYTES, vectors, VECTOR_BYTES);
        /* Without a branch, which short rows would mispredict. */
        start = mask_any(vec_greater(best, lowest)) ? done : start;
        UNROLLED
        for (size_t apart = LANES / 2; apart > 0; apart /= 2)
            lowest = vec_min(lowest, vec_swap_lanes(lowest, apart));
        best = vec_min(best, lowest);
    }
    for (;; start = min_size(start + LANES, count - LANES)) {
        uint64_t found =
            mask_bits(vec_equal(ranks_of(&order, vec_load(keys + start * LANE_BYTES)), best));
        if (found || start == count - LANES)
            return start + (found ? (size_t)__builtin_ctzll(found) : 0);
    }
}

size_t VERSIONED(find_lowest)(const riffle_order *order, const char *keys, size_t count)
{
    return WITH_ORDER(find_lowest_as, order, keys, count);
}

/* The keys that one word of bits stands for. */
#define WORD_VECTORS (LANES > 8 ? 64 / LANES : 8)
#define WORD_KEYS (WORD_VECTORS * LANES)

/* Words that are not zero, each with the index that its bit 0 stands for. */
enum { MOST_WORDS = 64 };
typedef struct filtering {
    const char *keys;
    riffle_candidates *kept;
    size_t done, end, words;
    size_t total; /* of the candidates, with those that are still only bits */
    uint64_t bits[MOST_WORDS + 1];
    size_t firsts[MOST_WORDS + 1];
} filtering;

/* One loop for all words, because the end of each would be a mispredicted branch. */
static void append(filtering *f, size_t words, size_t total)
{
    riffle_candidates to = *f->kept;
    const char *keys = f->keys;
    f->bits[words] = 0;
    uint64_t bits = f->bits[0];
    for (size_t word = 0; to.count < total && word < words; to.count++) {
        size_t index = f->firsts[word] + (size_t)__builtin_ctzll(bits);
        memcpy(to.keys + to.count * LANE_BYTES, keys + index * LANE_BYTES, LANE_BYTES);
        to.indices[to.count] = index;
        bits &= bits - 1;
        uint64_t spent = -(uint64_t)(bits == 0);
        bits |= f->bits[word + 1] & spent;
        word -= spent;
    }
    f->kept->count = total;
}

/* What must be above a limit for a key to fail. An integer's rank is a constant plus or minus the
 * key, and so is a float's low side. */
typedef enum test { BY_SUM, BY_DIFFERENCE, BY_BOTH_SIDES } test;

typedef struct limits {
    vec constant, low, high;
    bool looks_ahead;
} limits;

ALWAYS_INLINE uint64_t passing_bits(const vec_order *order, test kind, const char *keys, limits by)
{
    vec_mask fails[WORD_VECTORS], any = mask_none();
    for (size_t line = 0; by.looks_ahead && line < WORD_KEYS * LANE_BYTES; line += CACHE_LINE)
        prefetch((uintptr_t)keys + line + RIFFLE_LOOKAHEAD_BYTES);
    UNROLLED
    for (size_t k = 0; k < WORD_VECTORS; k++) {
        vec some = vec_load(keys + k * VECTOR_BYTES);
        fails[k] = vec_greater(
            kind == BY_SUM ? vec_add(by.constant, some) : vec_sub(by.constant, some), by.low);
        if (kind == BY_BOTH_SIDES)
            fails[k] = mask_and(fails[k], vec_greater(high_side_of(order, some), by.high));
        any = mask_or(any, mask_not(fails[k]));
    }
    /* Short vectors make bits slowly, and their short words are mostly empty. */
    if (VECTOR_BYTES < 32 && !mask_any(any)) return 0;
    return ~joined_mask_bits(fails, WORD_VECTORS) & UINT64_MAX >> (64 - WORD_KEYS);
}

ALWAYS_INLINE void scan_as(const riffle_order *order, test kind, int64_t constant, int64_t low,
                           int64_t high, size_t most, filtering *f)
{
    vec_order vectors = vec_order_of(order, true);
    limits by = {vec_splat((lane)constant), vec_splat((lane)low), vec_splat((lane)high),
                 f->end * LANE_BYTES > LEAST_FETCHED};
    const char *keys = f->keys;
    size_t done = f->done, end = f->end, words = f->words, total = f->total;
    for (; done < end && total <= most; done += WORD_KEYS) {
        /* The last word overlaps the one before it. */
        size_t first = min_size(done, end - WORD_KEYS);
        uint64_t bits =
            passing_bits(&vectors, kind, keys + first * LANE_BYTES, by) >> (done - first);
        if (VECTOR_BYTES < 32 && !bits) continue;
        f->bits[words] = bits;
        f->firsts[words] = done;
        words += bits != 0;
        total += (size_t)__builtin_popcountll(bits);
        if (__builtin_expect(words < MOST_WORDS, 1)) continue;
        append(f, words, total);
        words = 0;
    }
    f->done = min_size(done, end);
    f->words = words;
    f->total = total;
}

/* Stops once there are more than `most` candidates. */
static void scan(const riffle_order *order, int64_t limit, size_t most, filtering *f)
{
    int64_t infinity = order->infinity, zero = LANE_MIN + infinity;
    bool is_float = has_float_keys(order);
    /* Inverting all bits, or all but the sign, is a subtraction. */
    int64_t constant = (int64_t)(is_float ? (uint64_t)infinity - (uint64_t)order->flip
                                          : (uint64_t)order->flip + (uint64_t)order->bias);
    if (limit == LANE_MAX || (!is_float && !(order->flip & 1)))
        scan_as(order, BY_SUM, constant, limit, 0, most, f);
    else if (is_float && limit >= 0)
        scan_as(order, BY_BOTH_SIDES, constant, zero,
                LANE_MIN + (limit < infinity ? limit : infinity), most, f);
    else if (!is_float || limit >= -infinity)
        scan_as(order, BY_DIFFERENCE, constant, is_float ? zero + limit : limit, 0, most, f);
    else
        f->done = f->end;
}

size_t VERSIONED(filter)(const riffle_order *order, const char *keys, size_t begin, size_t end,
                         int64_t limit, size_t k, riffle_candidates *kept)
{
    filtering f;
    f.keys = keys;
    f.kept = kept;
    f.done = begin;
    f.end = end;
    f.words = 0;
    f.total = kept->count;
    /* After k keys, one at the limit can no longer win. Few are, so there is no hurry. */
    size_t most = kept->capacity - WORD_KEYS, plenty = kept->count + k + RIFFLE_FEW_KEYS / 2;
    scan(order, limit, min_size(most, plenty), &f);
    if (f.done < end && f.total > plenty) {
        if (limit == LANE_MIN)
            f.done = end;
        else
            scan(order, limit - 1, most, &f);
    }
    append(&f, f.words, f.total);
    return f.done;
}

/* The highest rank that has fewer than k below it. */
int64_t VERSIONED(kth_minimum)(const char *minima, size_t k)
{
    enum { VECTORS = (RIFFLE_FEW_MINIMA + LANES - 1) / LANES };
    vec below[VECTORS], best = vec_splat(LANE_MIN), one = vec_splat(1);
    UNROLLED
    for (size_t v = 0; v < VECTORS; v++)
        below[v] = vec_splat(0);
    for (size_t i = 0; i < RIFFLE_FEW_MINIMA; i++) {
        vec rank = vec_splat((lane)riffle_load_signed(minima + i * LANE_BYTES, LANE_BYTES));
        UNROLLED
        for (size_t v = 0; v < VECTORS; v++)
            below[v] = vec_select(vec_greater(vec_load(minima + v * VECTOR_BYTES), rank),
                                  vec_add(below[v], one), below[v]);
    }
    UNROLLED
    for (size_t v = 0; v < VECTORS; v++)
        best = vec_select(vec_greater(vec_splat((lane)k), below[v]),
                          vec_max(best, vec_load(minima + v * VECTOR_BYTES)), best);
    UNROLLED
    for (size_t apart = LANES / 2; apart > 0; apart /= 2)
        best = vec_max(best, vec_swap_lanes(best, apart));
    return riffle_load_signed((const char *)&best, LANE_BYTES);
}

/* A key's place is the number of those that go before it. */
void VERSIONED(order_few)(const riffle_order *order, const char *keys, size_t count,
                          uint8_t *sources)
{
    vec_order vectors = vec_order_of(order, has_float_keys(order));
    lane ranks[RIFFLE_FEW_KEYS + LANES];
    for (size_t first = 0; first < count; first += LANES)
        vec_store(ranks + first, load_ranks(&vectors, keys + first * LANE_BYTES, count - first));
    for (size_t i = 0; i < count; i++) {
        vec rank = vec_splat(ranks[i]);
        uint64_t lower = 0, equal = 0;
        for (size_t first = 0; first < count; first += LANES) {
            lower |= mask_bits(vec_greater(rank, vec_load(ranks + first))) << first;
            equal |= mask_bits(vec_equal(rank, vec_load(ranks + first))) << first;
        }
        sources[__builtin_popcountll(lower | (equal & ~(UINT64_MAX << i)))] = (uint8_t)i;
    }
}
