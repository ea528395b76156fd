/* Sorting networks within vectors. */
#ifndef RIFFLE_KERNELS_BITONIC_H
#define RIFFLE_KERNELS_BITONIC_H

#include "backend/cpu/simd/simd.h"

ALWAYS_INLINE void order_lanes(vec *low, vec *high)
{
    vec minimum = vec_min(*low, *high);
    *high = vec_max(*low, *high);
    *low = minimum;
}

/* Sorts two bitonic vectors, each by itself. A zip rotates the bits of an element's position,
 * the top one of which says in which vector it is. So each zip brings the next pairs to compare
 * face to face, and the last ones complete the rotation. */
ALWAYS_INLINE void sort_bitonic_pair(vec *x, vec *y)
{
    UNROLLED
    for (size_t distance = LANES / 2; distance > 0; distance /= 2) {
        if (distance >= BLOCK_LANES)
            vec_zip_blocks(x, y);
        else
            vec_zip_lanes(x, y);
        order_lanes(x, y);
    }
    vec_zip(x, y);
}

#endif
