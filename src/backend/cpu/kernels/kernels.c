/* Compiled once per instruction set and lane width, as is everything in this folder. */
#include "backend/cpu/kernels.h"

#include "follow_path.h"
#include "merge_keys.h"
#include "quantize.h"
#include "sort.h"
#include "split.h"
#include "tiles.h"
#include "trace_path.h"

static bool is_sorted(const riffle_order *order, const char *keys, size_t count)
{
    vec_order floats = vec_order_of(order, true), integers = vec_order_of(order, false);
    return has_float_keys(order) ? scan_ranks(&floats, keys, count, DISCARD_RANKS, NULL, 0)
                                 : scan_ranks(&integers, keys, count, DISCARD_RANKS, NULL, 0);
}

const riffle_cpu_kernels VERSIONED(kernels) = {
    .is_sorted = is_sorted,
    .split = split,
    .merge_keys = merge_keys,
    .trace_path = trace_path,
    .follow_path = follow_path,
    .number_path = number_path,
    .stream_copy = stream_copy,
    .fence = stream_fence,
    .transpose = VERSIONED(transpose),
    .gather = VERSIONED(gather),
    .repeat = VERSIONED(repeat),
    .sort_block = VERSIONED(sort_block),
    .sort_rows = VERSIONED(sort_rows),
    .block_keys = LANES * MOST_ROWS,
    .register_keys = LANES * MOST_GROUP_ROWS,
    .partition = VERSIONED(partition),
    .reverse = VERSIONED(reverse),
    .survey = VERSIONED(survey),
    .remove_specials = VERSIONED(remove_specials),
    .is_constant = VERSIONED(is_constant),
    .find_common = VERSIONED(find_common),
    .remove_common = VERSIONED(remove_common),
    .fill = VERSIONED(fill),
    .lower_minima = VERSIONED(lower_minima),
    .filter = VERSIONED(filter),
    .kth_minimum = VERSIONED(kth_minimum),
    .find_lowest = VERSIONED(find_lowest),
    .order_few = VERSIONED(order_few),
    .pack_slots = VERSIONED(pack_slots),
    .unpack_keys = VERSIONED(unpack_keys),
#if LANE_BITS == 64
    .unpack_indices = VERSIONED(unpack_indices),
    .pack_proxies = VERSIONED(pack_proxies),
    .unpack_proxies = VERSIONED(unpack_proxies),
    .find_descent = VERSIONED(find_descent),
    .find_tie = VERSIONED(find_tie),
#endif
#if LANE_BITS >= 32
    .widen_range = VERSIONED(widen_range),
    .quantize = VERSIONED(quantize),
    .dequantize = VERSIONED(dequantize),
#endif
};
