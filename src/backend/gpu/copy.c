/* Launches kernels/copy.cl. */
#include "backend/gpu/gpu.h"

#include <stdio.h>

enum { BLOCK_SIZE, ITEMS_PER_THREAD };

static riffle_variant variant_for(size_t word_bytes, const size_t *parameters)
{
    riffle_variant variant = {.file = "copy.cl"};
    snprintf(variant.defines, sizeof variant.defines,
             "#define BLOCK_SIZE %zu\n#define ITEMS %zu\n#define WORD_BYTES %zu\n",
             parameters[BLOCK_SIZE], parameters[ITEMS_PER_THREAD], word_bytes);
    return variant;
}

/* A line that is dense on both sides is one large item. */
static riffle_copy_job with_widest_items(const riffle_copy_job *original)
{
    riffle_copy_job job = *original;
    int last = job.rank - 1;
    if (job.shape[last] == 1 || (job.from_strides[last] == job.to_strides[last] &&
                                 job.to_strides[last] == (ptrdiff_t)job.item_bytes)) {
        job.item_bytes *= job.shape[last];
        job.count /= job.shape[last];
        job.rank--;
    }
    return job;
}

static size_t word_bytes_of(const riffle_copy_job *job)
{
    size_t bits = job->item_bytes | job->from.offset | job->to.offset;
    for (int axis = 0; axis < job->rank; axis++)
        bits |= (size_t)(job->from_strides[axis] | job->to_strides[axis]);
    return riffle_word_bytes(bits);
}

static riffle_status plan_copy(const riffle_device *device, const void *description,
                               riffle_plan *plan)
{
    riffle_copy_job job = with_widest_items(description);
    size_t block_size = plan->parameters[BLOCK_SIZE];
    plan->tiles = divide_up(job.count * job.item_bytes / word_bytes_of(&job),
                            block_size * plan->parameters[ITEMS_PER_THREAD]);
    return riffle_gpu_check_launch((const riffle_gpu *)device, plan->tiles, block_size, 0);
}

static riffle_status run_copy(riffle_queue *queue, const void *description, const riffle_plan *plan,
                              riffle_address scratch)
{
    (void)scratch;
    riffle_copy_job job = with_widest_items(description);
    size_t word_bytes = word_bytes_of(&job);
    riffle_arguments arguments = {0};
    riffle_pass_address(&arguments, job.from);
    riffle_pass_address(&arguments, job.to);
    riffle_pass_number(&arguments, job.count * job.item_bytes / word_bytes);
    if (job.rank > 0) riffle_pass_number(&arguments, job.item_bytes / word_bytes);
    for (int k = 1; job.rank > 0 && k <= RIFFLE_MAX_RANK; k++) {
        int axis = job.rank - k;
        riffle_pass_number(&arguments, axis >= 0 ? job.shape[axis] : 1);
        riffle_pass_number(&arguments, axis >= 0 ? (uint64_t)job.from_strides[axis] : 0);
        riffle_pass_number(&arguments, axis >= 0 ? (uint64_t)job.to_strides[axis] : 0);
    }
    riffle_variant variant = variant_for(word_bytes, plan->parameters);
    return riffle_gpu_launch((riffle_gpu_queue *)queue, &variant,
                             job.rank > 0 ? "copy_strided" : "copy_dense", plan->tiles,
                             plan->parameters[BLOCK_SIZE], &arguments);
}

const riffle_kernel riffle_gpu_copy = {
    .parameters = {2,
                   {[BLOCK_SIZE] = {"block_size", 1, 1024},
                    [ITEMS_PER_THREAD] = {"items_per_thread", 1, 32768}}},
    .plan = plan_copy,
    .run = run_copy,
};
