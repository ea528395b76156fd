/* Runs of arithmetic steps, with the latest value in registers: a step then costs one instruction
 * per vector, and no trip through the cache. The results are those of arithmetic.cl. */

#ifndef RIFFLE_KERNELS_IN_REGISTERS_H
#define RIFFLE_KERNELS_IN_REGISTERS_H
#if LANE_BITS >= 32

#include "backend/cpu/simd/lane_vectors.h"

/* The latest value takes up to half of the registers. Banks leave it fewer, and so make more jumps
 * per element, which only the widest vectors can afford. */
#ifdef RIFFLE_ISA_neon
#define MOST_VECTORS ((size_t)16)
#else
#define MOST_VECTORS ((size_t)8)
#endif

#ifdef RIFFLE_ISA_avx512
#define BANKS RIFFLE_MOST_BANKS
#define EACH_BANK(ENTRY, CODE) \
    ENTRY(CODE, 0)             \
    ENTRY(CODE, 1)
#else
#define BANKS 0
#define EACH_BANK(ENTRY, CODE)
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

/* Shorter than for a plain read, since the steps take time too. */
#define FETCH_DISTANCE 4096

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

#define SUM_VECTORS (RIFFLE_SUM_LANES / WIDE_LANES)
#define VALUE(k) (reals) values[(k)*SUM_VECTORS + l]

/* A block may be a half, a quarter or an eighth of a turn. Its part then waits for its neighbour's.
 */
#define SUM_LEVELS 3
ALWAYS_INLINE void sum_block(uintptr_t all_sums, size_t offset, const lane_vector *values,
                             size_t vectors, reals waiting[SUM_LEVELS][SUM_VECTORS])
{
    const size_t terms = vectors / SUM_VECTORS, first = offset / LANE_BYTES / RIFFLE_SUM_LANES;
    loose_vector *sums = (loose_vector *)all_sums + offset / LANE_BYTES / RIFFLE_TILE * SUM_VECTORS;
    reals parts[SUM_VECTORS];
    if (!terms) return;
    UNROLLED
    for (size_t l = 0; l < SUM_VECTORS; l++)
        parts[l] = terms == 8   ? EIGHT_TERMS(VALUE)
                   : terms == 4 ? FOUR_TERMS(VALUE, 0)
                   : terms == 2 ? TWO_TERMS(VALUE, 0)
                                : VALUE(0);
    UNROLLED
    for (size_t level = floor_log2(terms); level < SUM_LEVELS; level++) {
        if (!(first >> level & 1)) {
            UNROLLED
            for (size_t l = 0; l < SUM_VECTORS; l++)
                waiting[level][l] = parts[l];
            return;
        }
        UNROLLED
        for (size_t l = 0; l < SUM_VECTORS; l++)
            parts[l] += waiting[level][l];
    }
    UNROLLED
    for (size_t l = 0; l < SUM_VECTORS; l++)
        sums[l] = (lane_vector)((reals)sums[l] + parts[l]);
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

#define LIST(CODE, form, label) [RIFFLE_CODE_IN_FORM(RIFFLE_DO_##CODE, form)] = &&do_##label,
#define LIST_HANDLER(CODE) LIST(CODE, RIFFLE_OF_ARRAY, CODE)
#define LIST_WITH_BANK(CODE, b) LIST(CODE, RIFFLE_OF_BANK + (b), CODE##_##b)
#define LIST_WITH_OPERAND(CODE)     \
    LIST_HANDLER(CODE)              \
    EACH_BANK(LIST_WITH_BANK, CODE) \
    LIST(CODE, RIFFLE_OF_NUMBER, CODE##_number)
#define LIST_JOINED(CODE, form, label)                   \
    LIST(CODE, (form) + RIFFLE_PLUS_NUMBER, label##_sum) \
    LIST(CODE, (form) + RIFFLE_TIMES_NUMBER, label##_product)
#define LIST_JOINED_BANK(CODE, b) LIST_JOINED(CODE, RIFFLE_OF_BANK + (b), CODE##_##b)
#define LIST_WITH_BOTH(CODE)                 \
    LIST_JOINED(CODE, RIFFLE_OF_ARRAY, CODE) \
    EACH_BANK(LIST_JOINED_BANK, CODE)

#define ALL_HANDLERS                     \
    EACH_WITH_OPERAND(LIST_WITH_OPERAND) \
    EACH_WITH_BOTH(LIST_WITH_BOTH)       \
    EACH_WITH_NOTHING(LIST_HANDLER)      \
    EACH_BANK(LIST_WITH_BANK, HOLD)      \
    EACH_BANK(LIST_WITH_BANK, STORE)     \
    LIST_HANDLER(STORE)                  \
    LIST_HANDLER(SETTLE_AND_STORE)       \
    LIST_HANDLER(SUM_AND_END)            \
    LIST_HANDLER(PREFETCH)               \
    LIST_HANDLER(END)

#define GO_ON goto *handlers[(++next)->code];
#define FETCH_AHEAD                                                   \
    UNROLLED                                                          \
    for (size_t line = 0; line < VECTORS * WIDTH; line += CACHE_LINE) \
        prefetch((uintptr_t)OPERAND + FETCH_DISTANCE + line);
#define HANDLE(label, CODE, other)                                     \
    label:                                                             \
    EACH_VECTOR values[k] = apply(RIFFLE_DO_##CODE, values[k], other); \
    GO_ON
#define HANDLE_WITH_NOTHING(CODE) HANDLE(do_##CODE, CODE, values[k])
#define HANDLE_WITH_BANK(CODE, b) HANDLE(do_##CODE##_##b, CODE, banks[b][k])
#define HANDLE_WITH_OPERAND(CODE)       \
    HANDLE(do_##CODE, CODE, OPERAND[k]) \
    EACH_BANK(HANDLE_WITH_BANK, CODE)   \
    HANDLE(do_##CODE##_number, CODE, THE_NUMBER)
#define HANDLE_JOINED(label, CODE, other)                              \
    HANDLE(label##_sum, CODE, apply(RIFFLE_DO_ADD, other, THE_NUMBER)) \
    HANDLE(label##_product, CODE, apply(RIFFLE_DO_MULTIPLY, other, THE_NUMBER))
#define HANDLE_JOINED_BANK(CODE, b) HANDLE_JOINED(do_##CODE##_##b, CODE, banks[b][k])
#define HANDLE_WITH_BOTH(CODE)                 \
    HANDLE_JOINED(do_##CODE, CODE, OPERAND[k]) \
    EACH_BANK(HANDLE_JOINED_BANK, CODE)
#define HANDLE_FILLING(unused, b)                       \
    do_STORE_##b : EACH_VECTOR banks[b][k] = values[k]; \
    GO_ON                                               \
    do_HOLD_##b : EACH_VECTOR banks[b][k] = OPERAND[k]; \
    FETCH_AHEAD                                         \
    GO_ON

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
