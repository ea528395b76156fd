/* Launches kernels/quantize.cl. */
#include "backend/gpu/gpu.h"

#include <stdio.h>

enum { BLOCK_SIZE, ITEMS_PER_THREAD };

/* Enough work between atomic operations that they do not show. */
enum { MEASURED_TILES = 16, MEASURED_ROWS = 64, LEAST_COLUMNS = 1024, LEAST_LINE = 64 };

static size_t tile_of(const riffle_plan *plan)
{
    return plan->parameters[BLOCK_SIZE] * plan->parameters[ITEMS_PER_THREAD];
}

static bool has_long_lines(const riffle_quantize_job *job, const riffle_plan *plan)
{
    return job->inner >= max_size(LEAST_LINE, plan->parameters[BLOCK_SIZE]);
}

static size_t columns_of(const riffle_quantize_job *job)
{
    return round_up(LEAST_COLUMNS, job->channels * job->inner);
}

static riffle_status plan_quantize(const riffle_device *device, const void *description,
                                   riffle_plan *plan)
{
    const riffle_quantize_job *job = description;
    size_t block_size = plan->parameters[BLOCK_SIZE];
    if (job->code != RIFFLE_OP_CALIBRATE) {
        plan->tiles = divide_up(max_size(job->count, job->channels), tile_of(plan));
    } else {
        size_t columns = columns_of(job);
        plan->tiles =
            has_long_lines(job, plan)
                ? job->count / job->inner * divide_up(job->inner, MEASURED_TILES * tile_of(plan))
                : divide_up(divide_up(job->count, MEASURED_ROWS * columns) * columns, block_size);
        plan->scratch_bytes = job->channels * sizeof(uint64_t);
    }
    return riffle_gpu_check_launch((const riffle_gpu *)device,
                                   max_size(plan->tiles, job->channels / block_size + 1),
                                   block_size, 8);
}

static riffle_status pass_job(riffle_gpu_queue *queue, const riffle_quantize_job *job,
                              riffle_address ranges, riffle_arguments *arguments)
{
    const riffle_address arrays[] = {job->x, job->q, job->scales, job->zero_points, ranges};
    riffle_pass_all(arguments, arrays, COUNT_OF(arrays), NULL, 0);
    size_t words = riffle_fault_words(max_size(job->count, job->channels));
    TRY(riffle_faults_reserve(queue, 2 * words));
    for (size_t i = 0; i < 2; i++) {
        riffle_checked_input input = riffle_quantize_input(job, i);
        riffle_pass_address(arguments, riffle_faults_add(queue, &input, words));
    }
    const uint64_t numbers[] = {job->count, job->channels, job->inner, job->is_signed ? 0x80 : 0};
    riffle_pass_all(arguments, NULL, 0, numbers, COUNT_OF(numbers));
    return RIFFLE_OK;
}

static riffle_status run_quantize(riffle_queue *base, const void *description,
                                  const riffle_plan *plan, riffle_address scratch)
{
    riffle_gpu_queue *queue = (riffle_gpu_queue *)base;
    const riffle_quantize_job *job = description;
    size_t block_size = plan->parameters[BLOCK_SIZE];
    riffle_variant variant = {.file = "quantize.cl"};
    snprintf(variant.defines, sizeof variant.defines,
             "#define BLOCK_SIZE %zu\n#define ITEMS %zu\n#define REAL_BYTES %zu\n#define "
             "MEASURED_TILES %d\n#define MEASURED_ROWS %d\n",
             block_size, plan->parameters[ITEMS_PER_THREAD], job->real_bytes, MEASURED_TILES,
             MEASURED_ROWS);
    riffle_arguments arguments = {0};
    TRY(pass_job(queue, job, scratch, &arguments));
    if (job->code != RIFFLE_OP_CALIBRATE)
        return riffle_gpu_launch(queue, &variant, riffle_signatures[job->code].operation,
                                 plan->tiles, block_size, &arguments);

    size_t channel_blocks = divide_up(job->channels, block_size);
    TRY(riffle_gpu_launch(queue, &variant, "clear_ranges", channel_blocks, block_size, &arguments));
    riffle_arguments measuring = arguments;
    bool by_lines = has_long_lines(job, plan);
    if (!by_lines) riffle_pass_number(&measuring, columns_of(job));
    if (job->count)
        TRY(riffle_gpu_launch(queue, &variant, by_lines ? "measure_lines" : "measure_columns",
                              plan->tiles, block_size, &measuring));
    return riffle_gpu_launch(queue, &variant, "choose_parameters", channel_blocks, block_size,
                             &arguments);
}

const riffle_kernel riffle_gpu_quantize = {
    .parameters = {2,
                   {[BLOCK_SIZE] = {"block_size", 1, 1024},
                    [ITEMS_PER_THREAD] = {"items_per_thread", 1, 32768}}},
    .plan = plan_quantize,
    .run = run_quantize,
};
