/* Merging any number of runs on the CPU. */
#ifndef RIFFLE_CPU_MERGE_MANY_H
#define RIFFLE_CPU_MERGE_MANY_H

#include "backend/cpu/merge_span.h"

typedef struct riffle_many_runs {
    riffle_merge_style style;
    size_t threads, slab_bytes;
    size_t rows, run_count;
    const riffle_run *runs; /* capacities are lengths */
    riffle_run out;
} riffle_many_runs;

static inline riffle_run riffle_row_of(const riffle_many_runs *many, const riffle_run *run,
                                       size_t row)
{
    return riffle_run_part(&many->style, run, row * run->capacity, (row + 1) * run->capacity);
}

/* Enough also if the runs turn out shorter. */
size_t riffle_many_runs_scratch(const riffle_many_runs *many);

/* `capacity` is the one that `scratch` was measured for. False on meeting disorder. */
bool riffle_merge_many_runs(const riffle_many_runs *many, size_t capacity, riffle_address scratch);

#endif
