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
 *   vec_greater(a, b), vec_select(mask, if_true, if_false)
 *   mask_none, mask_or, mask_any, mask_count, mask_bits (lane 0 is bit 0)
 *   vec_reverse(v)
 *   vec_shift_in(before, v)  the last lane of `before`, then all but the last lane of v
 *   vec_permute(v, index)    v[index[i]]; unspecified where an index is out of range
 *   vec_zip_lanes(&x, &y)    within each block of BLOCK_LANES, x0 y0 x1 y1 ... fills x, then y
 *   vec_zip_blocks(&x, &y)   the same with whole blocks as the elements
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

#if defined(RIFFLE_ISA_avx512)
#include "avx512.h"
#elif defined(RIFFLE_ISA_avx2)
#include "avx2.h"
#elif defined(RIFFLE_ISA_neon)
#include "neon.h"
#else
#include "portable.h"
#endif

#define UNROLLED _Pragma("GCC unroll 16")

/* An integer, because the address may lie past any array. */
ALWAYS_INLINE void prefetch(uintptr_t address) { __builtin_prefetch((const void *)address, 0, 3); }

/* The low LANES bits. */
#define LANE_MASK_BITS (UINT64_MAX >> (64 - LANES))

#endif
