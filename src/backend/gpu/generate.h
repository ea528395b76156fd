/* Device source from programs. For program n, and for the kernel files that follow it:
 *
 *   PARAMETERS_n               its parameters, each after a comma
 *   EACH_OF_n(BUFFER, NUMBER)  the same, as calls of those macros with their names
 *   COUNT_n                    the elements in use; none if the length is bad, which is then
 * reported EVALUATE_n(i, storing)     declares the values of element i, of which FIRST and SECOND
 * are results
 *
 * EACH_PROGRAM(STORE, FOLD) calls one of those with each n, and a program that folds also gets the
 * macros of print_fold. All this is printed only for the compiler. A launch finds its kernel by the
 * programs' key. Numbers go as arguments while there is room, so changing one compiles nothing. */
#ifndef RIFFLE_GPU_GENERATE_H
#define RIFFLE_GPU_GENERATE_H

#include "backend/gpu/gpu.h"

#include <stdio.h>

typedef struct riffle_source {
    char *text; /* the launcher's own, which follows the programs */
    size_t length, capacity;
    const riffle_sweep_job *jobs;
    size_t job_count, spare_arguments;
    const char *part; /* null, or a file that follows each program, with OWN(name) as name_n */
    char *key;        /* all that the programs' source depends on; it lies after the text */
    size_t key_bytes;
    riffle_arguments arguments;
} riffle_source;

/* How many arguments a program cannot do without. */
size_t riffle_needed_arguments(const riffle_program *program);

/* Starts with the programs of `jobs`. A success needs a riffle_source_close. */
riffle_status riffle_source_open(riffle_source *source, riffle_gpu_queue *queue,
                                 const riffle_sweep_job *jobs, size_t job_count,
                                 size_t argument_room);
void riffle_source_close(riffle_source *source);

void riffle_print_programs(FILE *file, const riffle_source *source);

/* `source` may be null. */
static inline riffle_variant riffle_variant_of(const char *file, const riffle_source *source)
{
    return (riffle_variant){file, .generated = source ? source->text : NULL,
                            .programs = source && source->job_count ? source : NULL};
}

/* There is room for a few lines. */
PRINTF_LIKE(2, 3) void riffle_source_print(riffle_source *source, const char *format, ...);

/* Its name in kernels. */
const char *riffle_device_type_name(riffle_type type);

void riffle_source_pass(const riffle_source *source, riffle_arguments *arguments);

/* Launches with the programs' arguments after the kernel's own. */
riffle_status riffle_source_launch(const riffle_source *source, riffle_gpu_queue *queue,
                                   const riffle_variant *variant, const char *kernel, size_t groups,
                                   size_t group_size, riffle_arguments *arguments);

#endif
