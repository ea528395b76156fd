/* Transposes a block of a matrix. */
#include "tiles.h"

/* For a block too narrow for a tile: `lines` passes along its long side. */
ALWAYS_INLINE void move_lines(const char *from, ptrdiff_t from_line, ptrdiff_t from_item, char *to,
                              ptrdiff_t to_line, ptrdiff_t to_item, size_t lines, size_t count)
{
    for (ptrdiff_t line = 0; line < (ptrdiff_t)lines; line++) {
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++)
            memcpy(to + line * to_line + i * to_item, from + line * from_line + i * from_item,
                   LANE_BYTES);
    }
}

/* A tile may lack rows or columns, at the same cost. */
ALWAYS_INLINE void move_tile(uintptr_t from, size_t from_stride, uintptr_t to, size_t to_stride,
                             size_t rows, size_t columns)
{
    vec tile[LANES];
    UNROLLED
    for (size_t i = 0; i < LANES; i++, from = step_address(from, from_stride))
        tile[i] = i >= rows         ? vec_splat(0)
                  : columns < LANES ? vec_load_first((const void *)from, columns)
                                    : vec_load((const void *)from);
    transpose(tile, LANES);
    UNROLLED
    for (size_t i = 0; i < LANES; i++, to = step_address(to, to_stride)) {
        if (i >= columns) break;
        prefetch(to + 2 * CACHE_LINE);
        if (rows < LANES)
            vec_store_first((void *)to, tile[i], rows);
        else
            vec_store((void *)to, tile[i]);
    }
}

#if defined(HAS_MASKED_MOVES) && LANE_BITS >= 32
#define LEAST_SIDE (LANES / 4 + 2)
#else
#define LEAST_SIDE LANES
#endif

void VERSIONED(transpose)(const char *from, ptrdiff_t from_stride, char *to, ptrdiff_t to_stride,
                          size_t rows, size_t columns)
{
    if (LANES == 1 || min_size(rows, columns) < LEAST_SIDE) {
        if (rows < columns)
            move_lines(from, from_stride, LANE_BYTES, to, LANE_BYTES, to_stride, rows, columns);
        else
            move_lines(from, LANE_BYTES, from_stride, to, to_stride, LANE_BYTES, columns, rows);
        return;
    }
    for (size_t across = 0; across < columns; across += LANES) {
        for (size_t down = 0; down < rows; down += LANES) {
            size_t row = tile_start(down, rows), column = tile_start(across, columns);
            uintptr_t source = (uintptr_t)from + row * (size_t)from_stride + column * LANE_BYTES,
                      target = (uintptr_t)to + column * (size_t)to_stride + row * LANE_BYTES;
            if (min_size(rows, columns) >= LANES)
                move_tile(source, (size_t)from_stride, target, (size_t)to_stride, LANES, LANES);
            else
                move_tile(source, (size_t)from_stride, target, (size_t)to_stride, rows, columns);
        }
    }
}
