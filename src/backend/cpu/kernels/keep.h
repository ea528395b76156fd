/* Keeping the elements that a mask of bytes selects. */
#ifndef RIFFLE_KERNELS_KEEP_H
#define RIFFLE_KERNELS_KEEP_H

#include "backend/cpu/simd/byte_masks.h"

static size_t keep(const char *mask, const char *x, size_t count, char *out)
{
    size_t kept = 0, i = 0;
#pragma GCC unroll 2
    for (; i + LANES <= count; i += LANES) {
        vec_mask chosen = mask_of_bytes(mask + i);
        if (VECTOR_BYTES >= 32)
            prefetch((uintptr_t)x + i * LANE_BYTES + RIFFLE_LOOKAHEAD_BYTES / 2);
        vec_keep(vec_load(x + i * LANE_BYTES), chosen, out + kept * LANE_BYTES);
        kept += mask_count(chosen);
    }
    for (; i < count; kept += mask[i++] != 0)
        memcpy(out + kept * LANE_BYTES, x + i * LANE_BYTES, LANE_BYTES);
    return kept;
}

#endif
