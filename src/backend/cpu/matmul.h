/* Matrix products on the CPU, whole or tile by tile. */
#ifndef RIFFLE_CPU_MATMUL_H
#define RIFFLE_CPU_MATMUL_H

#include "backend/backend.h"
#include "backend/matmul.h"

extern const riffle_kernel riffle_cpu_matmul;

/* Takes a finished tile of the output's type, which it may overwrite and must not keep. `worker` is
 * below plan->tiles and belongs to one thread. For one worker and row, columns come in rising
 * order. */
typedef void riffle_tile_consumer(void *context, size_t worker, size_t first_row,
                                  size_t first_column, size_t rows, size_t columns, void *tile,
                                  size_t row_stride_bytes);

/* Runs a planned job, and returns a fault in its data. With a consumer it leaves job->out alone. */
riffle_status riffle_cpu_matmul_tiles(const riffle_matmul_job *job, const riffle_plan *plan,
                                      riffle_address scratch, riffle_tile_consumer *consumer,
                                      void *context);

#endif
