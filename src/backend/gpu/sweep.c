#include "backend/gpu/sweep.h"

#include <stdio.h>

riffle_variant riffle_sweep_variant(const char *file, const riffle_plan *plan,
                                    const riffle_source *source)
{
    riffle_variant variant = riffle_variant_of(file, source);
    snprintf(variant.defines, sizeof variant.defines, "#define BLOCK_SIZE %zu\n#define ITEMS %zu\n",
             plan->parameters[SWEEP_BLOCK_SIZE], max_size(plan->parameters[SWEEP_ITEMS], 1));
    return variant;
}

riffle_status riffle_gpu_run_sweeps(riffle_launcher *launch, const char *file,
                                    riffle_gpu_sweep *sweep, size_t job_count, size_t argument_room)
{
    sweep->job_count = job_count;
    TRY(riffle_source_open(&sweep->source, sweep->queue, sweep->job, job_count, argument_room));
    sweep->variant = riffle_sweep_variant(file, sweep->plan, &sweep->source);
    riffle_status status = launch(sweep);
    riffle_source_close(&sweep->source);
    return status;
}

riffle_status riffle_gpu_plan_sweep(const riffle_device *device, const riffle_sweep_job *job,
                                    size_t blocks, size_t local_bytes, riffle_plan *plan)
{
    const riffle_gpu *gpu = (const riffle_gpu *)device;
    for (size_t s = 0; s < job->program.step_count; s++)
        if (job->program.steps[s].type == RIFFLE_F64 && gpu->lacks_doubles)
            return riffle_fail(RIFFLE_ERROR_UNAVAILABLE, "this needs f64, which %s lacks",
                               device->info.name);
    plan->tiles = blocks;
    return riffle_gpu_check_launch(gpu, blocks, plan->parameters[SWEEP_BLOCK_SIZE], local_bytes);
}

riffle_address riffle_sweep_faults(riffle_gpu_queue *queue, const riffle_sweep_job *job,
                                   riffle_opcode code)
{
    riffle_checked_input input = riffle_sweep_input(code, job, 1);
    return riffle_faults_add(queue, &input, riffle_fault_words(job->program.count + 1));
}

void riffle_define_words(riffle_variant *variant, size_t word_bytes)
{
    size_t length = strlen(variant->defines);
    snprintf(variant->defines + length, sizeof variant->defines - length,
             "#define WORD_BYTES %zu\n", word_bytes);
}
