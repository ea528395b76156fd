/* Turning runs of a program's steps into instructions that keep values in registers. */
#ifndef RIFFLE_CPU_TRANSLATE_H
#define RIFFLE_CPU_TRANSLATE_H

#include "backend/cpu/number_kernels.h"

/* A step's value for the tile that starts at element i is at base + i * stride. */
typedef struct riffle_place {
    uintptr_t base;
    char *tail;    /* where its last few elements are instead */
    uint64_t bits; /* if it repeats */
    uint8_t stride, bytes;
    bool repeats;              /* one group, made when the evaluator starts */
    bool is_early;             /* gathered before all steps, into a slot that none before it uses */
    bool is_exact;             /* a float whose bits show, even if it is a NaN */
    bool is_inlined;           /* a run computes it anew within each instruction that uses it */
    bool is_fetched;           /* ahead, by a run */
    uint8_t moving;            /* as its kernel wants it */
    uint16_t last_run;         /* the last step of the run that this one starts, or 0 */
    uint16_t last_inlined_use; /* of the steps that are inlined and use it */
    riffle_step_kernel *kernel;
    union {
        riffle_instruction *instructions; /* of that run */
        struct riffle_band *band;         /* of a load, or null */
    };
} riffle_place;

/* For a step: holding each operand, a load, the arithmetic, settling a NaN, a store and an end. An
 * array that is read has a prefetch instead. */
#define RIFFLE_MOST_INSTRUCTIONS 7

/* Finds the runs, given everything else about the places. Only a run's last step has a store. Each
 * instruction's `source` is then the step whose place is its operand, or RIFFLE_NO_STEP, and the
 * evaluator sets its `array` from that. */
void riffle_translate(const riffle_program *program, riffle_place *places, riffle_instruction *room,
                      bool looks_ahead);

#endif
