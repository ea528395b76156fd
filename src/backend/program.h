/* A program computes values element by element. Every elementwise operation is one, and so is the
 * input of a reduction, scan, selection or histogram. Fusing operations joins their programs. */
#ifndef RIFFLE_BACKEND_PROGRAM_H
#define RIFFLE_BACKEND_PROGRAM_H

#include "backend/operation.h"

#include <riffle/reduce.h>

/* All but the last two are functions in gpu/kernels/arithmetic.cl, which the CPU compiles too. */
#define RIFFLE_EACH_FUNCTION(ENTRY)  \
    ENTRY(ADD, add, 2)               \
    ENTRY(SUBTRACT, subtract, 2)     \
    ENTRY(MULTIPLY, multiply, 2)     \
    ENTRY(DIVIDE, divide, 2)         \
    ENTRY(MINIMUM, minimum, 2)       \
    ENTRY(MAXIMUM, maximum, 2)       \
    ENTRY(EQUAL, equal, 2)           \
    ENTRY(NOT_EQUAL, not_equal, 2)   \
    ENTRY(LESS, less, 2)             \
    ENTRY(LESS_EQUAL, less_equal, 2) \
    ENTRY(AND, both, 2)              \
    ENTRY(OR, either, 2)             \
    ENTRY(XOR, one_of, 2)            \
    ENTRY(NEGATE, negate, 1)         \
    ENTRY(ABS, abs, 1)               \
    ENTRY(SQRT, sqrt, 1)             \
    ENTRY(EXP, exp, 1)               \
    ENTRY(LOG, log, 1)               \
    ENTRY(NARROW, narrow, 1)         \
    ENTRY(COPY, copy, 1)             \
    ENTRY(WHERE, where, 3)

#define RIFFLE_STEP_CODE(CODE, name, operands) RIFFLE_STEP_##CODE,
typedef enum riffle_step_code {
    RIFFLE_EACH_FUNCTION(RIFFLE_STEP_CODE) RIFFLE_FUNCTION_COUNT,
    RIFFLE_STEP_CAST = RIFFLE_FUNCTION_COUNT,
    RIFFLE_STEP_LOAD,
    RIFFLE_STEP_CONSTANT,
    RIFFLE_STEP_INCOMING /* the element of a matrix product; only ever the first step */
} riffle_step_code;

static inline size_t riffle_operand_count(riffle_step_code code)
{
#define RIFFLE_STEP_OPERANDS(CODE, name, operands) (operands),
    static const unsigned char counts[RIFFLE_STEP_INCOMING + 1] = {
        RIFFLE_EACH_FUNCTION(RIFFLE_STEP_OPERANDS) 1};
    return counts[code];
}

#define RIFFLE_NO_STEP UINT16_MAX
#define RIFFLE_NO_ARRAY UINT16_MAX

typedef struct riffle_step {
    uint64_t bits; /* of a constant */
    uint8_t code;
    uint8_t type;         /* of its value */
    uint8_t operand_type; /* the one whose function it is */
    uint8_t unused;
    uint16_t operands[3]; /* earlier steps; a mask comes last */
    uint16_t array;       /* that a load reads, or that any other step's value is stored to */
    uint16_t slot;        /* steps whose values are needed together have different ones */
    uint16_t last_use;    /* RIFFLE_NO_STEP for a result, and wherever it is not known */
} riffle_step;

/* Where element i lies. With rank 0 the array is dense; only loads have another. */
typedef struct riffle_program_array {
    riffle_address address;
    size_t rank;
    size_t shape[RIFFLE_MAX_RANK];
    ptrdiff_t strides[RIFFLE_MAX_RANK];
} riffle_program_array;

static inline bool riffle_is_one_element(const riffle_program_array *array)
{
    return array->rank == 1 && array->strides[0] == 0;
}

typedef struct riffle_program {
    riffle_step *steps;
    riffle_program_array *arrays;
    size_t count;          /* of elements */
    riffle_address length; /* if present, the number in use, which nobody has checked yet */
    uint16_t step_count, array_count, slot_count;
    uint16_t results[2];  /* the steps whose values the operation takes, or RIFFLE_NO_STEP */
    uint16_t widest;      /* the bytes of the largest value */
    uint16_t given_count; /* of the steps that compute nothing */
    uint16_t unused;
} riffle_program;

/* What a program may use on a device; the rest is the kernel's own. */
#define RIFFLE_PROGRAM_ARGUMENTS 80

