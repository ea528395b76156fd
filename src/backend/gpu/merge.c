/* Launches kernels/merge.cl, once for every node of the merge tree. */
#include "backend/gpu/gpu.h"
#include "backend/merge_tree.h"
#include "backend/scratch.h"

#include <stdio.h>

enum { BLOCK_SIZE, ITEMS_PER_THREAD, WALKS };

/* Positions within a tile are 16-bit. */
enum { MOST_TILE_KEYS = 32768 };

typedef struct merge_launch {
    riffle_gpu_queue *queue;
    const riffle_merge_job *job;
    riffle_variant variant;
    size_t block_size, tile_keys;
    riffle_address splits;
    riffle_address faults;  /* of the first input */
    size_t words_per_input; /* 0 if no input is checked */
} merge_launch;

static riffle_variant variant_for(const riffle_merge_job *job, size_t word_bytes,
                                  const size_t *parameters)
{
    size_t walks = parameters[WALKS];
    while (parameters[ITEMS_PER_THREAD] % walks)
        walks--;
    riffle_variant variant = {.file = "merge.cl"};
    snprintf(
        variant.defines, sizeof variant.defines,
        "#define BLOCK_SIZE %zu\n#define ITEMS %zu\n#define KEY_BYTES %zu\n#define FLOAT_KEYS %d\n"
        "#define INDICES %d\n#define WORD_BYTES %zu\n#define VALUE_WORDS %zu\n#define WALKS %zu\n",
        parameters[BLOCK_SIZE], parameters[ITEMS_PER_THREAD], job->order.bytes,
        job->order.infinity != 0, job->indices, word_bytes, job->value_bytes / word_bytes, walks);
    return variant;
}

static size_t tile_keys_of(const riffle_plan *plan)
{
    return plan->parameters[BLOCK_SIZE] * plan->parameters[ITEMS_PER_THREAD];
}

static riffle_address lay_out(const riffle_merge_job *job, const riffle_plan *plan,
                              riffle_address *rest, riffle_run *spare)
{
    *spare = riffle_carve_spare(job, rest);
    return riffle_carve(rest, plan->tiles * sizeof(uint64_t));
}

static riffle_status plan_merge(const riffle_device *device, const void *description,
                                riffle_plan *plan)
{
    const riffle_merge_job *job = description;
    size_t tile_keys = tile_keys_of(plan);
    if (tile_keys > MOST_TILE_KEYS)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "block_size times items_per_thread is %zu; the most is %d", tile_keys,
                           MOST_TILE_KEYS);
    plan->tiles = job->out.capacity ? job->rows * divide_up(job->out.capacity, tile_keys) : 1;
    riffle_address rest = {0};
    riffle_run spare;
    lay_out(job, plan, &rest, &spare);
    plan->scratch_bytes = rest.offset;
    return riffle_gpu_check_launch((const riffle_gpu *)device, plan->tiles,
                                   plan->parameters[BLOCK_SIZE],
                                   (tile_keys + 8) * (job->order.bytes + sizeof(uint16_t)));
}

static void pass_run(riffle_arguments *arguments, const riffle_run *run)
{
    riffle_pass_address(arguments, run->keys);
    riffle_pass_address(arguments, run->values);
    riffle_pass_address(arguments, run->length);
}

static void pass_input(riffle_arguments *arguments, const merge_launch *launch,
                       const riffle_run *run)
{
    pass_run(arguments, run);
    bool checked = launch->words_per_input && run->input != RIFFLE_NO_INPUT;
    riffle_pass_address(
        arguments, checked ? riffle_advance(launch->faults,
                                            run->input * launch->words_per_input * sizeof(uint32_t))
                           : (riffle_address){0});
    riffle_pass_number(arguments, run->capacity);
}

static riffle_status merge_pair(void *context, const riffle_run *a, const riffle_run *b,
                                const riffle_run *out)
{
    const merge_launch *launch = context;
    const riffle_merge_job *job = launch->job;
    if (job->rows * out->capacity == 0 && !out->length.memory) return RIFFLE_OK;
    size_t tiles_per_row = max_size(divide_up(out->capacity, launch->tile_keys), 1),
           tiles = job->rows * tiles_per_row;
    riffle_arguments arguments = {0};
    pass_input(&arguments, launch, a);
    pass_input(&arguments, launch, b);
    pass_run(&arguments, out);
    const uint64_t numbers[] = {job->rows,
                                tiles_per_row,
                                job->verify,
                                (uint64_t)job->order.flip,
                                (uint64_t)job->order.bias,
                                (uint64_t)job->order.infinity};
    riffle_pass_all(&arguments, &launch->splits, 1, numbers, COUNT_OF(numbers));
    if (tiles_per_row > 1)
        TRY(riffle_gpu_launch(launch->queue, &launch->variant, "partition",
                              divide_up(tiles, launch->block_size), launch->block_size,
                              &arguments));
    return riffle_gpu_launch(launch->queue, &launch->variant, "merge_tiles", tiles,
                             launch->block_size, &arguments);
}

/* In the inputs' order, so that the first fault is the one that the CPU would report. */
static riffle_status log_inputs(merge_launch *launch)
{
    const riffle_merge_job *job = launch->job;
    if (!job->verify && !job->out.length.memory) return RIFFLE_OK;
    launch->words_per_input = riffle_fault_words(job->rows * job->out.capacity);
    TRY(riffle_faults_reserve(launch->queue, job->run_count * launch->words_per_input));
    for (size_t r = 0; r < job->run_count; r++) {
        riffle_checked_input input = riffle_merge_input(job, r);
        riffle_address words = riffle_faults_add(launch->queue, &input, launch->words_per_input);
        if (r == 0) launch->faults = words;
    }
    return RIFFLE_OK;
}

static riffle_status run_merge(riffle_queue *queue, const void *description,
                               const riffle_plan *plan, riffle_address scratch)
{
    const riffle_merge_job *job = description;
    size_t alignment = job->value_bytes | job->out.values.offset;
    for (size_t r = 0; r < job->run_count; r++)
        alignment |= job->runs[r].values.offset;
    merge_launch launch = {
        .queue = (riffle_gpu_queue *)queue,
        .job = job,
        .variant = variant_for(job, riffle_word_bytes(alignment), plan->parameters),
        .block_size = plan->parameters[BLOCK_SIZE],
        .tile_keys = tile_keys_of(plan),
    };
    riffle_merge_tree tree = {
        job->order.bytes, job->value_bytes,         job->rows,         job->runs, job->run_count,
        job->out,         .merge_pair = merge_pair, .context = &launch};
    launch.splits = lay_out(job, plan, &scratch, &tree.spare);
    TRY(log_inputs(&launch));
    return riffle_run_merge_tree(&tree);
}

const riffle_kernel riffle_gpu_merge = {
    .parameters = {3,
                   {[BLOCK_SIZE] = {"block_size", 1, 1024},
                    [ITEMS_PER_THREAD] = {"items_per_thread", 1, MOST_TILE_KEYS},
                    [WALKS] = {"walks", 1, 16}}},
    .plan = plan_merge,
    .run = run_merge,
};
