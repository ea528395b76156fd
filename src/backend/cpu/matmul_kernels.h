/* What kernels/matmul/ offers, once for each instruction set with and without its dot product. */
#ifndef RIFFLE_CPU_MATMUL_KERNELS_H
#define RIFFLE_CPU_MATMUL_KERNELS_H

#include "backend/matmul.h"

enum {
    RIFFLE_PANEL_COLUMNS = 4 * RIFFLE_STRIP_COLUMNS, /* the columns of b that are used together */
    RIFFLE_SLAB_BYTES = 4 * RIFFLE_SLAB_WORDS
};

/* What a row of a contributes to its results, besides the products. */
typedef struct riffle_matmul_row {
    uint32_t sum, zero_point;
    float scale;
} riffle_matmul_row;

/* A worker's current tile, and its scratch. */
typedef struct riffle_matmul_tile {
    const riffle_matmul_job *job;
    size_t first_row, rows;
    size_t first_column, columns; /* the first starts a strip */
    char *out;
    size_t out_stride;
    bool in_place; /* a b that is not packed is not staged either */
    bool mirrored; /* a and b have changed places, so the bias goes with the rows */

    char *staged_a;               /* one slab of the tile's rows, and of one more */
    riffle_matmul_row *row_terms; /* likewise */
    char *staged_b;               /* one slab of a panel */
    char *sums;                   /* within a slab: of a panel, or if in place of the whole tile */
    char *totals;                 /* 8 bytes for each result, between slabs */

    bool keeps_rows;         /* the previous tile had the same rows */
    bool sums_columns;       /* staged_a starts with a row of ones */
    bool has_one_zero_point; /* for all its rows */
    bool met_flaw;           /* in an input that riffle_matmul_input names */
} riffle_matmul_tile;

typedef struct riffle_matmul_kernels {
    size_t staged_row_bytes;
    void (*multiply)(riffle_matmul_tile *tile);
    void (*pack)(const riffle_matmul_job *job, size_t first_column, size_t columns);
} riffle_matmul_kernels;

#endif
