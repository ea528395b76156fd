/* Scans of 64-bit lanes. Each vector is scanned by itself, so that only one step per vector waits
 * for the vector before. */
#ifndef RIFFLE_KERNELS_SCAN_H
#define RIFFLE_KERNELS_SCAN_H
#if LANE_BITS == 64

typedef enum scan_kind { INTEGER_SUMS, DOUBLE_SUMS, MAXIMA } scan_kind;

ALWAYS_INLINE vec combine(scan_kind kind, vec a, vec b)
{
    typedef double doubles __attribute__((vector_size(VECTOR_BYTES)));
    return kind == INTEGER_SUMS ? vec_add(a, b)
           : kind == MAXIMA
               ? vec_max(a, b)
               : REINTERPRET(doubles, vec,
                             REINTERPRET(vec, doubles, a) + REINTERPRET(vec, doubles, b));
}

ALWAYS_INLINE vec scan_vector(scan_kind kind, vec v)
{
    UNROLLED
    for (lane half = 1; half < (lane)LANES; half *= 2) {
        /* The upper half of each block takes in the last lane of the lower. */
        vec source = vec_or(vec_and(vec_iota(), vec_splat(-2 * half)), vec_splat(half - 1));
        v = vec_select(vec_greater(vec_iota(), source), combine(kind, v, vec_permute(v, source)),
                       v);
    }
    return v;
}

ALWAYS_INLINE vec last_lane(vec v) { return vec_permute(v, vec_splat(LANES - 1)); }

/* Returns the inclusive results of the last vector. Groups are summed from nothing, so that
 * rounding errors do not pile up along the row. */
ALWAYS_INLINE vec scan_row(scan_kind kind, bool exclusive, const char *from, char *to,
                           size_t length, vec start)
{
    vec nothing = vec_splat(kind == MAXIMA ? LANE_MIN : 0), groups = nothing, results = start;
    for (size_t i = 0; i < length;) {
        vec base = combine(kind, start, groups), within = kind == DOUBLE_SUMS ? nothing : base;
        size_t end = min_size(kind == DOUBLE_SUMS ? i + RIFFLE_GROUP : length, length);
        for (; i < end; i += LANES) {
            bool whole = i + LANES <= length;
            vec v = scan_vector(
                kind, whole
                          ? vec_load(from + i * LANE_BYTES)
                          : vec_select(mask_first(length - i),
                                       vec_load_first(from + i * LANE_BYTES, length - i), nothing));
            vec previous = results;
            results = combine(kind, within, v);
            if (kind == DOUBLE_SUMS) results = combine(kind, base, results);
            within = combine(kind, within, last_lane(v));
            vec written = exclusive ? vec_shift_in(previous, results) : results;
            if (whole)
                vec_store(to + i * LANE_BYTES, written);
            else
                vec_store_first(to + i * LANE_BYTES, written, length - i);
        }
        groups = combine(kind, groups, within);
    }
    return results;
}

/* One at a time: a vector that a short row fills in part would wait for the store before it. */
ALWAYS_INLINE vec scan_short_row(scan_kind kind, bool exclusive, const char *from, char *to,
                                 size_t length, vec results)
{
    for (size_t i = 0; i < length; i++) {
        vec previous = results;
        results = combine(kind, results, vec_splat(AT(i64, from, i)));
        vec written = exclusive ? previous : results;
        memcpy(to + i * LANE_BYTES, &written, LANE_BYTES);
    }
    return results;
}

ALWAYS_INLINE uint64_t scan_rows(scan_kind kind, bool exclusive, const char *from, char *to,
                                 size_t rows, size_t length, uint64_t start)
{
    vec results = vec_splat((lane)start);
    for (size_t at = 0; rows; rows--, at += length * LANE_BYTES)
        results = length < 8 ? scan_short_row(kind, exclusive, from + at, to + at, length,
                                              vec_splat((lane)start))
                  : exclusive
                      ? scan_row(kind, true, from + at, to + at, length, vec_splat((lane)start))
                      : scan_row(kind, false, from + at, to + at, length, vec_splat((lane)start));
    uint64_t lanes[LANES];
    vec_store(lanes, results);
    return lanes[LANES - 1];
}

static uint64_t scan_integers(bool sums, bool exclusive, const char *from, char *to, size_t rows,
                              size_t length, uint64_t start)
{
    return sums ? scan_rows(INTEGER_SUMS, exclusive, from, to, rows, length, start)
                : scan_rows(MAXIMA, exclusive, from, to, rows, length, start);
}

static uint64_t scan_doubles(bool sums, bool exclusive, const char *from, char *to, size_t rows,
                             size_t length, uint64_t start)
{
    (void)sums;
    return scan_rows(DOUBLE_SUMS, exclusive, from, to, rows, length, start);
}

#endif
#endif
