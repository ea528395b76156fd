/* Square tiles of LANES vectors. */
#ifndef RIFFLE_KERNELS_TILES_H
#define RIFFLE_KERNELS_TILES_H

#include "backend/cpu/simd/simd.h"

/* Turns `count` <= LANES rows, a power of two, into the first lane's elements, then the second's...
 */
ALWAYS_INLINE void transpose(vec *rows, size_t count)
{
    UNROLLED
    for (size_t round = 0; round < 6; round++) {
        if ((size_t)1 << round >= count) continue;
        vec zipped[LANES + 1];
        UNROLLED
        for (size_t i = 0; i < count / 2; i++) {
            zipped[2 * i] = rows[i];
            zipped[2 * i + 1] = rows[i + count / 2];
            vec_zip(&zipped[2 * i], &zipped[2 * i + 1]);
        }
        UNROLLED
        for (size_t i = 0; i < count; i++)
            rows[i] = zipped[i];
    }
}

/* Opaque, or the compiler keeps an address for each of a tile's lines, mostly on the stack. */
ALWAYS_INLINE uintptr_t step_address(uintptr_t address, size_t bytes)
{
    address += bytes;
    __asm__("" : "+r"(address));
    return address;
}

/* Where the tile for position `at` starts. The last overlaps the one before, if there is one. */
ALWAYS_INLINE size_t tile_start(size_t at, size_t length)
{
    return length < LANES ? 0 : min_size(at, length - LANES);
}

void VERSIONED(transpose)(const char *from, ptrdiff_t from_stride, char *to, ptrdiff_t to_stride,
                          size_t rows, size_t columns);
void VERSIONED(gather)(char *to, const char *from, ptrdiff_t stride, size_t count);
void VERSIONED(repeat)(char *to, const char *from, ptrdiff_t stride, size_t first_times,
                       size_t times, size_t count);

#endif
