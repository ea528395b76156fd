/* Compiled once per instruction set and lane width, as is everything in this folder. */
#include "backend/cpu/kernels.h"

#include "follow_path.h"
#include "merge_keys.h"
#include "quantize.h"
#include "split.h"
#include "trace_path.h"

const riffle_cpu_kernels VERSIONED(kernels) = {
    .is_sorted = is_sorted,
    .split = split,
    .merge_keys = merge_keys,
    .trace_path = trace_path,
    .follow_path = follow_path,
    .number_path = number_path,
    .stream_copy = stream_copy,
    .fence = stream_fence,
#if LANE_BITS >= 32
    .widen_range = VERSIONED(widen_range),
    .quantize = VERSIONED(quantize),
    .dequantize = VERSIONED(dequantize),
#endif
};
