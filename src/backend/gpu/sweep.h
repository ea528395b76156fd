/* What the launches of the operations that run a program share. */
#ifndef RIFFLE_GPU_SWEEP_H
#define RIFFLE_GPU_SWEEP_H

#include "backend/gpu/generate.h"

enum { SWEEP_BLOCK_SIZE, SWEEP_ITEMS };

#define SWEEP_PARAMETERS(count)                                             \
    {                                                                       \
        count,                                                              \
        {                                                                   \
            [SWEEP_BLOCK_SIZE] = {"block_size", 1, 1024}, [SWEEP_ITEMS] = { \
                "items_per_thread",                                         \
                1,                                                          \
                32768                                                       \
            }                                                               \
        }                                                                   \
    }

typedef struct riffle_gpu_sweep {
    riffle_gpu_queue *queue;
    const riffle_sweep_job *job;
    const riffle_plan *plan;
    riffle_address scratch;
    const void *context; /* the launcher's own */
    size_t job_count;
    riffle_source source;
    riffle_variant variant;
} riffle_gpu_sweep;

/* Opens the programs' source, and has `launch` go on from there. */
typedef riffle_status riffle_launcher(riffle_gpu_sweep *sweep);
riffle_status riffle_gpu_run_sweeps(riffle_launcher *launch, const char *file,
                                    riffle_gpu_sweep *sweep, size_t job_count,
                                    size_t argument_room);

static inline riffle_status riffle_gpu_run_sweep(riffle_launcher *launch, const char *file,
                                                 riffle_queue *queue, const riffle_sweep_job *job,
                                                 const riffle_plan *plan, riffle_address scratch)
{
    return riffle_gpu_run_sweeps(launch, file,
                                 &(riffle_gpu_sweep){(riffle_gpu_queue *)queue, job, plan, scratch},
                                 1, RIFFLE_PROGRAM_ARGUMENTS);
}

/* For programs that only store or end in a reduction. They share each launch. */
riffle_status riffle_gpu_plan_chains(const riffle_device *device, const riffle_sweep_job *jobs,
                                     size_t count, riffle_plan *plan);
riffle_status riffle_gpu_run_chains(riffle_queue *queue, const riffle_sweep_job *jobs, size_t count,
                                    const riffle_plan *plan, riffle_address scratch);

/* `source` may be null. */
riffle_variant riffle_sweep_variant(const char *file, const riffle_plan *plan,
                                    const riffle_source *source);

/* Sets the blocks of a launch, and refuses one that the device cannot run. */
riffle_status riffle_gpu_plan_sweep(const riffle_device *device, const riffle_sweep_job *job,
                                    size_t blocks, size_t local_bytes, riffle_plan *plan);

static inline size_t riffle_blocks_for(const riffle_plan *plan, size_t count)
{
    return divide_up(count, plan->parameters[SWEEP_BLOCK_SIZE] * plan->parameters[SWEEP_ITEMS]);
}

/* The words in which the kernel reports its own kind of fault. */
riffle_address riffle_sweep_faults(riffle_gpu_queue *queue, const riffle_sweep_job *job,
                                   riffle_opcode code);

/* Gives the kernel its type `word`. */
void riffle_define_words(riffle_variant *variant, size_t word_bytes);

static inline riffle_status riffle_launch_sweep(riffle_gpu_sweep *sweep, const char *kernel,
                                                size_t blocks, const riffle_address *addresses,
                                                size_t address_count, const uint64_t *numbers,
                                                size_t number_count)
{
    riffle_arguments arguments = {0};
    riffle_pass_all(&arguments, addresses, address_count, numbers, number_count);
    return riffle_source_launch(&sweep->source, sweep->queue, &sweep->variant, kernel, blocks,
                                sweep->plan->parameters[SWEEP_BLOCK_SIZE], &arguments);
}

#define LAUNCH_SWEEP(sweep, kernel, blocks, addresses, numbers)                         \
    riffle_launch_sweep(sweep, kernel, blocks, addresses, COUNT_OF(addresses), numbers, \
                        COUNT_OF(numbers))

#endif
