/* Programs over the same rows, run in turn on a slab of them while that is in the cache. No result
 * depends on the number of rows, so the bits are those of running each on the whole. */
#include "backend/cpu/stages.h"

#include "backend/cpu/sweep.h"
#include "backend/scratch.h"

typedef struct worker {
    riffle_program_array *arrays;
    char *slab;
    riffle_address evaluator;
} worker;

typedef struct stages_work {
    const riffle_fused_job *job;
    riffle_address scratch;
    size_t worker_bytes;
} stages_work;

static worker carve_worker(const riffle_fused_job *job, riffle_address *rest)
{
    size_t arrays = 0, evaluator_bytes = 0;
    for (size_t s = 0; s < job->sweep_count; s++) {
        arrays = max_size(arrays, job->sweeps[s].program.array_count);
        evaluator_bytes =
            max_size(evaluator_bytes, riffle_evaluator_scratch(&job->sweeps[s].program));
    }
    worker own = {riffle_carve_host(rest, arrays * sizeof *own.arrays)};
    own.slab = riffle_carve_host(rest, job->slab_bytes);
    own.evaluator = riffle_carve(rest, evaluator_bytes);
    return own;
}

static size_t worker_bytes(const riffle_fused_job *job)
{
    riffle_address rest = {0};
    carve_worker(job, &rest);
    return rest.offset;
}

static riffle_address from_row(const worker *own, riffle_address address, size_t row,
                               ptrdiff_t stride)
{
    return address.memory ? riffle_advance(address, row * (size_t)stride)
                          : (riffle_address){own->slab, address.offset};
}

static void run_stage(const riffle_fused_job *job, const worker *own, size_t stage, size_t first,
                      size_t rows)
{
    const riffle_program *whole = &job->sweeps[stage].program;
    riffle_sweep_job part = job->sweeps[stage];
    part.program.arrays = own->arrays;
    part.program.count = whole->count / job->rows * rows;
    for (const riffle_step *step = whole->steps; step < whole->steps + whole->step_count; step++) {
        if (step->array == RIFFLE_NO_ARRAY) continue;
        riffle_program_array *array = &own->arrays[step->array];
        *array = whole->arrays[step->array];
        array->address = from_row(
            own, array->address, first,
            riffle_row_stride(array, whole->count, job->rows, riffle_type_bytes(step->type)));
        array->shape[0] = array->shape[0] / job->rows * rows;
    }
    if (riffle_folds(&part)) {
        size_t results = part.outer / job->rows;
        part.out =
            from_row(own, part.out, first, (ptrdiff_t)(results * riffle_type_bytes(part.out_type)));
        part.outer = results * rows;
    }
    bool streams = job->streams && stage + 1 == job->sweep_count;
    riffle_plan alone = {{[SWEEP_STREAM_PERCENT] = streams ? 0 : SWEEP_MOST_PERCENT}, .tiles = 1};
    (riffle_folds(&part) ? &riffle_cpu_reduce : &riffle_cpu_elementwise)
        ->run(NULL, &part, &alone, own->evaluator);
}

static void run_share(void *context, size_t share, size_t begin, size_t end)
{
    const stages_work *work = context;
    const riffle_fused_job *job = work->job;
    riffle_address rest = riffle_advance(work->scratch, share * work->worker_bytes);
    worker own = carve_worker(job, &rest);
    for (size_t row = begin; row < end; row += job->slab_rows)
        for (size_t stage = 0; stage < job->sweep_count; stage++)
            run_stage(job, &own, stage, row, min_size(job->slab_rows, end - row));
}

/* The last stage has whole rows, and is planned as if it ran alone. */
riffle_status riffle_plan_stages(const riffle_device *device, riffle_fused_job *job,
                                 riffle_plan *plan)
{
    const riffle_sweep_job *last = &job->sweeps[job->sweep_count - 1];
    const riffle_program *program = &last->program;
    riffle_plan alone;
    TRY(riffle_plan_operation(
        device,
        &(riffle_operation){last->name,
                            riffle_folds(last) ? RIFFLE_OP_REDUCE : RIFFLE_OP_ELEMENTWISE,
                            {max_size(program->widest, 1), floor_log2(program->count)},
                            NULL,
                            last},
        &alone));
    job->streams =
        !riffle_folds(last) && riffle_should_stream(&alone, 2 * program->count * program->widest);
    riffle_plan_sweep(job->sweeps, 0, plan);
    plan->tiles = min_size(max_size(plan->tiles, alone.tiles), job->rows);
    plan->scratch_bytes = plan->tiles * worker_bytes(job);
    return RIFFLE_OK;
}

void riffle_run_stages(const riffle_fused_job *job, const riffle_plan *plan, riffle_address scratch)
{
    riffle_parallel_shares(run_share, &(stages_work){job, scratch, worker_bytes(job)}, job->rows,
                           plan->tiles);
}
