/* Compiled once per instruction set and lane width, into the table that KERNEL_TABLE names. */
#include "backend/cpu/kernels.h"

#include "follow_path.h"
#include "merge_keys.h"
#include "split.h"
#include "trace_path.h"

const riffle_cpu_kernels KERNEL_TABLE = {
    .is_sorted = is_sorted,
    .split = split,
    .merge_keys = merge_keys,
    .trace_path = trace_path,
    .follow_path = follow_path,
    .number_path = number_path,
    .stream_copy = stream_copy,
    .fence = stream_fence,
};
