/* Running a program a tile at a time, with its values in the first-level cache. */
#ifndef RIFFLE_CPU_EVALUATE_H
#define RIFFLE_CPU_EVALUATE_H

#include "backend/cpu/cpu.h"
#include "backend/cpu/number_kernels.h"

/* Enough for the program of any single call. */
#define RIFFLE_EVALUATOR_ROOM ((size_t)48 << 10)

typedef enum riffle_storing {
    RIFFLE_SKIP_STORES, /* for the first of two passes */
    RIFFLE_STORE,
    RIFFLE_STREAM_STORES /* around the caches; ends with the kernels' `fence` */
} riffle_storing;

/* One for each thread, on its stack. */
typedef struct riffle_evaluator {
    _Alignas(CACHE_LINE) char room[RIFFLE_EVALUATOR_ROOM];
    const riffle_program *program;
    struct riffle_place *places;
    char *slots;
    size_t computed_steps, passes; /* a run of steps is one pass */
    riffle_storing storing;
    bool looks_ahead, gathers_early;
    bool takes_any_count;           /* of elements: there is one pass, and it works in the arrays */
    size_t most_summed;             /* tiles, for riffle_evaluate_into_sums */
    riffle_instruction *last_store; /* of result 0, if that could be a sum instead */
    const char *results[2];         /* the latest tile's */
} riffle_evaluator;

/* What each evaluator needs besides its own room; usually nothing. */
size_t riffle_evaluator_scratch(const riffle_program *program);

void riffle_evaluator_start(riffle_evaluator *evaluator, const riffle_program *program,
                            riffle_storing storing, char *scratch);

/* Computes up to RIFFLE_TILE elements, or more where the evaluator `takes_any_count` or the program
 * only reads. `incoming` has as many, if the program takes any. */
void riffle_evaluate_with(riffle_evaluator *evaluator, size_t begin, size_t count,
                          const char *incoming);

/* Whether the program only reads dense arrays. Any number of elements can then be evaluated. */
static inline bool riffle_only_reads(const riffle_program *program)
{
    bool only = program->step_count == program->array_count;
    for (size_t s = 0; only && s < program->step_count; s++)
        only = program->steps[s].code == RIFFLE_STEP_LOAD && !program->arrays[s].rank;
    return only;
}

/* Whether it stores to an array that it reads. If not, an element may be evaluated twice. */
bool riffle_stores_in_place(const riffle_program *program);

/* Gives the first result. */
static inline const char *riffle_evaluate(riffle_evaluator *evaluator, size_t begin, size_t count)
{
    riffle_evaluate_with(evaluator, begin, count, NULL);
    return evaluator->results[0];
}

#define RIFFLE_MOST_SUMMED ((size_t)32)

/* Evaluates whole tiles of floats, each straight into the RIFFLE_SUM_LANES running sums of a leaf,
 * which start at zero. The evaluator's `most_summed` is 0 unless the program ends in a run that
 * can. */
void riffle_evaluate_into_sums(riffle_evaluator *evaluator, size_t begin, size_t tiles, char *sums);

/* A cast of exactly `count` <= RIFFLE_TILE numbers. Any integer may go to bool or to another
 * integer, and any float to another. */
void riffle_convert(riffle_type from_type, const char *from, riffle_type to_type, char *to,
                    size_t count);

static inline const riffle_number_kernels *riffle_numbers(riffle_type type)
{
    return riffle_this_cpu.numbers[type];
}

/* Or null. */
static inline riffle_step_kernel *riffle_kernel_for(riffle_step_code code, riffle_type type,
                                                    riffle_type result)
{
    const riffle_number_kernels *kernels = riffle_numbers(type);
    return code == RIFFLE_STEP_CAST ? kernels->casts[result] : kernels->functions[code];
}

/* On exactly `count` elements of one or two arrays. */
void riffle_run_kernel(riffle_step_kernel *kernel, const char *a, const char *b, unsigned moving,
                       size_t bytes, size_t count, char *out, size_t out_bytes);

#endif
