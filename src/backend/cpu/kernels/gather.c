/* Brings evenly spaced elements together. */
#include "tiles.h"

#include <stdlib.h>

void VERSIONED(gather)(char *to, const char *from, ptrdiff_t stride, size_t count)
{
    size_t i = 0, gap = (size_t)labs(stride) / LANE_BYTES;
    if (gap && (size_t)stride % LANE_BYTES == 0 && gap < LANES) {
        /* One vector spans several. It is read only where the line goes on past it. */
        size_t spanned = (LANES - 1) / gap + 1, back = stride < 0 ? LANES - 1 : 0;
        vec sources = vec_splat((lane)back);
        for (size_t k = 0; k < gap; k++)
            sources = stride < 0 ? vec_sub(sources, vec_iota()) : vec_add(sources, vec_iota());
        for (; i + LANES <= count; i += spanned)
            vec_store(
                to + i * LANE_BYTES,
                vec_permute(vec_load(from + (ptrdiff_t)i * stride - back * LANE_BYTES), sources));
    }
#pragma GCC unroll 4
    for (; i < count; i++)
        memcpy(to + i * LANE_BYTES, from + (ptrdiff_t)i * stride, LANE_BYTES);
}
