/* The two ways to reduce: along rows, which lie together, and down columns. */
#ifndef RIFFLE_CPU_REDUCE_H
#define RIFFLE_CPU_REDUCE_H

#include "backend/cpu/sweep.h"

/* A tile's worth of partial results. */
typedef struct riffle_partial_tile {
    _Alignas(CACHE_LINE) char values[RIFFLE_TILE * sizeof(uint64_t)];
    int64_t indices[RIFFLE_TILE];
} riffle_partial_tile;

static inline riffle_partials riffle_partials_in(riffle_partial_tile *tile,
                                                 const riffle_sweep_job *job)
{
    return (riffle_partials){tile->values, job->gives_indices ? tile->indices : NULL};
}

static inline riffle_type riffle_partial_type_of(const riffle_sweep_job *job)
{
    return riffle_partial_type(riffle_result_type(&job->program, 0), job->fold);
}

static inline riffle_partials riffle_partials_past(riffle_partials partials, size_t count,
                                                   riffle_type partial_type)
{
    return (riffle_partials){partials.values + count * riffle_type_bytes(partial_type),
                             partials.indices ? partials.indices + count : NULL};
}

static inline riffle_partials riffle_partials_from(riffle_partials partials, size_t first,
                                                   const riffle_sweep_job *job)
{
    return riffle_partials_past(partials, first, riffle_partial_type_of(job));
}

/* Turns complete partial results, which it may change, into elements of the output. */
void riffle_write_results(const riffle_sweep_job *job, riffle_partials results, size_t first,
                          size_t count);

size_t riffle_columns_scratch(const riffle_sweep_job *job, size_t threads);
void riffle_reduce_columns(const riffle_sweep *sweep);

/* Those two pass the sums of floats on to these. */
size_t riffle_column_sums_scratch(const riffle_sweep_job *job, size_t threads);
void riffle_sum_columns(const riffle_sweep *sweep);

#endif
