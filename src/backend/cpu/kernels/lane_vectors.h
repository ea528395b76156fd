/* Vectors with C's operators, for what the vocabulary of simd.h has no word for. Where that has one
 * lane, these have as many as any processor does. */
#ifndef RIFFLE_KERNELS_LANE_VECTORS_H
#define RIFFLE_KERNELS_LANE_VECTORS_H

#define WIDTH (VECTOR_BYTES < 16 ? 16 : VECTOR_BYTES)
#define WIDE_LANES (WIDTH / LANE_BYTES)

typedef unsigned_lane lane_vector __attribute__((vector_size(WIDTH)));
typedef unsigned_lane loose_vector __attribute__((vector_size(WIDTH), aligned(1), may_alias));

/* From lane i on. Volatile, or GCC reads it anew for each use. */
ALWAYS_INLINE lane_vector lanes_at(const char *x, size_t i)
{
    return *(const volatile loose_vector *)(x + i * LANE_BYTES);
}

/* All ones in the first `count` <= WIDE_LANES lanes. */
ALWAYS_INLINE lane_vector first_of_lanes(size_t count)
{
    return (lane_vector)(*(const loose_vector *)lane_numbers < (unsigned_lane)count);
}

#endif
