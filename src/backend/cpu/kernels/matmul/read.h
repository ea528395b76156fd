/* Reading an operand that is not packed into vectors that hold one word of each of LANES lines. A
 * read may run on into the next line, since padding is ignored, but never past the array's end. */
#ifndef RIFFLE_MATMUL_READ_H
#define RIFFLE_MATMUL_READ_H

#include "steps.h"

enum { SCOUT_BYTES = 8192 };

typedef struct source {
    const char *data;
    size_t bytes, stride;
    uint32_t flip;
    bool prefetches; /* a constant: whether each read also prefetches, this far ahead */
    size_t ahead;
} source;

ALWAYS_INLINE source source_of(const riffle_matmul_job *job, riffle_address data, size_t lines,
                               riffle_matmul_layout layout)
{
    size_t item_bytes = riffle_type_bytes(job->b_type);
    return (source){riffle_host_pointer(data), lines * job->depth * item_bytes,
                    (layout == RIFFLE_LINES_WHOLE ? job->depth : lines) * item_bytes};
}

ALWAYS_INLINE source source_of_b(const riffle_matmul_job *job)
{
    source from = source_of(job, job->b, job->columns, job->b_layout);
    from.flip = flip_of(job->b_type) * EVERY_BYTE;
    return from;
}

/* Whether that many runs of bytes, a stride apart, are all inside. If not, they are `near_end`. */
ALWAYS_INLINE bool holds(source from, size_t offset, size_t runs, size_t run_bytes)
{
    return offset + (runs - 1) * from.stride + run_bytes <= from.bytes;
}

ALWAYS_INLINE words read_vector(source from, size_t offset, bool near_end)
{
    if (near_end && offset >= from.bytes) return repeat(0);
    const char *at = from.data + offset;
    if (from.prefetches) __builtin_prefetch((const void *)((uintptr_t)at + from.ahead));
    return (near_end ? load_up_to(at, from.bytes - offset) : load(at)) ^ from.flip;
}

/* Reads, and moves on by a stride. */
ALWAYS_INLINE words read_next(source from, size_t *offset, bool near_end)
{
    size_t here = opaque(*offset);
    *offset = here + from.stride;
    return read_vector(from, here, near_end);
}

/* Reads four vectors, and transposes each of their quads as words or interleaves them as bytes. */
ALWAYS_INLINE void read_four(source from, size_t *offset, bool near_end, bool as_bytes, words *four)
{
    UNROLLED
    for (size_t i = 0; i < 4; i++)
        four[i] = read_next(from, offset, near_end);
    UNROLLED
    for (int round = 0; round < 2; round++) {
        words before[4] = {four[0], four[1], four[2], four[3]};
        UNROLLED
        for (size_t i = 0; i < 4; i++)
            four[i] = as_bytes ? zip_bytes(before[i / 2], before[i / 2 + 2], i % 2)
                               : zip_words(before[i / 2], before[i / 2 + 2], i % 2);
    }
}

/* Prefetches a window's part of the lines that come later, line by line, which memory serves faster
 * than the order in which they will be read. */
typedef struct scout {
    uintptr_t line;
    size_t done, bytes, stride;
} scout;

/* For a reader that takes that many lines at a time. */
ALWAYS_INLINE scout scout_for(source from, size_t offset, size_t word_count, size_t lines)
{
    size_t run = 4 * round_up(word_count, LANES);
    uintptr_t first = (uintptr_t)from.data + offset;
    if (from.stride > RIFFLE_SLAB_BYTES)
        return (scout){first + lines * from.stride, 0, run, from.stride};
    return (scout){first + max_size(lines * from.stride, SCOUT_BYTES), 0, SIZE_MAX};
}

/* Goes as far as reading that many vectors does. */
ALWAYS_INLINE void advance_scout(scout *ahead, size_t vectors)
{
    UNROLLED
    for (size_t i = 0; i < vectors; i += 4) {
        UNROLLED
        for (size_t byte = 0; byte < 4 * VECTOR_BYTES; byte += CACHE_LINE)
            __builtin_prefetch((const void *)(ahead->line + ahead->done + byte));
        ahead->done += 4 * VECTOR_BYTES;
        if (ahead->done < ahead->bytes) continue;
        ahead->done = 0;
        ahead->line += ahead->stride;
    }
}

/* LANES words of LANES whole lines. */
ALWAYS_INLINE void read_square(source from, size_t offset, bool near_end, words *square)
{
    words fours[QUADS][4];
    UNROLLED
    for (size_t quad = 0; quad < QUADS; quad++)
        read_four(from, &offset, near_end, false, fours[quad]);
    UNROLLED
    for (size_t word = 0; word < 4; word++) {
        words quads[QUADS];
        UNROLLED
        for (size_t quad = 0; quad < QUADS; quad++)
            quads[quad] = fours[quad][word];
        transpose_quads(quads);
        UNROLLED
        for (size_t quad = 0; quad < QUADS; quad++)
            square[4 * quad + word] = quads[quad];
    }
}

/* One word of 4 * LANES interleaved lines of bytes. */
ALWAYS_INLINE void read_word_of_bytes(source from, size_t offset, bool near_end, words *four)
{
    words zipped[4];
    read_four(from, &offset, near_end, true, zipped);
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        if (i % QUADS == 0) transpose_quads(zipped + i);
        four[i % QUADS * STRIP_VECTORS + i / QUADS] = zipped[i];
    }
}

#endif
