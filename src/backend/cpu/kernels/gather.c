/* Brings evenly spaced elements together, once each or repeated. */
#include "backend/cpu/number_kernels.h"
#include "tiles.h"

#include <stdlib.h>

void VERSIONED(gather)(char *to, const char *from, ptrdiff_t stride, size_t count)
{
    size_t i = 0, gap = (size_t)labs(stride) / LANE_BYTES;
    if (gap && (size_t)stride % LANE_BYTES == 0 && gap < LANES) {
        /* Two vectors span several. They are read only where the line goes on past them. */
        size_t spanned = min_size(LANES, (2 * LANES - 1) / gap + 1),
               back = stride < 0 ? 2 * LANES - 1 : 0;
        vec sources = vec_splat((lane)back);
        for (size_t k = 0; k < gap; k++)
            sources = stride < 0 ? vec_sub(sources, vec_iota()) : vec_add(sources, vec_iota());
        /* Loads that straddle cache lines are slow. */
        for (; i < min_size(count, LANES) &&
               ((uintptr_t)from + i * (size_t)stride - back * LANE_BYTES) % VECTOR_BYTES;
             i++)
            memcpy(to + i * LANE_BYTES, from + (ptrdiff_t)i * stride, LANE_BYTES);
        for (; i + 2 * LANES <= count; i += spanned) {
            const char *first = from + (ptrdiff_t)i * stride - back * LANE_BYTES;
            for (size_t line = 0; line < 2 * VECTOR_BYTES; line += CACHE_LINE)
                prefetch(
                    (uintptr_t)first + line +
                    (uintptr_t)(stride < 0 ? -RIFFLE_LOOKAHEAD_BYTES : RIFFLE_LOOKAHEAD_BYTES));
            vec_store(to + i * LANE_BYTES, vec_pick(vec_load(first), vec_load(first + VECTOR_BYTES),
                                                    (lane_list)sources));
        }
    }
#pragma GCC unroll 4
    for (; i < count; i++)
        memcpy(to + i * LANE_BYTES, from + (ptrdiff_t)i * stride, LANE_BYTES);
}

void VERSIONED(repeat)(char *to, const char *from, ptrdiff_t stride, size_t first_times,
                       size_t times, size_t count)
{
    for (size_t done = 0, end = first_times, i = 0; done < count; done = end, end += times, i++) {
        lane element;
        memcpy(&element, from + (ptrdiff_t)i * stride, sizeof element);
        vec_store(to + done * LANE_BYTES, vec_splat(element));
        /* The rest are aligned. */
        for (done = (done + LANES) / LANES * LANES; done < min_size(end, count); done += LANES)
            vec_store(to + done * LANE_BYTES, vec_splat(element));
    }
}
