/* Launches kernels/matmul.cl. */
#include "backend/gpu/matmul.h"

#include "backend/gpu/generate.h"

#include <stdio.h>

enum { BLOCK_SIZE, THREADS_ACROSS, ROWS_PER_THREAD, COLUMNS_PER_THREAD };

enum { STEP_WORDS = 16, PACKED_PER_THREAD = 64 };

static size_t tile_rows(const riffle_plan *plan)
{
    return plan->parameters[BLOCK_SIZE] / plan->parameters[THREADS_ACROSS] *
           plan->parameters[ROWS_PER_THREAD];
}

static size_t tile_columns(const riffle_plan *plan)
{
    return plan->parameters[THREADS_ACROSS] * plan->parameters[COLUMNS_PER_THREAD];
}

static size_t count_blocks(const riffle_matmul_job *job, const riffle_plan *plan, size_t columns)
{
    if (job->only_packs)
        return divide_up(riffle_matmul_packed_words(job),
                         plan->parameters[BLOCK_SIZE] * PACKED_PER_THREAD);
    return divide_up(job->rows, tile_rows(plan)) * divide_up(columns, tile_columns(plan));
}

static riffle_status plan_matmul(const riffle_device *device, const void *description,
                                 riffle_plan *plan)
{
    const riffle_matmul_job *job = description;
    size_t block_size = plan->parameters[BLOCK_SIZE], across = plan->parameters[THREADS_ACROSS];
    if (block_size % across)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "threads_across is %zu, which does not divide block_size, %zu", across,
                           block_size);
    plan->tiles = count_blocks(job, plan, job->columns);
    size_t lines = tile_rows(plan) + tile_columns(plan) + 1;
    return riffle_gpu_check_launch((const riffle_gpu *)device, plan->tiles, block_size,
                                   lines * (4 * STEP_WORDS + 8));
}

static riffle_status pass_faults(riffle_gpu_queue *queue, const riffle_matmul_job *job,
                                 riffle_arguments *arguments)
{
    size_t words = riffle_fault_words(max_size(job->rows, job->columns));
    if (riffle_matmul_has_integers(job))
        TRY(riffle_faults_reserve(queue, RIFFLE_MATMUL_CHECKS * words));
    for (size_t check = 0; check < RIFFLE_MATMUL_CHECKS; check++) {
        riffle_checked_input input = riffle_matmul_input(job, check);
        riffle_pass_address(arguments, input.capacity ? riffle_faults_add(queue, &input, words)
                                                      : (riffle_address){0});
    }
    return RIFFLE_OK;
}

/* As the kernel's MM_LAYOUT, MM_SPREAD and MM_FLIP read it. */
static uint64_t describe_side(const riffle_matmul_job *job, size_t side,
                              riffle_matmul_layout layout, riffle_type type)
{
    return layout | job->channels[side].spread << 2 | (type == RIFFLE_I8 ? 0x80 : 0);
}

static const char *result_type(const riffle_matmul_job *job)
{
    return job->out_type == RIFFLE_F32   ? "float"
           : job->out_type == RIFFLE_I32 ? "int"
                                         : riffle_type_name(job->out_type);
}

riffle_status riffle_gpu_matmul_columns(riffle_gpu_queue *queue, const riffle_matmul_job *job,
                                        const riffle_plan *plan, size_t first_column,
                                        size_t columns, const riffle_matmul_epilogue *epilogue)
{
    const size_t *parameters = plan->parameters;
    riffle_variant variant = riffle_variant_of("matmul.cl", epilogue ? epilogue->source : NULL);
    snprintf(variant.defines, sizeof variant.defines,
             "#define BLOCK_SIZE %zu\n#define MM_ACROSS %zu\n#define ITEMS %zu\n"
             "#define MM_ITEMS_ACROSS %zu\n#define MM_INTEGERS %d\n#define MM_RESULT %s\n"
             "#define MM_SCALES %d\n#define MM_QUANTIZES %d\n#define MM_STEP %d\n"
             "#define MM_SLAB %d\n#define MM_STRIP %d\n",
             parameters[BLOCK_SIZE], parameters[THREADS_ACROSS], parameters[ROWS_PER_THREAD],
             parameters[COLUMNS_PER_THREAD], riffle_matmul_has_integers(job), result_type(job),
             job->out_type != RIFFLE_I32 && job->out_type != RIFFLE_I64,
             riffle_matmul_requantizes(job), STEP_WORDS, RIFFLE_SLAB_WORDS, RIFFLE_STRIP_COLUMNS);

    size_t blocks = count_blocks(job, plan, columns);
    riffle_arguments arguments = {0};
    const riffle_address arrays[] = {job->a, job->b, job->bias,
                                     epilogue ? (riffle_address){0} : job->out};
    const uint64_t numbers[] = {job->rows,
                                job->columns,
                                job->depth,
                                first_column,
                                job->only_packs ? blocks * parameters[BLOCK_SIZE]
                                                : first_column + columns,
                                describe_side(job, RIFFLE_OF_A, job->a_layout, job->a_type),
                                describe_side(job, RIFFLE_OF_B, job->b_layout, job->b_type),
                                describe_side(job, RIFFLE_OF_OUT, 0, job->out_type)};
    riffle_pass_all(&arguments, arrays, COUNT_OF(arrays), numbers, COUNT_OF(numbers));
    for (size_t side = 0; side < RIFFLE_MATMUL_SIDES; side++) {
        riffle_pass_address(&arguments, job->channels[side].scales);
        riffle_pass_address(&arguments, job->channels[side].zero_points);
    }
    TRY(pass_faults(queue, job, &arguments));
    for (size_t i = 0; epilogue && i < epilogue->arguments->count; i++) {
        arguments.kinds[arguments.count] = epilogue->arguments->kinds[i];
        riffle_pass_number(&arguments, epilogue->arguments->values[i]);
    }
    return riffle_gpu_launch(queue, &variant, job->only_packs ? "mm_pack" : "mm_multiply", blocks,
                             parameters[BLOCK_SIZE], &arguments);
}

static riffle_status run_matmul(riffle_queue *queue, const void *description,
                                const riffle_plan *plan, riffle_address scratch)
{
    (void)scratch;
    const riffle_matmul_job *job = description;
    return riffle_gpu_matmul_columns((riffle_gpu_queue *)queue, job, plan, 0, job->columns, NULL);
}

const riffle_kernel riffle_gpu_matmul = {
    .parameters = {4,
                   {[BLOCK_SIZE] = {"block_size", 1, 1024},
                    [THREADS_ACROSS] = {"threads_across", 1, 1024},
                    [ROWS_PER_THREAD] = {"rows_per_thread", 1, 64},
                    [COLUMNS_PER_THREAD] = {"columns_per_thread", 1, 64}}},
    .plan = plan_matmul,
    .run = run_matmul,
};