static inline riffle_type riffle_result_type(const riffle_program *program, size_t result)
{
    return program->steps[program->results[result]].type;
}

/* Bins of f64 values. Edge e is e * step + low, with roundings to f32 where NumPy has them. */
typedef struct riffle_bins {
    double low, high, step, scale;
    uint32_t narrow_product, narrow_edge;
} riffle_bins;

/* The job of every operation that runs a program over its elements.
 *
 *   elementwise  the program's own stores are all
 *   reduce       result 0 has the shape [outer, length, inner], and `out` lacks the middle axis
 *   scan         result 0 and `out` have the shape [outer, length]
 *   select       result 0 is the mask; the elements are result 1 or, without one, `items`
 *   take         result 0 is a 64-bit index along the middle axis of `items`, [outer, length,
 * inner] histogram    result 0 is an f64 for `bins`, or else a 64-bit index of a count
 */
typedef struct riffle_sweep_job {
    riffle_program program;
    const char *name, *argument; /* of the public function, and of its input */
    riffle_address out;
    size_t outer, length, inner;
    riffle_type out_type;
    riffle_fold fold;
    uint32_t gives_indices, exclusive;
    uint64_t bits; /* the start of an exclusive scan, as result 0's type; or take's fill */
    riffle_address items, out_length, fill;
    size_t item_bytes;         /* of one element */
    ptrdiff_t item_strides[2]; /* for take, of the first two axes; the last is dense */
    size_t capacity;           /* of `out` for select; for take, `length` plus 1 if it fills */
    riffle_bins bins;          /* `length` of them; a step of 0 for integers */
} riffle_sweep_job;

/* Whether it ends in a reduction or a scan. */
static inline bool riffle_folds(const riffle_sweep_job *job) { return job->out_type; }

static inline bool riffle_is_float(riffle_type type)
{
    return type >= RIFFLE_F16 && type <= RIFFLE_F64;
}

static inline bool riffle_is_half(riffle_type type)
{
    return type == RIFFLE_F16 || type == RIFFLE_BF16;
}

/* The type in which steps compute. */
static inline riffle_type riffle_working_type(riffle_type type)
{
    return riffle_is_half(type) ? RIFFLE_F32 : type;
}

static inline bool riffle_is_integer(riffle_type type)
{
    return type >= RIFFLE_U8 && type <= RIFFLE_I64;
}

static inline bool riffle_is_signed(riffle_type type)
{
    return riffle_is_integer(type) && (type - RIFFLE_U8) % 2;
}

/* `bytes` is 1, 2, 4 or 8. */
static inline riffle_type riffle_integer_type(size_t bytes, bool is_signed)
{
    return (riffle_type)(RIFFLE_U8 + 2 * floor_log2(bytes) + is_signed);
}

/* What a fold accumulates: a sum, or a signed key of which the greatest wins. */
static inline riffle_type riffle_partial_type(riffle_type type, riffle_fold fold)
{
    return fold != RIFFLE_SUM      ? riffle_integer_type(riffle_type_bytes(type), true)
           : riffle_is_float(type) ? type
                                   : RIFFLE_I64;
}

/* The fold that combines partial results. */
static inline riffle_fold riffle_partial_fold(riffle_fold fold)
{
    return fold == RIFFLE_SUM ? RIFFLE_SUM : RIFFLE_MAX;
}

/* Too few elements for a second thread, and so for any tuning row to matter. */
#define RIFFLE_BRIEF_COUNT ((size_t)16384)

/* Evenly spaced numbers in host memory, or with a stride of 0, one that repeats. */
typedef struct riffle_line {
    const char *start;
    ptrdiff_t stride;
} riffle_line;

/* These work now, without a job, on 1 to that many numbers in host memory. They return false, and
 * do nothing, until riffle_cpu_devices has succeeded. The first takes no half floats, and the
 * others may decline any work. */
bool riffle_cpu_reduce_brief(riffle_type type, riffle_fold fold, bool gives_indices, const char *x,
                             size_t count, char *out);
bool riffle_cpu_apply_brief(riffle_step_code code, riffle_type type, riffle_line a, riffle_line b,
                            size_t count, riffle_type result, char *out);
bool riffle_cpu_select_brief(const char *mask, const char *x, size_t bytes, size_t count, char *out,
                             size_t capacity, char *out_length);

#endif
