/* What the launches of the operations on sorted data share; see kernels/keys.cl. */
#ifndef RIFFLE_GPU_WALKERS_H
#define RIFFLE_GPU_WALKERS_H

#include "backend/gpu/gpu.h"
#include "backend/scratch.h"
#include "backend/sorted.h"

enum { WALK_BLOCK_SIZE, WALK_ITEMS };

#define WALK_PARAMETERS                                                   \
    {                                                                     \
        2,                                                                \
        {                                                                 \
            [WALK_BLOCK_SIZE] = {"block_size", 1, 1024}, [WALK_ITEMS] = { \
                "items_per_thread",                                       \
                1,                                                        \
                32768                                                     \
            }                                                             \
        }                                                                 \
    }

typedef struct riffle_walk {
    riffle_gpu_queue *queue;
    const riffle_keyed *job;
    const riffle_plan *plan;
    riffle_address scratch;
    riffle_variant variant;
} riffle_walk;

/* What goes into a program besides its file. */
typedef struct riffle_walk_source {
    const char *file;
    unsigned long arithmetic; /* a bit for each type */
    const char *definitions;  /* null, or a few short lines */
    const char *comparison;   /* null, or the user's source */
} riffle_walk_source;

/* Puts the source together, and has `launch` go on from there. */
riffle_status riffle_run_walk(riffle_status (*launch)(riffle_walk *), riffle_walk_source source,
                              riffle_queue *queue, const riffle_keyed *job, const riffle_plan *plan,
                              riffle_address scratch);

/* At least one. */
static inline size_t riffle_walkers_for(const riffle_plan *plan, size_t items)
{
    return max_size(divide_up(items, plan->parameters[WALK_ITEMS]), 1);
}

/* Sets the blocks of the largest launch, and refuses one that the device cannot run. */
riffle_status riffle_plan_walk(const riffle_device *device, size_t items, riffle_plan *plan);

/* A kernel's parameters are KEY_PARAMETERS, then lists, addresses and numbers. */
typedef struct riffle_walk_arguments {
    const riffle_list *lists[3];
    size_t address_count, number_count;
    const riffle_address *addresses;
    const uint64_t *numbers;
} riffle_walk_arguments;

#define ADDRESSES(...)                                            \
    .address_count = COUNT_OF(((riffle_address[]){__VA_ARGS__})), \
    .addresses = ((riffle_address[]){__VA_ARGS__})
#define NUMBERS(...) \
    .number_count = COUNT_OF(((uint64_t[]){__VA_ARGS__})), .numbers = ((uint64_t[]){__VA_ARGS__})

riffle_status riffle_launch_walkers(const riffle_walk *walk, const char *kernel, size_t items,
                                    const riffle_walk_arguments *given);
#define LAUNCH_WALKERS(walk, kernel, items, ...) \
    riffle_launch_walkers(walk, kernel, items, &(riffle_walk_arguments){__VA_ARGS__})

/* The words in which a kernel reports an index up to `most`. */
riffle_status riffle_log_input(const riffle_walk *walk, riffle_checked_input input, size_t most,
                               riffle_address *faults);
/* Those for too many results, which are at most `most`; null if `out` has no name. */
riffle_status riffle_log_output(const riffle_walk *walk, const riffle_list *out, size_t most,
                                riffle_address *faults);

/* Checks the length, and with `verify` the order of each row. */
riffle_status riffle_check_rows(const riffle_walk *walk, const riffle_list *list, size_t rows,
                                bool verify);

static inline riffle_status riffle_check_input(const riffle_walk *walk, const riffle_list *list)
{
    return riffle_check_rows(walk, list, 1, walk->job->verify);
}

/* Another operation as one step of this one. Planning gives the scratch that it needs. */
riffle_status riffle_plan_nested(const riffle_device *device, const riffle_operation *operation,
                                 size_t *scratch_bytes);
riffle_status riffle_run_nested(const riffle_walk *walk, const riffle_operation *operation);

/* Likewise for the running sums of 64-bit counts, in place. */
riffle_status riffle_plan_sums(const riffle_device *device, size_t count, size_t *scratch_bytes);
riffle_status riffle_run_sums(const riffle_walk *walk, riffle_address counts, size_t count);

#endif
