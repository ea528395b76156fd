#include "backend/fused.h"

riffle_status riffle_plan_inner_top_k(const riffle_device *device, const riffle_fused_job *fused,
                                      size_t rows, size_t length, riffle_inner_top_k *inner)
{
    /* Planning asks only which arrays there are. */
    riffle_address some = {inner};
    inner->column = (riffle_sort_column){fused->order, some};
    inner->job = (riffle_sort_job){.name = "top_k",
                                   .columns = &inner->column,
                                   .column_count = 1,
                                   .count = rows * length,
                                   .segments = rows,
                                   .length = length,
                                   .k = min_size(fused->k, length),
                                   .out_keys = riffle_advance(some, 1),
                                   .indices = riffle_advance(some, 2)};
    riffle_operation operation = {"top_k",
                                  RIFFLE_OP_TOP_K,
                                  {fused->order.bytes, fused->k, floor_log2(rows * length)},
                                  NULL,
                                  &inner->job};
    TRY(riffle_plan_operation(device, &operation, &inner->plan));
    if (device->backend->arguments_of || inner->plan.tiles == 1) return RIFFLE_OK;
    operation.overrides = "thread_bytes=1099511627776";
    return riffle_plan_operation(device, &operation, &inner->plan);
}
