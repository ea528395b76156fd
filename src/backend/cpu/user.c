/* A caller's function, over its tiles. */
#include "backend/user.h"

#include "backend/cpu/cpu.h"
#include "base/pool.h"

#include <stdatomic.h>

typedef struct user_work {
    const riffle_user_job *job;
    void *const *arrays;
    atomic_size_t next;
    _Atomic riffle_status status;
} user_work;

/* Tiles are taken as they come, since only the caller knows what each costs. */
static void run_tiles(void *context, size_t worker)
{
    (void)worker;
    user_work *work = context;
    const riffle_user_job *job = work->job;
    for (size_t begin; (begin = atomic_fetch_add(&work->next, job->tile)) < job->count;) {
        riffle_status status = job->function(job->context, work->arrays, begin,
                                             min_size(begin + job->tile, job->count));
        if (status != RIFFLE_OK) work->status = status;
    }
}

static riffle_status plan_user(const riffle_device *device, const void *description,
                               riffle_plan *plan)
{
    (void)device;
    const riffle_user_job *job = description;
    plan->tiles = riffle_threads_for(divide_up(job->count, job->tile), 1);
    return job->function ? RIFFLE_OK
                         : riffle_fail(RIFFLE_ERROR_ARGUMENT,
                                       "%s needs a function to run on the CPU", job->name);
}

static riffle_status run_user(riffle_queue *queue, const void *description, const riffle_plan *plan,
                              riffle_address scratch)
{
    (void)scratch;
    const riffle_user_job *job = description;
    void *arrays[RIFFLE_MAX_KERNEL_ARRAYS];
    for (size_t a = 0; a < job->array_count; a++)
        arrays[a] = riffle_host_pointer(job->arrays[a].address);
    riffle_status status;
    if (job->tile == job->count) {
        status = job->function(job->context, arrays, 0, job->count);
    } else {
        user_work work = {job, arrays};
        riffle_parallel(run_tiles, &work, plan->tiles);
        status = work.status;
    }
    if (status == RIFFLE_OK) return status;
    return riffle_cpu_report(
        queue, riffle_fail(status, "launch: %s failed with status %d", job->name, (int)status));
}

const riffle_kernel riffle_cpu_user = {.plan = plan_user, .run = run_user};
