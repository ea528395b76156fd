/* What the operations that run a program share: their threads, scratch and length. */
#ifndef RIFFLE_CPU_SWEEP_H
#define RIFFLE_CPU_SWEEP_H

#include "backend/cpu/evaluate.h"
#include "backend/fault.h"
#include "base/pool.h"

#include <stdatomic.h>

enum { SWEEP_THREAD_BYTES, SWEEP_STREAM_PERCENT };
enum { SWEEP_MOST_PERCENT = 1000000 };

#define SWEEP_PARAMETERS(count)                                                              \
    {                                                                                        \
        count,                                                                               \
        {                                                                                    \
            [SWEEP_THREAD_BYTES] = {"thread_bytes", 1, SIZE_MAX}, [SWEEP_STREAM_PERCENT] = { \
                "stream_percent",                                                            \
                0,                                                                           \
                SWEEP_MOST_PERCENT                                                           \
            }                                                                                \
        }                                                                                    \
    }

typedef struct riffle_sweep {
    const riffle_sweep_job *job;
    size_t count; /* of the elements in use */
    size_t threads;
    char *evaluators, *scratch; /* the second is the operation's own */
    size_t evaluator_bytes;
} riffle_sweep;

/* Sets the threads, by the bytes that all steps handle, and the evaluators' scratch. */
static inline void riffle_plan_sweep(const riffle_sweep_job *job, size_t element_bytes,
                                     riffle_plan *plan)
{
    const riffle_program *program = &job->program;
    plan->tiles = riffle_threads_for(
        program->count * (element_bytes + program->widest * min_size(program->step_count, 32)),
        plan->parameters[SWEEP_THREAD_BYTES]);
    plan->scratch_bytes = plan->tiles * riffle_evaluator_scratch(program);
}

/* Fails if the length is bad. */
static inline riffle_status riffle_start_sweep(riffle_sweep *sweep, const riffle_sweep_job *job,
                                               const riffle_plan *plan, riffle_address scratch)
{
    size_t bytes = scratch.memory ? riffle_evaluator_scratch(&job->program) : 0;
    *sweep = (riffle_sweep){job,
                            job->program.count,
                            plan->tiles,
                            riffle_host_pointer(scratch),
                            riffle_element(scratch, plan->tiles, bytes),
                            bytes};
    if (!job->program.length.memory) return RIFFLE_OK;
    memcpy(&sweep->count, riffle_host_pointer(job->program.length), sizeof sweep->count);
    if (sweep->count <= job->program.count) return RIFFLE_OK;
    riffle_checked_input input = riffle_sweep_input(RIFFLE_OP_ELEMENTWISE, job, 0);
    return riffle_fail_length(&input);
}

static inline void riffle_start_worker(riffle_evaluator *evaluator, const riffle_sweep *sweep,
                                       size_t worker, riffle_storing storing)
{
    size_t bytes = sweep->evaluator_bytes;
    riffle_evaluator_start(evaluator, &sweep->job->program, storing,
                           bytes ? sweep->evaluators + worker * bytes : NULL);
}

/* Deals whole tiles of elements to the threads. */
static inline size_t riffle_share_of_tiles(const riffle_sweep *sweep, size_t share)
{
    size_t tiles = divide_up(sweep->count, RIFFLE_TILE);
    return min_size(share_start(tiles, sweep->threads, share) * RIFFLE_TILE, sweep->count);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): declarations */
#define EACH_TILE(begin, count, first, last)                \
    for (size_t begin = (first), count, tiles_end = (last); \
         count = min_size(tiles_end - begin, RIFFLE_TILE), begin < tiles_end; begin += count)
/* NOLINTEND(bugprone-macro-parentheses) */

#define EACH_TILE_OF_SHARE(begin, count, sweep, share)            \
    EACH_TILE (begin, count, riffle_share_of_tiles(sweep, share), \
               riffle_share_of_tiles(sweep, (share) + 1))

static inline void riffle_each_share(riffle_task *task, void *context, const riffle_sweep *sweep)
{
    if (sweep->threads == 1)
        task(context, 0);
    else
        riffle_parallel(task, context, sweep->threads);
}

/* Whether that much traffic is better kept out of the caches. */
static inline bool riffle_should_stream(const riffle_plan *plan, size_t bytes)
{
    return bytes >
           riffle_this_cpu.shared_cache_bytes / 100 * plan->parameters[SWEEP_STREAM_PERCENT];
}

/* Keeps the first flawed index that any thread finds. */
static inline void riffle_lower(atomic_size_t *lowest, size_t index)
{
    size_t known = atomic_load(lowest);
    while (index < known && !atomic_compare_exchange_weak(lowest, &known, index))
        continue;
}

static inline riffle_status riffle_fail_sweep(riffle_opcode code, const riffle_sweep_job *job,
                                              size_t index)
{
    riffle_checked_input input = riffle_sweep_input(code, job, 1);
    return riffle_fail_at(&input, index);
}

/* The body of a riffle_kernel's `run`, which returns the faults that it finds. */
typedef riffle_status riffle_sweeper(const riffle_sweep *sweep, const riffle_plan *plan);

ALWAYS_INLINE riffle_status riffle_run_sweep(riffle_sweeper *sweeper, riffle_queue *queue,
                                             const void *job, const riffle_plan *plan,
                                             riffle_address scratch)
{
    riffle_sweep sweep;
    riffle_status status = riffle_start_sweep(&sweep, job, plan, scratch);
    if (status == RIFFLE_OK) status = sweeper(&sweep, plan);
    return status == RIFFLE_OK ? status : riffle_cpu_report(queue, status);
}

#endif
