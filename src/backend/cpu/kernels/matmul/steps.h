/* The steps that tile.c takes for each slab of each panel: stage, multiply, finish. */
#ifndef RIFFLE_MATMUL_STEPS_H
#define RIFFLE_MATMUL_STEPS_H

#include "vectors.h"

#define JOIN(name, suffix) name##suffix
#define EXPAND_AND_JOIN(name, suffix) JOIN(name, suffix)
#define STEP(name) EXPAND_AND_JOIN(riffle_matmul_##name, KERNEL_SUFFIX)

/* A staged row has each part's slab in turn. One more line spreads rows over a cache's sets. */
enum { STAGED_ROW_BYTES = PARTS * RIFFLE_SLAB_BYTES + CACHE_LINE };

/* Some words of some lines. */
typedef struct window {
    size_t first_line, lines, first_word, words;
} window;

/* What makes the bytes of a type unsigned, when xor-ed into them. */
ALWAYS_INLINE uint32_t flip_of(riffle_type type) { return type == RIFFLE_I8 ? 0x80 : 0; }

/* Writes up to a panel of b as packed strips, which follow one another without gaps. */
void STEP(stage_b)
(const riffle_matmul_job *job, const window *columns, char *to, bool reads_ahead);

/* Fills the tile's staged_a, and for integers its row_terms. */
void STEP(stage_a)
(riffle_matmul_tile *tile, size_t first_word, size_t word_count);

/* A strip that is one vector needs more rows than a panel to keep the multipliers busy. */
enum { NARROW_ROWS = STRIP_VECTORS == 1 ? 8 : MOST_ROWS };

/* Adds the products of one part of a's word and of a word from each of LANES columns. */
ALWAYS_INLINE words multiply(words sum, const char *a, words b, size_t part, bool integers)
{
    words row = repeat_from(a + part * RIFFLE_SLAB_BYTES);
    return integers ? multiply_bytes(sum, row, part_of_b(b, part)) : multiply_floats(sum, row, b);
}

/* What a panel's columns contribute to their results, besides the products. */
typedef struct column_terms {
    words zero_points[PANEL_VECTORS], sums[PANEL_VECTORS]; /* the second net of the first */
    words offsets[PANEL_VECTORS]; /* `sums` times the first row's zero point */
    floats scales[PANEL_VECTORS], bias[PANEL_VECTORS];
    words out_zero_points[PANEL_VECTORS];
    floats out_scales[PANEL_VECTORS];
    const window *columns;
    bool is_last_slab;
    bool is_plain;  /* a full panel, in the only slab, and not mirrored */
    bool is_common; /* likewise but for being full, of floats, and with one zero point on each side
                     */
} column_terms;

ALWAYS_INLINE floats as_floats(words x) { return __builtin_convertvector((signed_words)x, floats); }

/* Those of the next group of rows, which lie too far apart for the processor to foresee. */
ALWAYS_INLINE void prefetch_results(const char *out, size_t stride, size_t count)
{
    UNROLLED
    for (size_t byte = 0; byte < count; byte += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)out + MOST_ROWS * stride + byte), 1);
}

/* One slab of some rows, and where its sums go. */
typedef struct product {
    const char *a;
    size_t a_stride; /* that of staged rows, unless they are floats */
    size_t rows;
    words *sums; /* PANEL_VECTORS for each row, panel after panel */

    const char *b; /* packed */
    size_t strips, word_count;
    uintptr_t ahead; /* what to prefetch; it moves by `ahead_step` for each word and pass */
    size_t ahead_step;

    /* If set, MOST_ROWS or more rows of a common panel go to the tile's `out` and skip `sums`. */
    const riffle_matmul_tile *tile;
    const column_terms *terms;
    size_t row;
} product;

/* Up to MOST_ROWS rows times up to a panel, or NARROW_ROWS times one strip. */
void STEP(multiply_floats)
(product *factors);
void STEP(multiply_bytes)
(product *factors);

/* Any number of rows times columns of a b that is not packed, straight from where they lie. */
void STEP(multiply_in_place)
(const riffle_matmul_job *job, const window *columns, const product *rows);

/* The total of that many first slabs, for one row of floats and one column. */
float STEP(dot)
(const riffle_matmul_job *job, size_t slabs);

void STEP(describe_columns)
(riffle_matmul_tile *tile, const window *columns, column_terms *terms);

/* Takes a slab's sums for some staged rows: into the totals, or after the last slab into `out`. */
void STEP(finish)
(riffle_matmul_tile *tile, column_terms *terms, size_t first_row, size_t rows, const words *sums);

ALWAYS_INLINE bool is_bad_scale(float scale) { return !(scale > 0 && scale <= __FLT_MAX__); }

/* The scale and the unsigned zero point of one channel. */
ALWAYS_INLINE float scale_at(const riffle_matmul_channels *channels, size_t index)
{
    float scale = 1;
    if (channels->scales.memory)
        memcpy(&scale, riffle_host_pointer(channels->scales) + (channels->spread ? 4 * index : 0),
               sizeof scale);
    return scale;
}

ALWAYS_INLINE uint32_t zero_point_at(const riffle_matmul_channels *channels, size_t index,
                                     riffle_type type)
{
    const uint8_t *zero_points = (const uint8_t *)riffle_host_pointer(channels->zero_points);
    return (channels->zero_points.memory ? zero_points[channels->spread ? index : 0] : 0) ^
           flip_of(type);
}

#endif
