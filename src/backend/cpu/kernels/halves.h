/* The steps between f16 and f32. The instructions of x86 give what numbers.cl does, but for NaNs.
 */
#ifndef RIFFLE_KERNELS_HALVES_H
#define RIFFLE_KERNELS_HALVES_H
#if LANE_BITS == 32

#include "in_registers.h"
#include "steps.h"

#if defined(RIFFLE_ISA_avx512)
#define HALVES __m256i_u
#define WIDEN _mm512_cvtph_ps
#define NARROW _mm512_cvtps_ph
#elif defined(RIFFLE_ISA_avx2)
#define HALVES __m128i_u
#define WIDEN _mm256_cvtph_ps
#define NARROW _mm256_cvtps_ph
#endif

#ifdef HALVES
#define VECTOR_AT(Type, array) (((Type *)(array))[i / WIDE_LANES])

ALWAYS_INLINE lane_vector settled(lane_vector x) { return apply(RIFFLE_DO_SETTLE, x, x); }

STEP_BY(WIDE_LANES, widen_f16, u16, f32,
        VECTOR_AT(loose_vector, out) = settled((lane_vector)WIDEN(VECTOR_AT(HALVES, a))))
STEP_BY(WIDE_LANES, narrow_to_f16, f32, u16,
        VECTOR_AT(HALVES, out) = NARROW((reals)settled(VECTOR_AT(loose_vector, a)),
                                        _MM_FROUND_TO_NEAREST_INT))
#else
STEP(widen_f16, u16, f32, f32_of_f16(A(u16)))
STEP(narrow_to_f16, f32, u16, f16_of_f32(A(f32)))
#endif

STEP(widen_bf16, u16, f32, f32_of_bf16(A(u16)))

static const riffle_number_kernels f16_table = {.casts[RIFFLE_F32] = widen_f16},
                                   bf16_table = {.casts[RIFFLE_F32] = widen_bf16};

#endif
#endif
