/* A caller's statements, as the body of a kernel. */
#include "backend/user.h"

#include "backend/gpu/sweep.h"

#include <stdio.h>

enum { BYTES_PER_ARRAY = 160 };

static riffle_status plan_user(const riffle_device *device, const void *description,
                               riffle_plan *plan)
{
    const riffle_user_job *job = description;
    if (!*job->source)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s needs source to run on %s", job->name,
                           device->info.name);
    plan->tiles = riffle_blocks_for(plan, job->count);
    return riffle_gpu_check_launch((const riffle_gpu *)device, plan->tiles,
                                   plan->parameters[SWEEP_BLOCK_SIZE], 0);
}

static void print_user(riffle_source *source, const riffle_user_job *job)
{
    riffle_source_print(source, RIFFLE_ARITHMETIC_MARK "0\n#define PARAMETERS");
    for (size_t a = 0; a < job->array_count; a++)
        riffle_source_print(source, " , BUFFER(p%zu)", a);
    riffle_source_print(source, "\n#define ARGUMENTS");
    for (int declaring = 0; declaring < 2; declaring++) {
        for (size_t a = 0; a < job->array_count; a++) {
            riffle_type type = (riffle_type)job->arrays[a].type;
            const char *name = riffle_device_type_name(type == RIFFLE_BYTES ? RIFFLE_U8 : type);
            if (!declaring)
                riffle_source_print(source, " , POINTER(%s, p%zu)", name, a);
            else if (a < job->read_count)
                riffle_source_print(source, ", GLOBAL const %s *in%zu", name, a);
            else
                riffle_source_print(source, ", GLOBAL %s *out%zu", name, a - job->read_count);
        }
        riffle_source_print(source,
                            declaring ? ")\n{\n#line 1\n%s\n}\n"
                                      : "\nFUNCTION void user_statements(u64 i%.0s",
                            job->source);
    }
}

static riffle_status run_user(riffle_queue *queue, const void *description, const riffle_plan *plan,
                              riffle_address scratch)
{
    (void)scratch;
    const riffle_user_job *job = description;
    riffle_source source = {.capacity =
                                strlen(job->source) + BYTES_PER_ARRAY * (job->array_count + 1)};
    if (!(source.text = riffle_cached_malloc(source.capacity))) return RIFFLE_ERROR_MEMORY;
    print_user(&source, job);
    riffle_pass_number(&source.arguments, job->count);
    for (size_t a = 0; a < job->array_count; a++)
        riffle_pass_address(&source.arguments, job->arrays[a].address);
    riffle_variant variant = riffle_sweep_variant("user.cl", plan, &source);
    riffle_status status =
        riffle_gpu_launch((riffle_gpu_queue *)queue, &variant, "user", plan->tiles,
                          plan->parameters[SWEEP_BLOCK_SIZE], &source.arguments);
    riffle_source_close(&source);
    return status == RIFFLE_OK
               ? status
               : riffle_fail(status, "launch: %s: %s", job->name, riffle_last_error());
}

const riffle_kernel riffle_gpu_user = {SWEEP_PARAMETERS(2), plan_user, run_user};
