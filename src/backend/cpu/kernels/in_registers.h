/* Runs of arithmetic steps, with the latest value in registers: a step then costs one instruction
 * per vector, and no trip through the cache. The results are those of arithmetic.cl. */

#ifndef RIFFLE_KERNELS_IN_REGISTERS_H
#define RIFFLE_KERNELS_IN_REGISTERS_H
#if LANE_BITS >= 32

#include "backend/cpu/simd/lane_vectors.h"

/* Half of the registers. */
#if defined(RIFFLE_ISA_avx512) || defined(RIFFLE_ISA_neon)
#define MOST_VECTORS ((size_t)16)
#else
#define MOST_VECTORS ((size_t)8)
#endif

#if LANE_BITS == 32
typedef float real;
#define ROOT __builtin_sqrtf
#define SETTLED f32_settle
#else
typedef double real;
#define ROOT __builtin_sqrt
#define SETTLED f64_settle
#endif

#define SIGN ((unsigned_lane)LANE_MIN)

typedef real reals __attribute__((vector_size(WIDTH)));

ALWAYS_INLINE lane_vector choose(lane_vector mask, lane_vector if_true, lane_vector if_false)
{
    return (mask & if_true) | (~mask & if_false);
}

/* Any NaN will do until the value leaves the run. */
ALWAYS_INLINE lane_vector apply(riffle_register_code code, lane_vector latest, lane_vector other)
{
    reals a = (reals)latest, b = (reals)other;
    switch (code) {
    case RIFFLE_DO_LOAD: return other;
    case RIFFLE_DO_ADD: return (lane_vector)(a + b);
    case RIFFLE_DO_SUBTRACT: return (lane_vector)(a - b);
    case RIFFLE_DO_SUBTRACT_FROM: return (lane_vector)(b - a);
    case RIFFLE_DO_MULTIPLY: return (lane_vector)(a * b);
    case RIFFLE_DO_DIVIDE: return (lane_vector)(a / b);
    case RIFFLE_DO_DIVIDE_INTO: return (lane_vector)(b / a);
    case RIFFLE_DO_MINIMUM:
        return choose((lane_vector)(a < b), latest, other) |
               choose((lane_vector)(b < a), other, latest);
    case RIFFLE_DO_MAXIMUM: {
        lane_vector first = choose((lane_vector)(a > b), latest, other),
                    second = choose((lane_vector)(b > a), other, latest);
        return (first | second) ^ ((first ^ second) & SIGN);
    }
    case RIFFLE_DO_ADD_INTEGERS: return latest + other;
    case RIFFLE_DO_SUBTRACT_INTEGERS: return latest - other;
    case RIFFLE_DO_SUBTRACT_FROM_INTEGERS: return other - latest;
    case RIFFLE_DO_MULTIPLY_INTEGERS: return latest * other;
    case RIFFLE_DO_NEGATE: return latest ^ SIGN;
    case RIFFLE_DO_ABS: return latest & ~SIGN;

    default: {
        real lanes[WIDTH / LANE_BYTES];
        memcpy(lanes, &a, sizeof a);
        ROLLED
        for (size_t l = 0; l < COUNT_OF(lanes); l++)
            lanes[l] = code == RIFFLE_DO_SQRT ? ROOT(lanes[l]) : SETTLED(lanes[l]);
        memcpy(&latest, lanes, sizeof latest);
        return latest;
    }
    }
}

ALWAYS_INLINE void store_block(loose_vector *to, const lane_vector *values, size_t vectors)
{
    UNROLLED
    for (size_t k = 0; k < vectors; k++)
        to[k] = values[k];
}

ALWAYS_INLINE void sum_block(loose_vector *sums, const lane_vector *values, size_t vectors)
{
    const size_t across = RIFFLE_SUM_LANES / WIDE_LANES;
#define VALUE(k) (reals) values[first + (k)*across + l]
    UNROLLED
    for (size_t first = 0; first + 8 * across <= vectors; first += 8 * across) {
        UNROLLED
        for (size_t l = 0; l < across; l++)
            sums[l] = (lane_vector)((reals)sums[l] + EIGHT_TERMS(VALUE));
    }
}

