/* The tables of number_kernels.h for the types of this lane width. The kernels are plain loops for
 * the compiler to vectorize, over the same functions that devices compile. */
#include "backend/cpu/dialect.h"
#include "backend/cpu/number_kernels.h"
#include "backend/cpu/simd/simd.h"

#define DIVIDES_IN_VECTORS

/* Element i of an array at any alignment. */
#define DECLARE_LOOSE(Type) typedef Type loose_##Type __attribute__((aligned(1), may_alias));
#define AT(Type, array, i) (((JOIN(loose_, Type) *)(array))[i])
DECLARE_LOOSE(u8)
DECLARE_LOOSE(u16)
DECLARE_LOOSE(u32)
DECLARE_LOOSE(u64)
DECLARE_LOOSE(i8)
DECLARE_LOOSE(i16)
DECLARE_LOOSE(i32)
DECLARE_LOOSE(i64)
DECLARE_LOOSE(f32)
DECLARE_LOOSE(f64)
DECLARE_LOOSE(time64)

/* For a loop whose arrays are the same or apart. */
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

/* For a short loop that GCC would unroll, and then fail to vectorize. */
#define ROLLED _Pragma("GCC unroll 1")

ALWAYS_INLINE void fetch_ahead(const char *x, size_t bytes)
{
    for (size_t line = 0; line < bytes; line += CACHE_LINE)
        prefetch((uintptr_t)x + line + RIFFLE_LOOKAHEAD_BYTES);
}

/* Whether rows that are read together need fetching: the hardware follows only one run within a
 * page. */
ALWAYS_INLINE bool is_one_run(size_t stride, size_t width)
{
    enum { PAGE_BYTES = 4096 };
    return stride == width && width * LANE_BYTES < PAGE_BYTES;
}

/* One turn of a running sum of floats. */
#define TWO_TERMS(term, k) (term(k) + term((k) + 1))
#define FOUR_TERMS(term, k) (TWO_TERMS(term, k) + TWO_TERMS(term, (k) + 2))
#define EIGHT_TERMS(term) (FOUR_TERMS(term, 0) + FOUR_TERMS(term, 4))

#include "halves.h"
#include "highest_keys.h"
#include "in_registers.h"
#include "integer_sum.h"
#include "keep.h"
#include "scan.h"
#include "steps.h"

#define NUMBER JOIN(u, LANE_BITS)
#define KIND UNSIGNED_KIND
#include "number_table.h"

#define NUMBER JOIN(i, LANE_BITS)
#define KIND SIGNED_KIND
#include "number_table.h"

#if LANE_BITS >= 32
#define NUMBER JOIN(f, LANE_BITS)
#define KIND FLOAT_KIND
#include "number_table.h"
#endif

#if LANE_BITS == 64
#define NUMBER time64
#define KIND TIME_KIND
#include "number_table.h"
#endif

const riffle_number_kernels *const VERSIONED(numbers)[RIFFLE_BYTES] = {
#if LANE_BITS == 8
    [RIFFLE_BOOL] = &u8_table,
    [RIFFLE_U8] = &u8_table,
    [RIFFLE_I8] = &i8_table,
#elif LANE_BITS == 16
    [RIFFLE_U16] = &u16_table,
    [RIFFLE_I16] = &i16_table,

#elif LANE_BITS == 32
    [RIFFLE_U32] = &u32_table,   [RIFFLE_I32] = &i32_table, [RIFFLE_F16] = &f16_table,
    [RIFFLE_BF16] = &bf16_table, [RIFFLE_F32] = &f32_table,
#else
    [RIFFLE_U64] = &u64_table,
    [RIFFLE_I64] = &i64_table,
    [RIFFLE_F64] = &f64_table,
    [RIFFLE_TIME64] = &time64_table,
#endif
};
