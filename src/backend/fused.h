/* What a graph fuses that is more than one program with one ending. */
#ifndef RIFFLE_BACKEND_FUSED_H
#define RIFFLE_BACKEND_FUSED_H

#include "backend/backend.h"
#include "backend/matmul.h"
#include "backend/program.h"

typedef struct riffle_slab_plans {
    riffle_plan product, fill, reduce;
} riffle_slab_plans;

/* Programs that share a launch have that many arguments together, with riffle_chain_arguments for
 * each. The least that one takes is four. */
#define RIFFLE_SHARED_ARGUMENTS 126
#define RIFFLE_MOST_SHARING (RIFFLE_SHARED_ARGUMENTS / 4)

static inline size_t riffle_chain_arguments(const riffle_sweep_job *job)
{
    return riffle_folds(job) ? 12 : 1;
}

/* Either several programs that only store or end in a reduction; or one program over `rows` of
 * `columns` that starts from a product, ends in a top-k, or both. One that starts from a product
 * may instead end in its sweep's reduction along the rows.
 *
 * Several are independent on a back end that has `arguments_of`. On the CPU they are stages over
 * `rows`, where an address without memory is within the `slab_bytes` that each thread has. */
typedef struct riffle_fused_job {
    const riffle_sweep_job *sweeps;
    size_t sweep_count;
    size_t rows, columns;

    bool has_product;
    riffle_matmul_job product;
    riffle_plan product_plan;

    size_t k; /* of the program's result 0; or 0 */
    riffle_order order;
    riffle_address best, indices;

    bool reduces;
    size_t slab_rows;                /* if it reduces, these two are set by the plan */
    riffle_slab_plans slab_plans[2]; /* the second is the last slab's */
    riffle_address slab;             /* if present, where result 0 goes, and nothing else follows */

    size_t slab_bytes;
    bool streams; /* the last stage's stores; set by the plan */
} riffle_fused_job;

/* From one of `rows` to the next, among `count` elements. Those divide the first axis evenly. */
static inline ptrdiff_t riffle_row_stride(const riffle_program_array *array, size_t count,
                                          size_t rows, size_t bytes)
{
    return array->rank ? array->strides[0] * (ptrdiff_t)(array->shape[0] / rows)
                       : (ptrdiff_t)(count / rows * bytes);
}

/* For a job that `reduces`. */
riffle_status riffle_plan_row_slabs(const riffle_device *device, riffle_fused_job *job,
                                    size_t slab_bytes, riffle_plan *plan);
riffle_status riffle_run_row_slabs(const riffle_device *device, riffle_queue *queue,
                                   const riffle_fused_job *job, riffle_address scratch);

/* An ordinary top-k in the order of the fused one. It must not move. */
typedef struct riffle_inner_top_k {
    riffle_sort_column column;
    riffle_sort_job job;
    riffle_plan plan;
} riffle_inner_top_k;

/* Describes and plans it. Rows shorter than k are taken whole. On the CPU it gets one thread. */
riffle_status riffle_plan_inner_top_k(const riffle_device *device, const riffle_fused_job *fused,
                                      size_t rows, size_t length, riffle_inner_top_k *inner);

static inline riffle_status riffle_run_inner_top_k(const riffle_device *device, riffle_queue *queue,
                                                   riffle_inner_top_k *inner, riffle_address keys,
                                                   riffle_address best, riffle_address indices,
                                                   riffle_address scratch)
{
    inner->column.keys = keys;
    inner->job.out_keys = best;
    inner->job.indices = indices;
    return device->backend->kernels[RIFFLE_OP_TOP_K]->run(queue, &inner->job, &inner->plan,
                                                          scratch);
}

#endif
