/* The vocabulary of simd.h for 64-bit Arm. */
#include <arm_neon.h>

#define VECTOR_BYTES ((size_t)16)
#define BLOCK_LANES LANES
#define OP(name) PASTE(name##q_s, LANE_BITS, )
#define MASK_OP(name) PASTE(name##q_u, LANE_BITS, )

#if LANE_BITS == 8
typedef int8x16_t vec;
typedef uint8x16_t vec_mask;
#elif LANE_BITS == 16
typedef int16x8_t vec;
typedef uint16x8_t vec_mask;
#elif LANE_BITS == 32
typedef int32x4_t vec;
typedef uint32x4_t vec_mask;
#else
typedef int64x2_t vec;
typedef uint64x2_t vec_mask;
#endif

ALWAYS_INLINE vec vec_load(const void *from) { return (vec)vld1q_u8(from); }
ALWAYS_INLINE void vec_store(void *to, vec v) { vst1q_u8(to, (uint8x16_t)v); }
/* Arm cores notice a stream of whole lines by themselves. */
ALWAYS_INLINE void vec_stream(void *to, vec v) { vec_store(to, v); }
ALWAYS_INLINE void stream_fence(void) {}

ALWAYS_INLINE vec vec_splat(lane value) { return PASTE(vdupq_n_s, LANE_BITS, )(value); }
ALWAYS_INLINE vec vec_iota(void) { return vec_load(lane_numbers); }
/* Unsigned, because GCC takes signed vector overflow to be undefined. */
ALWAYS_INLINE vec vec_add(vec a, vec b) { return (vec)MASK_OP(vadd)((vec_mask)a, (vec_mask)b); }
ALWAYS_INLINE vec vec_sub(vec a, vec b) { return (vec)MASK_OP(vsub)((vec_mask)a, (vec_mask)b); }
ALWAYS_INLINE vec vec_abs(vec v) { return OP(vabs)(v); }
ALWAYS_INLINE vec vec_and(vec a, vec b) { return OP(vand)(a, b); }
ALWAYS_INLINE vec vec_or(vec a, vec b) { return OP(vorr)(a, b); }
ALWAYS_INLINE vec vec_xor(vec a, vec b) { return OP(veor)(a, b); }
ALWAYS_INLINE vec_mask vec_greater(vec a, vec b) { return OP(vcgt)(a, b); }
ALWAYS_INLINE vec_mask vec_equal(vec a, vec b) { return OP(vceq)(a, b); }
ALWAYS_INLINE vec vec_select(vec_mask mask, vec if_true, vec if_false)
{
    return OP(vbsl)(mask, if_true, if_false);
}

#if LANE_BITS == 64
ALWAYS_INLINE vec vec_min(vec a, vec b) { return vec_select(vec_greater(a, b), b, a); }
ALWAYS_INLINE vec vec_max(vec a, vec b) { return vec_select(vec_greater(a, b), a, b); }
#else
ALWAYS_INLINE vec vec_min(vec a, vec b) { return OP(vmin)(a, b); }
ALWAYS_INLINE vec vec_max(vec a, vec b) { return OP(vmax)(a, b); }
#endif

ALWAYS_INLINE vec_mask mask_none(void) { return (vec_mask)vec_splat(0); }
ALWAYS_INLINE vec_mask mask_or(vec_mask a, vec_mask b) { return MASK_OP(vorr)(a, b); }
ALWAYS_INLINE vec_mask mask_and(vec_mask a, vec_mask b) { return MASK_OP(vand)(a, b); }
ALWAYS_INLINE vec_mask mask_not(vec_mask mask) { return (vec_mask)vmvnq_u8((uint8x16_t)mask); }
ALWAYS_INLINE bool mask_any(vec_mask mask) { return vmaxvq_u32((uint32x4_t)mask) != 0; }
ALWAYS_INLINE size_t mask_count(vec_mask mask) { return (size_t)-OP(vaddv)((vec)mask); }

ALWAYS_INLINE uint64_t mask_bits(vec_mask mask)
{
    static const unsigned_lane weights[16] = {1, 2, 4, 8, 16, 32, 64, 128,
                                              1, 2, 4, 8, 16, 32, 64, 128};
    vec_mask weighted = MASK_OP(vand)(mask, (vec_mask)vec_load(weights));
#if LANE_BITS == 8
    return vaddv_u8(vget_low_u8(weighted)) | (uint64_t)vaddv_u8(vget_high_u8(weighted)) << 8;
#else
    return MASK_OP(vaddv)(weighted);
#endif
}

ALWAYS_INLINE vec vec_permute(vec v, vec index)
{
    /* Copy each index to all bytes of its lane, and turn it into byte positions. */
    static const uint8_t positions[16] = {EIGHT_FROM(0), EIGHT_FROM(8)};
    uint8x16_t position = vld1q_u8(positions);
    uint8x16_t within = vandq_u8(position, vdupq_n_u8(LANE_BYTES - 1));
    uint8x16_t spread = vqtbl1q_u8((uint8x16_t)index, vsubq_u8(position, within));
    return (vec)vqtbl1q_u8((uint8x16_t)v, vmlaq_u8(within, spread, vdupq_n_u8(LANE_BYTES)));
}

ALWAYS_INLINE vec vec_reverse(vec v)
{
    return vec_permute(v, vec_sub(vec_splat(LANES - 1), vec_iota()));
}
ALWAYS_INLINE vec vec_shift_in(vec before, vec v) { return OP(vext)(before, v, LANES - 1); }

ALWAYS_INLINE void vec_zip_lanes(vec *x, vec *y)
{
    vec low = OP(vzip1)(*x, *y);
    *y = OP(vzip2)(*x, *y);
    *x = low;
}

ALWAYS_INLINE void vec_zip_blocks(vec *x, vec *y) { (void)x, (void)y; }

ALWAYS_INLINE vec vec_widen(const uint64_t *bytes)
{
#if LANE_BITS == 8
    return vcombine_s8(vcreate_s8(bytes[0]), vcreate_s8(bytes[1]));
#elif LANE_BITS == 16
    return vmovl_s8(vcreate_s8(bytes[0]));
#elif LANE_BITS == 32
    return vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(bytes[0]))));
#else
    return vmovl_s32(vget_low_s32(vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(bytes[0]))))));
#endif
}

#include "emulated.h"
