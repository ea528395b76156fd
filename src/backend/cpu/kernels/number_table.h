/* The kernels of the type NUMBER, of the kind KIND, and their table. Included once for each. */
#define BITS LANE_BITS

#include "backend/gpu/kernels/arithmetic.cl"
#include "folds.h"

BINARY(add, NUMBER)
BINARY(subtract, NUMBER)
BINARY(minimum, NUMBER)
BINARY(maximum, NUMBER)
BINARY(equal, u8)
BINARY(not_equal, u8)
BINARY(less, u8)
BINARY(less_equal, u8)
UNARY(negate, NUMBER)
UNARY(abs, NUMBER)

#if KIND == UNSIGNED_KIND
STEP(NAMED(copy_step), NUMBER, NUMBER, A(NUMBER))
STEP(NAMED(where_step), NUMBER, NUMBER,
     (NUMBER)(B(NUMBER) ^ ((A(NUMBER) ^ B(NUMBER)) & -(NUMBER)(MASK != 0))))
#endif

#if KIND != TIME_KIND
BINARY(multiply, NUMBER)
BINARY(divide, NUMBER)
BINARY(both, u8)
BINARY(either, u8)
BINARY(one_of, u8)
CAST(bool, u8, A(NUMBER) != 0)
#endif

#if KIND == UNSIGNED_KIND || KIND == SIGNED_KIND
#include "one_divisor.h"
#endif

#if KIND == FLOAT_KIND
UNARY(sqrt, NUMBER)
#define SPLIT_NAME exp
#include "split_step.h"
#define SPLIT_NAME log
#include "saturate.h"
#include "split_step.h"
#define INTEGER_CASTS(bits)                                                \
    SATURATING_CAST(u##bits, TO_UNSIGNED, bits, 0, HIGHEST_UNSIGNED(bits)) \
    SATURATING_CAST(i##bits, TO_SIGNED, bits, LOWEST_SIGNED(bits), HIGHEST_SIGNED(bits))
#define SIGNED_CAST(bits) NAMED(to_i##bits)
CAST(f32, f32, f32_settle((f32)A(NUMBER)))
CAST(f64, f64, f64_settle((f64)A(NUMBER)))
#if BITS == 32

CAST(bf16, u16, bf16_of_f32(A(f32)))
#else
UNARY(narrow, f32)
#endif
#elif KIND != TIME_KIND
/* Wrapping gives the same bits for a signed result. */
#define INTEGER_CASTS(bits) CAST(u##bits, u##bits, (u##bits)A(NUMBER))
#define SIGNED_CAST(bits) NAMED(to_u##bits)
CAST(f32, f32, (f32)A(NUMBER))
CAST(f64, f64, (f64)A(NUMBER))
#endif

#if KIND != TIME_KIND
INTEGER_CASTS(8)
INTEGER_CASTS(16)
INTEGER_CASTS(32)
INTEGER_CASTS(64)
#endif

static const riffle_number_kernels NAMED(table) = {
    .functions[RIFFLE_STEP_ADD] = NAMED(add_step),
    .functions[RIFFLE_STEP_SUBTRACT] = NAMED(subtract_step),
    .functions[RIFFLE_STEP_MINIMUM] = NAMED(minimum_step),
    .functions[RIFFLE_STEP_MAXIMUM] = NAMED(maximum_step),
    .functions[RIFFLE_STEP_EQUAL] = NAMED(equal_step),
    .functions[RIFFLE_STEP_NOT_EQUAL] = NAMED(not_equal_step),
    .functions[RIFFLE_STEP_LESS] = NAMED(less_step),
    .functions[RIFFLE_STEP_LESS_EQUAL] = NAMED(less_equal_step),
    .functions[RIFFLE_STEP_NEGATE] = NAMED(negate_step),
    .functions[RIFFLE_STEP_ABS] = NAMED(abs_step),
    .fold_rows = NAMED(fold_rows),
    .fold_columns = NAMED(fold_columns),
    .to_keys = NAMED(to_keys),
    .from_keys = NAMED(from_keys),
#if KIND != TIME_KIND
    .functions[RIFFLE_STEP_MULTIPLY] = NAMED(multiply_step),
    .functions[RIFFLE_STEP_AND] = NAMED(both_step),
    .functions[RIFFLE_STEP_OR] = NAMED(either_step),
    .functions[RIFFLE_STEP_XOR] = NAMED(one_of_step),
    .casts[RIFFLE_BOOL] = NAMED(to_bool),
    .casts[RIFFLE_U8] = NAMED(to_u8),
    .casts[RIFFLE_U16] = NAMED(to_u16),
    .casts[RIFFLE_U32] = NAMED(to_u32),
    .casts[RIFFLE_U64] = NAMED(to_u64),
    .casts[RIFFLE_I8] = SIGNED_CAST(8),
    .casts[RIFFLE_I16] = SIGNED_CAST(16),
    .casts[RIFFLE_I32] = SIGNED_CAST(32),
    .casts[RIFFLE_I64] = SIGNED_CAST(64),
    .casts[RIFFLE_F32] = NAMED(to_f32),
    .casts[RIFFLE_F64] = NAMED(to_f64),
#endif
#if KIND == UNSIGNED_KIND || KIND == SIGNED_KIND
    .functions[RIFFLE_STEP_DIVIDE] = NAMED(divide_or_scale),
#endif
#if KIND == UNSIGNED_KIND
    .functions[RIFFLE_STEP_COPY] = NAMED(copy_step),
    .functions[RIFFLE_STEP_WHERE] = NAMED(where_step),
    .keep = keep,
#if BITS >= 32
    .run_in_registers = run_in_registers,

    .banks = BANKS,
#endif
#elif KIND == SIGNED_KIND && BITS == 64
    .scan = scan_integers,
#elif KIND == FLOAT_KIND
    .functions[RIFFLE_STEP_DIVIDE] = NAMED(divide_step),
    .sum_down = NAMED(sum_down),
    .functions[RIFFLE_STEP_SQRT] = NAMED(sqrt_step),
    .functions[RIFFLE_STEP_EXP] = NAMED(exp_step),
    .functions[RIFFLE_STEP_LOG] = NAMED(log_step),
#if BITS == 32
    .casts[RIFFLE_F16] = narrow_to_f16,
    .casts[RIFFLE_BF16] = NAMED(to_bf16),
#else
    .functions[RIFFLE_STEP_NARROW] = NAMED(narrow_step),
    .scan = scan_doubles,
    .find_bins = find_bins,
#endif
#endif
};

#undef INTEGER_CASTS
#undef SIGNED_CAST
#undef NUMBER
#undef KIND