#define EACH_VECTOR \
    UNROLLED        \
    for (size_t k = 0; k < VECTORS; k++)
#define OPERAND ((loose_vector *)(next->array + offset))
#define THE_NUMBER ((lane_vector){0} + (unsigned_lane)next->number)

#define EACH_WITH_OPERAND(ENTRY)  \
    ENTRY(LOAD)                   \
    ENTRY(ADD)                    \
    ENTRY(SUBTRACT)               \
    ENTRY(SUBTRACT_FROM)          \
    ENTRY(MULTIPLY)               \
    ENTRY(DIVIDE)                 \
    ENTRY(DIVIDE_INTO)            \
    ENTRY(MINIMUM)                \
    ENTRY(MAXIMUM)                \
    ENTRY(ADD_INTEGERS)           \
    ENTRY(SUBTRACT_INTEGERS)      \
    ENTRY(SUBTRACT_FROM_INTEGERS) \
    ENTRY(MULTIPLY_INTEGERS)
#define EACH_WITH_BOTH(ENTRY) \
    ENTRY(LOAD)               \
    ENTRY(ADD)                \
    ENTRY(SUBTRACT)           \
    ENTRY(SUBTRACT_FROM)      \
    ENTRY(MULTIPLY)
#define EACH_WITH_NOTHING(ENTRY) \
    ENTRY(NEGATE)                \
    ENTRY(ABS)                   \
    ENTRY(SQRT)                  \
    ENTRY(SETTLE)

#define LIST(CODE, FORM, label) \
    [RIFFLE_CODE_IN_FORM(RIFFLE_DO_##CODE, RIFFLE_OF_##FORM)] = &&do_##label,
#define LIST_HANDLER(CODE) LIST(CODE, ARRAY, CODE)
#define LIST_WITH_OPERAND(CODE) \
    LIST_HANDLER(CODE)          \
    LIST(CODE, NUMBER, CODE##_number)
#define LIST_WITH_BOTH(CODE)                  \
    LIST(CODE, ARRAY_PLUS_NUMBER, CODE##_sum) \
    LIST(CODE, ARRAY_TIMES_NUMBER, CODE##_product)

#define ALL_HANDLERS                     \
    EACH_WITH_OPERAND(LIST_WITH_OPERAND) \
    EACH_WITH_BOTH(LIST_WITH_BOTH)       \
    EACH_WITH_NOTHING(LIST_HANDLER)      \
    LIST_HANDLER(STORE)                  \
    LIST_HANDLER(SETTLE_AND_STORE)       \
    LIST_HANDLER(SUM)                    \
    LIST_HANDLER(PREFETCH)               \
    LIST_HANDLER(END)

#define HANDLE(label, CODE, other)                                     \
    label:                                                             \
    EACH_VECTOR values[k] = apply(RIFFLE_DO_##CODE, values[k], other); \
    goto *handlers[(++next)->code];
#define HANDLE_WITH_NOTHING(CODE) HANDLE(do_##CODE, CODE, values[k])
#define HANDLE_WITH_OPERAND(CODE)       \
    HANDLE(do_##CODE, CODE, OPERAND[k]) \
    HANDLE(do_##CODE##_number, CODE, THE_NUMBER)
#define HANDLE_WITH_BOTH(CODE)                                                  \
    HANDLE(do_##CODE##_sum, CODE, apply(RIFFLE_DO_ADD, OPERAND[k], THE_NUMBER)) \
    HANDLE(do_##CODE##_product, CODE, apply(RIFFLE_DO_MULTIPLY, OPERAND[k], THE_NUMBER))

#define RUN_BLOCKS run_large_blocks
#define VECTORS MOST_VECTORS
#include "run_blocks.h"

/* For what is left of a whole number of groups. */
#define RUN_BLOCKS run_small_blocks
#define VECTORS ((size_t)4)
#include "run_blocks.h"

static void run_in_registers(const riffle_instruction *steps, size_t groups)
{
    size_t bytes = groups * RIFFLE_GROUP * LANE_BYTES,
           large = bytes - bytes % (MOST_VECTORS * WIDTH);
    if (large) run_large_blocks(steps, 0, large);
    if (large < bytes) run_small_blocks(steps, large, bytes);
}

#endif
#endif
