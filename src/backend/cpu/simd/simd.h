/* The vector vocabulary. Kernels are compiled once per instruction set (RIFFLE_ISA_*) and lane
 * width (LANE_BITS), and see neither except through these names.
 *
 *   vec, vec_mask            LANES signed integers of type `lane`; one truth value per lane
 *   vec_load, vec_store      at any alignment
 *   vec_stream               a store around the caches, aligned to VECTOR_BYTES; see stream_fence
 *   vec_load_first(p, n)     reads only n < LANES lanes; the others are unspecified
 *   vec_store_first(p, v, n) writes only n < LANES lanes
 *   vec_splat, vec_iota      one value everywhere; 0, 1, 2, ...
 *   vec_add, vec_sub, vec_abs (all wrapping), vec_and, vec_or, vec_xor, vec_min, vec_max
 *   vec_max_given(a, b, min) the maximum, where the minimum is at hand; cheaper, but no sooner
 *   vec_greater(a, b), vec_equal(a, b), vec_select(mask, if_true, if_false)
 *   mask_none, mask_or, mask_and, mask_not, mask_any, mask_count, mask_bits (lane 0 is bit 0)
 *   vec_reverse(v)
 *   vec_shift_in(before, v)  the last lane of `before`, then all but the last lane of v
 *   vec_permute(v, index)    v[index[i]]; unspecified where an index is out of range
 *   vec_zip_lanes(&x, &y)    within each block of BLOCK_LANES, x0 y0 x1 y1 ... fills x, then y
 *   vec_zip_blocks(&x, &y)   the same with whole blocks as the elements
 *   vec_pick(x, y, sources)  lanes of x, or from LANES on of y, for a constant lane_list
 *   vec_swap_lanes(v, bits)  v[i ^ bits], for constant bits
 *   vec_divide(v, mask, low, high_end)
 *                            stores the lanes outside the mask upward from `low`, in order, and the
 *                            others below `high_end`; it may clobber a vector at each
 *   vec_keep(v, mask, to)    stores the lanes in the mask, in order; it may clobber a vector
 *   vec_riffle(a, b, bits)   lane i is the next unused lane of b if bit i is set, else of a
 */
#ifndef RIFFLE_SIMD_H
#define RIFFLE_SIMD_H

#include "base/common.h"

#include <string.h>

#define PASTE_TOKENS(a, b, c) a##b##c
#define PASTE(a, b, c) PASTE_TOKENS(a, b, c)

/* The name of this compilation's version of a symbol. */
#define VERSIONED(name) PASTE(riffle_, name, KERNEL_SUFFIX)

typedef PASTE(int, LANE_BITS, _t) lane;
typedef PASTE(uint, LANE_BITS, _t) unsigned_lane;
#define LANE_MIN PASTE(INT, LANE_BITS, _MIN)
#define LANE_MAX PASTE(INT, LANE_BITS, _MAX)
#define LANE_BYTES ((size_t)LANE_BITS / 8)
#define LANES (VECTOR_BYTES / LANE_BYTES)

/* Lane numbers from which every vocabulary loads its iota. */
#define EIGHT_FROM(n) (n), (n) + 1, (n) + 2, (n) + 3, (n) + 4, (n) + 5, (n) + 6, (n) + 7
static const lane lane_numbers[64] = {EIGHT_FROM(0),  EIGHT_FROM(8),  EIGHT_FROM(16),
                                      EIGHT_FROM(24), EIGHT_FROM(32), EIGHT_FROM(40),
                                      EIGHT_FROM(48), EIGHT_FROM(56)};

/* For each mask of eight lanes, the lanes outside it and then those in it, a byte each. */
extern __attribute__((visibility("hidden"))) uint64_t riffle_lane_orders[256];

/* With a sanitizer's checks in every copy, unrolled loops take minutes to compile. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 64")
#endif

#if defined(RIFFLE_ISA_avx512)
#include "avx512.h"
#elif defined(RIFFLE_ISA_avx2)
#include "avx2.h"
#elif defined(RIFFLE_ISA_neon)
#include "neon.h"
#else
#include "portable.h"
#endif

/* Lane numbers with C's operators, which the compiler folds into a constant. */
typedef lane lane_list __attribute__((vector_size(VECTOR_BYTES)));

ALWAYS_INLINE lane_list all_lanes(void) { return (lane_list)vec_iota(); }

/* Only from its own builtin does GCC see where a cheaper shuffle will do. */
#if defined(__clang__) || defined(RIFFLE_ISA_portable)
ALWAYS_INLINE vec vec_pick(vec x, vec y, lane_list sources)
{
    vec last = vec_splat(LANES - 1), index = vec_and(vec_load(&sources), last);
    return vec_select(vec_greater(vec_load(&sources), last), vec_permute(y, index),
                      vec_permute(x, index));
}
#else
ALWAYS_INLINE vec vec_pick(vec x, vec y, lane_list sources)
{
    return (vec)__builtin_shuffle((lane_list)x, (lane_list)y, sources);
}
#endif

ALWAYS_INLINE vec vec_swap_lanes(vec v, size_t bits)
{
    return vec_pick(v, v, all_lanes() ^ (lane)bits);
}

ALWAYS_INLINE vec vec_max_given(vec a, vec b, vec minimum)
{
#if defined(RIFFLE_ISA_avx512) && LANE_BITS == 64
    /* Few units compare 64-bit lanes, but all can take an exclusive or of three. With the
     * intrinsic, GCC 12 adds copies that undo the gain. */
    __asm__("vpternlogq $0x96, %2, %1, %0" : "+v"(b) : "v"(a), "v"(minimum));
    return b;
#else
    return (void)minimum, vec_max(a, b);
#endif
}

/* x0 y0 x1 y1 ... fills x, then y. */
ALWAYS_INLINE void vec_zip(vec *x, vec *y)
{
    vec_zip_lanes(x, y);
    vec_zip_blocks(x, y);
}

/* The first `count` <= LANES lanes. */
ALWAYS_INLINE vec_mask mask_first(size_t count)
{
    return vec_greater(vec_splat((lane)count), vec_iota());
}

/* An integer, because the address may lie past any array. */
ALWAYS_INLINE void prefetch(uintptr_t address) { __builtin_prefetch((const void *)address, 0, 3); }

/* The bits of `count` masks side by side, the first lowest. They fit. */
ALWAYS_INLINE uint64_t joined_mask_bits(const vec_mask *masks, size_t count)
{
#if defined(RIFFLE_ISA_avx512) && LANE_BITS == 64
    if (count == 8)
        return _mm512_kunpackd(_mm512_kunpackw(_mm512_kunpackb(masks[7], masks[6]),
                                               _mm512_kunpackb(masks[5], masks[4])),
                               _mm512_kunpackw(_mm512_kunpackb(masks[3], masks[2]),
                                               _mm512_kunpackb(masks[1], masks[0])));
#endif
    uint64_t bits = 0;
    UNROLLED
    for (size_t k = 0; k < count; k++)
        bits |= mask_bits(masks[k]) << k * LANES;
    return bits;
}

/* The low LANES bits. */
#define LANE_MASK_BITS (UINT64_MAX >> (64 - LANES))

#endif
