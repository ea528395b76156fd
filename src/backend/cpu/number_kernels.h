/* The CPU's kernels for arithmetic: one table per instruction set and type. They take any
 * alignment and check no arguments. */
#ifndef RIFFLE_CPU_NUMBER_KERNELS_H
#define RIFFLE_CPU_NUMBER_KERNELS_H

#include "backend/program.h"

/* Steps run on whole groups of elements, so that they have no tails. */
#define RIFFLE_GROUP ((size_t)64)

/* The most elements that a program computes at a time. It is also the leaf of the tree in which
 * floats are summed, and therefore cannot be tuned. */
#define RIFFLE_TILE ((size_t)1024)

/* Bit k of `moving` is clear if operand k is one group that repeats. `out` may be an operand. */
typedef void riffle_step_kernel(const char *a, const char *b, const char *c, char *out,
                                size_t groups, unsigned moving);

/* A leaf's floats are added into that many running sums, eight at a time into each, and at its end
 * four, two and one. */
#define RIFFLE_SUM_LANES ((size_t)16)

/* What a run of steps does to the value in its registers. */
typedef enum riffle_register_code {
    RIFFLE_DO_END,
    RIFFLE_DO_LOAD,
    RIFFLE_DO_STORE,
    RIFFLE_DO_SETTLE_AND_STORE,
    RIFFLE_DO_SUM_AND_END, /* into each tile's running sums */
    RIFFLE_DO_PREFETCH,
    RIFFLE_DO_HOLD, /* loads the array into a bank instead, and prefetches */
    RIFFLE_DO_ADD,
    RIFFLE_DO_SUBTRACT,
    RIFFLE_DO_SUBTRACT_FROM,
    RIFFLE_DO_MULTIPLY,
    RIFFLE_DO_DIVIDE,
    RIFFLE_DO_DIVIDE_INTO,
    RIFFLE_DO_MINIMUM,
    RIFFLE_DO_MAXIMUM,
    RIFFLE_DO_NEGATE,
    RIFFLE_DO_ABS,
    RIFFLE_DO_SQRT,
    RIFFLE_DO_SETTLE,
    RIFFLE_DO_ADD_INTEGERS,
    RIFFLE_DO_SUBTRACT_INTEGERS,
    RIFFLE_DO_SUBTRACT_FROM_INTEGERS,
    RIFFLE_DO_MULTIPLY_INTEGERS
} riffle_register_code;

/* What a core reads from memory in the time that one line takes to arrive, and some more. */
#define RIFFLE_LOOKAHEAD_BYTES 6144

/* Beside the latest value, banks of registers can hold others that are needed again. */
#define RIFFLE_MOST_BANKS 2

/* What an instruction's other value is. Only loading, adding, subtracting and multiplying floats
 * take one that is joined to a number. */
typedef enum riffle_operand_form {
    RIFFLE_OF_ARRAY,
    RIFFLE_OF_BANK,                                          /* plus its number */
    RIFFLE_PLUS_NUMBER = RIFFLE_OF_BANK + RIFFLE_MOST_BANKS, /* these two are added to the above */
    RIFFLE_TIMES_NUMBER = 2 * RIFFLE_PLUS_NUMBER,
    RIFFLE_OF_NUMBER = 3 * RIFFLE_PLUS_NUMBER,
    RIFFLE_OPERAND_FORMS
} riffle_operand_form;

#define RIFFLE_CODE_IN_FORM(code, form) (RIFFLE_OPERAND_FORMS * (code) + (form))

typedef struct riffle_instruction {
    uintptr_t array;
    uint64_t number; /* its bits */
    uint16_t code;   /* a RIFFLE_CODE_IN_FORM */
    uint16_t source; /* for the evaluator */
} riffle_instruction;

/* Partial results, of riffle_partial_type, and for argmin and argmax their indices. */
typedef struct riffle_partials {
    char *values;
    int64_t *indices; /* or null */
} riffle_partials;

typedef struct riffle_number_kernels {
    riffle_step_kernel *functions[RIFFLE_FUNCTION_COUNT];
    riffle_step_kernel *casts[RIFFLE_BYTES]; /* by the result's type */

    /* Gives the result of each row, of 1 to RIFFLE_TILE elements. If they are parts of a longer
     * one, only the first of the best gets its index. */
    void (*fold_rows)(riffle_fold fold, const char *x, size_t rows, size_t length, bool are_parts,
                      riffle_partials results);
    /* Folds rows `first_row`, `first_row` + 1, ..., which start `stride` elements apart, into the
     * result of each column. */
    void (*fold_columns)(riffle_fold fold, const char *x, size_t rows, size_t stride, size_t width,
                         riffle_partials results, int64_t first_row);
    /* Only for floats. Adds 1, 2, 4 or 8 rows as the terms of a leaf's lane, or RIFFLE_SUM_LANES as
     * its lanes, to `start`, which may be `out`. */
    void (*sum_down)(const char *x, size_t rows, size_t stride, size_t width, const char *start,
                     char *out);
    /* Between numbers and the keys of a minimum or maximum. `to` may be `from`. */
    void (*to_keys)(riffle_fold fold, const char *from, char *to, size_t count);
    void (*from_keys)(riffle_fold fold, const char *from, char *to, size_t count);

    /* Only for i64 and f64. Scans each row from the partial result `start`, by sums, or else by
     * maxima of i64. Returns the last row's inclusive result. `to` may be `from`. */
    uint64_t (*scan)(bool sums, bool exclusive, const char *from, char *to, size_t rows,
                     size_t length, uint64_t start);
    /* Only for f64. Elements outside the bins get `bin_count`. */
    void (*find_bins)(const riffle_bins *bins, size_t bin_count, const char *x, size_t count,
                      uint32_t *found);
    /* Only for u32 and u64, and for all types of their widths. */
    void (*run_in_registers)(const riffle_instruction *instructions, size_t groups);
    size_t banks;
    /* Only for unsigned integers. Returns how many it kept, and may clobber the rest of `count`. */
    size_t (*keep)(const char *mask, const char *x, size_t count, char *out,
                   size_t lookahead_bytes);
} riffle_number_kernels;

#endif
