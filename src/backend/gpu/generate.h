/* Device source from programs. For program n, and for the kernel files that follow it:
 *
 *   PARAMETERS_n            its parameters, each after a comma
 *   COUNT_n                 the elements in use; none if the length is bad, which is then reported
 *   EVALUATE_n(i, storing)  declares the values of element i, of which FIRST and SECOND are results
 *
 * Numbers go as arguments while there is room, so that changing one compiles nothing. */
#ifndef RIFFLE_GPU_GENERATE_H
#define RIFFLE_GPU_GENERATE_H

#include "backend/gpu/gpu.h"

typedef struct riffle_source {
    char *text;
    size_t length, capacity;
    size_t program_count, spare_arguments;
    riffle_arguments arguments;
} riffle_source;

/* How many arguments a program cannot do without. */
size_t riffle_needed_arguments(const riffle_program *program);

/* Starts with the programs of `jobs`. A success needs a riffle_source_close. */
riffle_status riffle_source_open(riffle_source *source, riffle_gpu_queue *queue,
                                 const riffle_sweep_job *jobs, size_t job_count);
void riffle_source_close(riffle_source *source);

/* There is room for a few lines per program. */
PRINTF_LIKE(2, 3) void riffle_source_print(riffle_source *source, const char *format, ...);

/* The names of a type in kernels, and of the expression that makes one from the u64 `bits`. */
const char *riffle_device_type_name(riffle_type type);
void riffle_source_print_number(riffle_source *source, riffle_type type, const char *bits);

void riffle_source_pass(const riffle_source *source, riffle_arguments *arguments);

/* Launches with the programs' arguments after the kernel's own. */
riffle_status riffle_source_launch(const riffle_source *source, riffle_gpu_queue *queue,
                                   const riffle_variant *variant, const char *kernel, size_t groups,
                                   size_t group_size, riffle_arguments *arguments);

#endif
