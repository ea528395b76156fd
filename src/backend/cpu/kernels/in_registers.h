/* Runs of arithmetic steps, with the latest value in registers: a step then costs one instruction
 * per vector, and no trip through the cache. The results are those of arithmetic.cl. */

#ifndef RIFFLE_KERNELS_IN_REGISTERS_H
#define RIFFLE_KERNELS_IN_REGISTERS_H
#if LANE_BITS >= 32

/* Half of the registers. */
#define WIDTH (VECTOR_BYTES < 16 ? 16 : VECTOR_BYTES)
#if defined(RIFFLE_ISA_avx512) || defined(RIFFLE_ISA_neon)
#define MOST_VECTORS ((size_t)16)
#else
#define MOST_VECTORS ((size_t)8)
#endif

#if LANE_BITS == 32
typedef float real;
#define ROOT __builtin_sqrtf
#define QUIET_NAN 0x7FC00000U
#else
typedef double real;
#define ROOT __builtin_sqrt
#define QUIET_NAN 0x7FF8000000000000U
#endif

#define SIGN ((unsigned_lane)LANE_MIN)

typedef real reals __attribute__((vector_size(WIDTH)));
typedef unsigned_lane words __attribute__((vector_size(WIDTH)));
typedef unsigned_lane loose_words __attribute__((vector_size(WIDTH), aligned(1), may_alias));

ALWAYS_INLINE words choose(words mask, words if_true, words if_false)
{
    return (mask & if_true) | (~mask & if_false);
}

/* Any NaN will do until the value leaves the run. */
ALWAYS_INLINE words apply(riffle_register_code code, words latest, words other)
{
    reals a = (reals)latest, b = (reals)other;
    switch (code) {
    case RIFFLE_DO_LOAD: return other;
    case RIFFLE_DO_ADD: return (words)(a + b);
    case RIFFLE_DO_SUBTRACT: return (words)(a - b);
    case RIFFLE_DO_SUBTRACT_FROM: return (words)(b - a);
    case RIFFLE_DO_MULTIPLY: return (words)(a * b);
    case RIFFLE_DO_DIVIDE: return (words)(a / b);
    case RIFFLE_DO_DIVIDE_INTO: return (words)(b / a);
    case RIFFLE_DO_MINIMUM:
        return choose((words)(a < b), latest, other) | choose((words)(b < a), other, latest);
    case RIFFLE_DO_MAXIMUM: {
        words first = choose((words)(a > b), latest, other),
              second = choose((words)(b > a), other, latest);
        return (first | second) ^ ((first ^ second) & SIGN);
    }
    case RIFFLE_DO_ADD_INTEGERS: return latest + other;
    case RIFFLE_DO_SUBTRACT_INTEGERS: return latest - other;
    case RIFFLE_DO_SUBTRACT_FROM_INTEGERS: return other - latest;
    case RIFFLE_DO_MULTIPLY_INTEGERS: return latest * other;
    case RIFFLE_DO_NEGATE: return latest ^ SIGN;
    case RIFFLE_DO_ABS: return latest & ~SIGN;
    case RIFFLE_DO_SETTLE: return choose((words)(a == b), latest, (words){0} + QUIET_NAN);
    default: {
        real lanes[WIDTH / LANE_BYTES];
        memcpy(lanes, &a, sizeof a);
        _Pragma("GCC unroll 1") for (size_t l = 0; l < COUNT_OF(lanes); l++) lanes[l] =
            ROOT(lanes[l]);
        memcpy(&latest, lanes, sizeof latest);
        return latest;
    }
    }
}

#define EACH_VECTOR \
    UNROLLED        \
    for (size_t k = 0; k < vectors; k++)

#define WITH_NOTHING(CODE)                                                     \
    case 2 * RIFFLE_DO_##CODE:                                                 \
        EACH_VECTOR values[k] = apply(RIFFLE_DO_##CODE, values[k], values[k]); \
        break;

#define WITH_OPERAND(CODE)                                                                 \
    case 2 * RIFFLE_DO_##CODE:                                                             \
        EACH_VECTOR values[k] = apply(RIFFLE_DO_##CODE, values[k], operand[k]);            \
        break;                                                                             \
    case 2 * RIFFLE_DO_##CODE + 1:                                                         \
        EACH_VECTOR values[k] =                                                            \
            apply(RIFFLE_DO_##CODE, values[k], (words){0} + (unsigned_lane)next->operand); \
        break;

ALWAYS_INLINE void run_block(const riffle_instruction *next, size_t offset, size_t vectors)
{
    words values[MOST_VECTORS] = {0};
    for (;; next++) {
        loose_words *operand = (loose_words *)(next->operand + offset);
        switch (next->code) {
            WITH_OPERAND(LOAD)
            WITH_OPERAND(ADD)
            WITH_OPERAND(SUBTRACT)
            WITH_OPERAND(SUBTRACT_FROM)
            WITH_OPERAND(MULTIPLY)
            WITH_OPERAND(DIVIDE)
            WITH_OPERAND(DIVIDE_INTO)
            WITH_OPERAND(MINIMUM)
            WITH_OPERAND(MAXIMUM)
            WITH_OPERAND(ADD_INTEGERS)
            WITH_OPERAND(SUBTRACT_INTEGERS)
            WITH_OPERAND(SUBTRACT_FROM_INTEGERS)
            WITH_OPERAND(MULTIPLY_INTEGERS)
            WITH_NOTHING(NEGATE)
            WITH_NOTHING(ABS)
            WITH_NOTHING(SQRT)
            WITH_NOTHING(SETTLE)
        case 2 * RIFFLE_DO_STORE: EACH_VECTOR operand[k] = values[k]; break;
        case 2 * RIFFLE_DO_PREFETCH:
            EACH_VECTOR if (k * WIDTH % CACHE_LINE == 0)
                prefetch((uintptr_t)&operand[k] + RIFFLE_LOOKAHEAD_BYTES);
            break;
        default: return;
        }
    }
}

static void run_in_registers(const riffle_instruction *steps, size_t groups)
{
    const size_t group_bytes = RIFFLE_GROUP * LANE_BYTES, block_bytes = MOST_VECTORS * WIDTH;
    size_t offset = 0;
    for (; offset + block_bytes <= groups * group_bytes; offset += block_bytes)
        run_block(steps, offset, MOST_VECTORS);
    for (; block_bytes > group_bytes && offset < groups * group_bytes; offset += group_bytes)
        run_block(steps, offset, min_size(MOST_VECTORS, group_bytes / WIDTH));
}

#endif
#endif
