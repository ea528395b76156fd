/* Matrix products on a device, whole or with generated code in place of the store. */
#ifndef RIFFLE_GPU_MATMUL_H
#define RIFFLE_GPU_MATMUL_H

#include "backend/gpu/gpu.h"
#include "backend/matmul.h"

extern const riffle_kernel riffle_gpu_matmul;

/* The kernel's own arguments take no more. */
#define RIFFLE_MATMUL_ARGUMENTS 40

/* `source` defines EPILOGUE_PARAMETERS, which starts with a comma and matches `arguments`, and the
 * statement EPILOGUE(row, column, value). The kernel runs that once for each element, with u64
 * positions in the whole result and a value of the output's type. Not all threads of a block get
 * there, so it may hold no barrier. Names that start with `mm_` or `MM_` are the kernel's. */
typedef struct riffle_matmul_epilogue {
    const struct riffle_source *source;
    const riffle_arguments *arguments;
} riffle_matmul_epilogue;

/* Queues those columns of a planned job. With an epilogue it leaves job->out alone. */
riffle_status riffle_gpu_matmul_columns(riffle_gpu_queue *queue, const riffle_matmul_job *job,
                                        const riffle_plan *plan, size_t first_column,
                                        size_t columns, const riffle_matmul_epilogue *epilogue);

#endif
