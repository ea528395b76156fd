/* Moves columns along a path, and copies around the caches. */
#ifndef RIFFLE_KERNELS_FOLLOW_PATH_H
#define RIFFLE_KERNELS_FOLLOW_PATH_H

#include "backend/cpu/kernels.h"
#include "backend/cpu/simd/simd.h"

/* The `count` <= LANES bits from `position` on. */
ALWAYS_INLINE uint64_t path_bits(const uint8_t *path, size_t position, size_t count)
{
    uint64_t word;
    memcpy(&word, path + position / 8, sizeof word);
    word >>= position % 8;
    if (LANES == 64) word |= (uint64_t)path[position / 8 + 8] << 1 << (63 - position % 8);
    return word & (count == LANES ? LANE_MASK_BITS : ((uint64_t)1 << count) - 1);
}

ALWAYS_INLINE size_t count_bits(uint64_t bits) { return LANES == 1 ? bits : (size_t)__builtin_popcountll(bits); }

/* The source of both sides: memory, or else consecutive numbers. */
typedef struct path_source {
    bool numbered; /* a constant in every loop */
    riffle_sides column;
    size_t a_first, b_first;
} path_source;

ALWAYS_INLINE vec load_side(const char *side, size_t count, size_t index, size_t lookahead)
{
    const char *from = side + index * LANE_BYTES;
    if (__builtin_expect(index + LANES > count, 0)) return vec_load_first(from, count - index);
    if (VECTOR_BYTES >= 32)
        __builtin_prefetch((const void *)((uintptr_t)from + lookahead * LANE_BYTES), 0, 2);
    return vec_load(from);
}

/* Outputs done..done + count, of which *from_b came from b before. Advances *from_b. */
ALWAYS_INLINE vec follow_step(const uint8_t *path, const path_source *source, size_t done,
                              size_t count, size_t *from_b, size_t lookahead)
{
    size_t i = done - *from_b, j = *from_b;
    uint64_t bits = path_bits(path, done, count);
    *from_b += count_bits(bits);
    if (source->numbered)
        return vec_riffle(vec_add(vec_splat((lane)(source->a_first + i)), vec_iota()),
                          vec_add(vec_splat((lane)(source->b_first + j)), vec_iota()), bits);
    return vec_riffle(load_side(source->column.a, source->column.a_count, i, lookahead),
                      load_side(source->column.b, source->column.b_count, j, lookahead), bits);
}

ALWAYS_INLINE void follow(const uint8_t *path, const path_source source, size_t count, char *out,
                          riffle_traffic traffic)
{
    size_t from_b = 0;
    size_t done = min_size(count, -(uintptr_t)out % VECTOR_BYTES / LANE_BYTES);
    if (done) vec_store_first(out, follow_step(path, &source, 0, done, &from_b, 0), done);
    bool streaming = traffic.streaming && (uintptr_t)out % LANE_BYTES == 0;
    for (; done + LANES <= count; done += LANES) {
        vec merged = follow_step(path, &source, done, LANES, &from_b, traffic.lookahead);
        if (streaming)
            vec_stream(out + done * LANE_BYTES, merged);
        else
            vec_store(out + done * LANE_BYTES, merged);
    }
    if (done < count)
        vec_store_first(out + done * LANE_BYTES,
                        follow_step(path, &source, done, count - done, &from_b, 0), count - done);
}

static void follow_path(const uint8_t *path, const riffle_sides *column, char *out,
                        riffle_traffic traffic)
{
    follow(path, (path_source){.column = *column}, column->a_count + column->b_count, out, traffic);
}

static void number_path(const uint8_t *path, size_t count, size_t a_first, size_t b_first,
                        char *out, riffle_traffic traffic)
{
    follow(path, (path_source){.numbered = true, .a_first = a_first, .b_first = b_first}, count, out, traffic);
}

static void stream_copy(char *to, const char *from, size_t bytes)
{
    size_t done = min_size(bytes, -(uintptr_t)to % CACHE_LINE);
    memcpy(to, from, done);
    for (; done + VECTOR_BYTES <= bytes; done += VECTOR_BYTES)
        vec_stream(to + done, vec_load(from + done));
    memcpy(to + done, from + done, bytes - done);
}

#endif
