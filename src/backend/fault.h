/* Faults that only a kernel can find, worded alike on every back end. */
#ifndef RIFFLE_BACKEND_FAULT_H
#define RIFFLE_BACKEND_FAULT_H

#include "backend/program.h"

/* What is wrong with the element at a reported index. */
typedef enum riffle_flaw {
    RIFFLE_FLAW_UNSORTED,
    RIFFLE_FLAW_NAN,
    RIFFLE_FLAW_NOT_FINITE,
    RIFFLE_FLAW_SCALE,
    RIFFLE_FLAW_OFFSET,
    RIFFLE_FLAW_SHORT_SEGMENT,
    RIFFLE_FLAW_INDEX,  /* `capacity` is the first index that is too high */
    RIFFLE_FLAW_EMPTY,  /* the index means nothing */
    RIFFLE_FLAW_NO_ROOM /* the index is the number of results */
} riffle_flaw;

/* Where the number of results is not bounded by the inputs, a device reports no more than this. */
#define RIFFLE_MOST_REPORTED (((size_t)1 << 36) - 1)

/* An input that a kernel checks. Its strings are literals, so it outlives the call. */
typedef struct riffle_checked_input {
    const char *operation, *argument;
    size_t position; /* within a list of arguments, or RIFFLE_NO_INPUT */
    size_t rows, capacity;
    bool descending;
    riffle_flaw flaw;
    size_t first; /* the index of its first element, if it is a part of the argument */
} riffle_checked_input;

/* "a" or "runs[7]". */
typedef struct riffle_argument_name {
    char text[48];
} riffle_argument_name;
riffle_argument_name riffle_name_argument(const char *argument, size_t position);

riffle_checked_input riffle_merge_input(const riffle_merge_job *job, size_t input);

/* Input 0 is for offsets that are out of order, and input 1 for segments shorter than k. */
riffle_checked_input riffle_offsets_input(const riffle_sort_job *job, size_t input);

/* Input 0 is the scales, and input 1 is x. */
riffle_checked_input riffle_quantize_input(const riffle_quantize_job *job, size_t input);

/* Input 0 is for a bad length, and input 1 for what the operation itself may find. */
riffle_checked_input riffle_sweep_input(riffle_opcode code, const riffle_sweep_job *job,
                                        size_t input);

/* The index of the first that is not positive and finite; `count` if there is none. */
size_t riffle_first_bad_scale(const char *scales, size_t count);

/* `index` counts through all rows. */
riffle_status riffle_fail_at(const riffle_checked_input *input, size_t index);
riffle_status riffle_fail_length(const riffle_checked_input *input);

#endif
