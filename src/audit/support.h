/* Errors, memory and text for the tuner and the audit. These are part of the command, which unlike
 * the library may stop when memory runs out. */
#ifndef RIFFLE_AUDIT_SUPPORT_H
#define RIFFLE_AUDIT_SUPPORT_H

#include "base/status.h"

#include <riffle/riffle.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_MISMATCH = 1, EXIT_ERROR = 2 };

#define fail(...) riffle_fail(RIFFLE_ERROR_ARGUMENT, __VA_ARGS__)

/* The same, for a place in a file. */
#define fail_at(file, line, ...) \
    (riffle_set_error(__VA_ARGS__), fail("%s:%zu: %s", file, (size_t)(line), riffle_last_error()))

/* Returns `memory`, or ends the process if that is null. */
__attribute__((returns_nonnull)) void *or_exit(void *memory);

static inline void *allocate_zeros(size_t count, size_t item_bytes)
{
    return or_exit(calloc(max_size(count, 1), max_size(item_bytes, 1)));
}

/* Makes room for one more in an array that has only ever grown through this function. */
void *with_room(void *items, size_t count, size_t item_bytes);

/* A string for free(). */
PRINTF_LIKE(1, 2) char *format_text(const char *format, ...);

/* Shows control characters as escapes, so that a name cannot drive the terminal. */
void print_plain(FILE *out, const char *text);

/* From 0 up to 1. */
static inline double next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (double)(int64_t)(*state >> 11) / 0x1p53;
}

/* Interpolates between two of the values, of which there is at least one. Reorders them. */
double quantile(double *values, size_t count, double share);

#endif
