/* Moves columns along a path, and copies around the caches. */
#ifndef RIFFLE_KERNELS_FOLLOW_PATH_H
#define RIFFLE_KERNELS_FOLLOW_PATH_H

#include "backend/cpu/kernels.h"
#include "backend/cpu/simd/simd.h"

/* The 64 bits from `position` on. */
ALWAYS_INLINE uint64_t path_word(const uint8_t *path, size_t position)
{
    uint64_t word;
    memcpy(&word, path + position / 8, sizeof word);
    return word >> position % 8 | (uint64_t)path[position / 8 + 8] << 1 << (63 - position % 8);
}

ALWAYS_INLINE size_t count_bits(uint64_t bits)
{
    return LANES == 1 ? bits : (size_t)__builtin_popcountll(bits);
}

/* The source of both sides: memory, or else consecutive numbers. */
typedef struct path_source {
    bool numbered; /* a constant in every loop */
    riffle_sides column;
    size_t a_first, b_first;
} path_source;

/* The next LANES elements of a side. Near its end the loads must be `careful`. */
ALWAYS_INLINE vec load_side(const char *side, size_t count, size_t index, bool careful)
{
    const char *from = side + index * LANE_BYTES;
    return careful && index + LANES > count ? vec_load_first(from, count - index) : vec_load(from);
}

ALWAYS_INLINE vec follow_step(const path_source *source, size_t i, size_t j, uint64_t bits,
                              bool careful)
{
    if (source->numbered)
        return vec_riffle(vec_add(vec_splat((lane)(source->a_first + i)), vec_iota()),
                          vec_add(vec_splat((lane)(source->b_first + j)), vec_iota()), bits);
    return vec_riffle(load_side(source->column.a, source->column.a_count, i, careful),
                      load_side(source->column.b, source->column.b_count, j, careful), bits);
}

ALWAYS_INLINE void put(char *to, vec v, bool streaming)
{
    if (streaming)
        vec_stream(to, v);
    else
        vec_store(to, v);
}

/* Writes the outputs from `done` up to `end`, with bounds checks. Returns how many of all so far
 * came from b. */
ALWAYS_INLINE size_t follow_carefully(const uint8_t *path, const path_source *source, size_t done,
                                      size_t end, size_t j, char *out, bool streaming)
{
    for (; done + LANES <= end; done += LANES) {
        uint64_t bits = path_word(path, done) & LANE_MASK_BITS;
        put(out + done * LANE_BYTES, follow_step(source, done - j, j, bits, true), streaming);
        j += count_bits(bits);
    }
    if (done == end) return j;
    uint64_t bits = path_word(path, done) & (((uint64_t)1 << (end - done)) - 1);
    vec_store_first(out + done * LANE_BYTES, follow_step(source, done - j, j, bits, true),
                    end - done);
    return j + count_bits(bits);
}

/* Writes the 64 outputs of one word of the path. */
ALWAYS_INLINE void follow_word(uint64_t word, const path_source *source, size_t done, size_t j,
                               char *out, bool streaming)
{
    const riffle_sides *column = &source->column;
    /* One side alone needs no vector of the other, which may have ended. */
    if (!source->numbered && word + 1 <= 1) {
        const char *from = word ? column->b + j * LANE_BYTES : column->a + (done - j) * LANE_BYTES;
        UNROLLED
        for (size_t k = 0; k < 64 * LANE_BYTES; k += VECTOR_BYTES)
            put(out + done * LANE_BYTES + k, vec_load(from + k), streaming);
        return;
    }
    UNROLLED
    for (size_t k = 0; k < 64; k += LANES) {
        uint64_t bits = word >> k & LANE_MASK_BITS;
        put(out + (done + k) * LANE_BYTES, follow_step(source, done + k - j, j, bits, false),
            streaming);
        j += count_bits(bits);
    }
}

/* As many lines of each side as a word consumes, `lookahead` elements on. */
ALWAYS_INLINE void prefetch_word(const riffle_sides *column, size_t i, size_t j, size_t from_b,
                                 size_t lookahead)
{
    uintptr_t a = (uintptr_t)column->a + (i + lookahead) * LANE_BYTES;
    uintptr_t b_end =
        (uintptr_t)column->b + (j + lookahead) * LANE_BYTES - (64 - from_b) * LANE_BYTES;
    UNROLLED
    for (size_t k = 0; k < 64 * LANE_BYTES; k += CACHE_LINE)
        prefetch((k < (64 - from_b) * LANE_BYTES ? a : b_end) + k);
}

ALWAYS_INLINE void follow_as(const uint8_t *path, const path_source *source, size_t count,
                             char *out, size_t lookahead, bool streaming)
{
    size_t done = min_size(count, -(uintptr_t)out % VECTOR_BYTES / LANE_BYTES);
    size_t j = follow_carefully(path, source, 0, done, 0, out, false);
    for (; done + 64 <= count; done += 64) {
        uint64_t word = path_word(path, done);
        size_t from_b = (size_t)__builtin_popcountll(word), i = done - j;
        if (lookahead) prefetch_word(&source->column, i, j, from_b, lookahead);
        if (source->numbered || word + 1 <= 1 ||
            (i + 64 - from_b + LANES <= source->column.a_count &&
             j + from_b + LANES <= source->column.b_count))
            follow_word(word, source, done, j, out, streaming);
        else
            follow_carefully(path, source, done, done + 64, j, out, streaming);
        j += from_b;
    }
    follow_carefully(path, source, done, count, j, out, streaming);
}

ALWAYS_INLINE void follow(const uint8_t *path, const path_source source, size_t count, char *out,
                          riffle_traffic traffic)
{
    size_t lookahead = source.numbered ? 0 : traffic.lookahead;
    if (traffic.streaming && (uintptr_t)out % LANE_BYTES == 0)
        follow_as(path, &source, count, out, lookahead, true);
    else
        follow_as(path, &source, count, out, lookahead, false);
}

static void follow_path(const uint8_t *path, const riffle_sides *column, char *out,
                        riffle_traffic traffic)
{
    follow(path, (path_source){.column = *column}, column->a_count + column->b_count, out, traffic);
}

static void number_path(const uint8_t *path, size_t count, size_t a_first, size_t b_first,
                        char *out, riffle_traffic traffic)
{
    follow(path, (path_source){.numbered = true, .a_first = a_first, .b_first = b_first}, count,
           out, traffic);
}

static void stream_copy(char *to, const char *from, size_t bytes, size_t lookahead_bytes)
{
    size_t done = min_size(bytes, -(uintptr_t)to % CACHE_LINE);
    memcpy(to, from, done);
    for (; done + CACHE_LINE <= bytes; done += CACHE_LINE) {
        prefetch((uintptr_t)from + done + lookahead_bytes);
        UNROLLED
        for (size_t k = 0; k < CACHE_LINE; k += VECTOR_BYTES)
            vec_stream(to + done + k, vec_load(from + done + k));
    }
    memcpy(to + done, from + done, bytes - done);
}

#endif
