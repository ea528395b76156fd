/* How a matrix product is described to back ends.
 *
 * A *line* is a row of a or a column of b. Kernels take lines in 32-bit *words*, each one float or
 * four bytes, and cut them into *slabs*. Within a slab a float sum is one chain of multiply-adds
 * from the first word to the last, and the slabs' sums are added in order. That fixes every bit.
 *
 * A packed b holds slab after slab; in a slab, *strips* of 16 columns; and in a strip, the first
 * word of each column, then the second, and so on. Its bytes are unsigned: those of an i8 have
 * their top bit flipped. What pads the last word and the last strip is arbitrary. */
#ifndef RIFFLE_BACKEND_MATMUL_H
#define RIFFLE_BACKEND_MATMUL_H

#include "backend/fault.h"

#include <riffle/matmul.h>

enum { RIFFLE_SLAB_WORDS = 512, RIFFLE_STRIP_COLUMNS = 16 };

typedef enum riffle_matmul_layout {
    RIFFLE_LINES_WHOLE,       /* one line after another: a as it is, or b transposed */
    RIFFLE_LINES_INTERLEAVED, /* the first element of every line, then the second */
    RIFFLE_LINES_PACKED       /* only b */
} riffle_matmul_layout;

/* What in the result has a scale of its own. */
typedef enum riffle_matmul_spread {
    RIFFLE_FOR_ALL,
    RIFFLE_FOR_EACH_ROW,
    RIFFLE_FOR_EACH_COLUMN
} riffle_matmul_spread;

/* Absent scales are 1, and absent zero points 0. Nobody has checked the scales yet. */
typedef struct riffle_matmul_channels {
    riffle_address scales, zero_points;
    riffle_matmul_spread spread;
} riffle_matmul_channels;

enum { RIFFLE_OF_A, RIFFLE_OF_B, RIFFLE_OF_OUT, RIFFLE_MATMUL_SIDES };

/* `rows` and `columns` are at least 1; `depth` may be 0. */
typedef struct riffle_matmul_job {
    size_t rows, columns, depth;
    riffle_address a, b, bias;
    riffle_address out; /* dense and row-major */
    riffle_type a_type, b_type, out_type;
    riffle_matmul_layout a_layout, b_layout;
    riffle_matmul_channels channels[RIFFLE_MATMUL_SIDES];
    size_t first_row; /* of a larger product, if this is a part of one */
    bool only_packs;  /* no product: `out` receives b packed, and there is no a */
} riffle_matmul_job;

static inline bool riffle_matmul_has_integers(const riffle_matmul_job *job)
{
    return job->b_type != RIFFLE_F32;
}

static inline bool riffle_matmul_requantizes(const riffle_matmul_job *job)
{
    return job->out_type == RIFFLE_I8 || job->out_type == RIFFLE_U8;
}

/* Such a b has too few columns to gain from strips, and is never packed. */
static inline bool riffle_matmul_is_narrow(const riffle_matmul_job *job)
{
    return job->columns <= (riffle_matmul_has_integers(job) ? 24 : 8);
}

static inline size_t riffle_matmul_words(const riffle_matmul_job *job)
{
    return riffle_matmul_has_integers(job) ? divide_up(job->depth, 4) : job->depth;
}

static inline size_t riffle_matmul_packed_words(const riffle_matmul_job *job)
{
    return riffle_matmul_words(job) * round_up(job->columns, RIFFLE_STRIP_COLUMNS);
}

/* Kernels check the scales of each side, and after those a bias that is to be quantized. */
enum { RIFFLE_CHECKED_BIAS = RIFFLE_MATMUL_SIDES, RIFFLE_MATMUL_CHECKS };

/* Its capacity is the number of floats to check, which may be 0. */
riffle_checked_input riffle_matmul_input(const riffle_matmul_job *job, size_t check);

#endif
