#include "backend/gpu/sweep.h"

#include <stdio.h>

riffle_variant riffle_sweep_variant(const char *file, const riffle_plan *plan,
                                    const riffle_source *source)
{
    riffle_variant variant = {.file = file, .generated = source ? source->text : NULL};
    snprintf(variant.defines, sizeof variant.defines, "#define BLOCK_SIZE %zu\n#define ITEMS %zu\n",
             plan->parameters[SWEEP_BLOCK_SIZE], max_size(plan->parameters[SWEEP_ITEMS], 1));
    return variant;
}

riffle_status riffle_gpu_run_sweeps(riffle_launcher *launch, const char *file,
                                    riffle_gpu_sweep *sweep, size_t job_count)
{
    sweep->job_count = job_count;
    TRY(riffle_source_open(&sweep->source, sweep->queue, sweep->job, job_count));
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

riffle_address riffle_sweep_faults(riffle_gpu_sweep *sweep, riffle_opcode code)
{
    riffle_checked_input input = riffle_sweep_input(code, sweep->job, 1);
    return riffle_faults_add(sweep->queue, &input,
                             riffle_fault_words(sweep->job->program.count + 1));
}

void riffle_define_words(riffle_variant *variant, size_t word_bytes)
{
    size_t length = strlen(variant->defines);
    snprintf(variant->defines + length, sizeof variant->defines - length,
             "#define WORD_BYTES %zu\n", word_bytes);
}

void riffle_print_fold(riffle_gpu_sweep *sweep)
{
    const riffle_sweep_job *job = sweep->job;
    riffle_source *source = &sweep->source;
    riffle_type type = riffle_result_type(&job->program, 0);
    const char *name = riffle_device_type_name(type), *out = riffle_device_type_name(job->out_type);
    const char *partial = riffle_device_type_name(riffle_partial_type(type, job->fold));
    riffle_source_print(source, "typedef %s partial;\ntypedef %s result;\n#define INDICES %u\n",
                        partial, out, job->gives_indices);
    if (job->fold == RIFFLE_SUM)
        riffle_source_print(
            source,
            "#define NOTHING 0\n#define TO_PARTIAL(x) (partial)(x)\n#define TO_VALUE(x) (x)\n"
            "#define COMBINE(a, b) (partial)((%s)(a) + (b))\n",
            riffle_is_float(type) ? name : "u64");
    else
        riffle_source_print(source,
                            "#define NOTHING (partial)LOWEST_SIGNED(%zu)\n#define TO_PARTIAL(x) "
                            "%s_key(x, %d, INDICES)\n"
                            "#define TO_VALUE(x) %s_of_key(x, %d)\n#define COMBINE MAX\n",
                            8 * riffle_type_bytes(type), name, -(job->fold == RIFFLE_MIN), name,
                            -(job->fold == RIFFLE_MIN));
    riffle_source_print(source,
                        riffle_is_half(job->out_type)
                            ? "#define TO_RESULT(x) %s_of_f32(TO_VALUE(x))\n"
                            : "#define TO_RESULT(x) (%s)TO_VALUE(x)\n",
                        out);
}
