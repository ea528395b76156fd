/* Programs that share a launch, and a program between a matrix product and a top-k. The program
 * runs in the product's kernel, in place of its store. Top-k needs whole blocks to agree, so it
 * takes the results a slab of columns at a time, and then chooses among the slabs' winners. */
#include "backend/fused.h"

#include "backend/gpu/matmul.h"
#include "backend/gpu/sweep.h"
#include "backend/scratch.h"

enum { SLAB_BYTES = SWEEP_ITEMS + 1 };

/* The product starts only at multiples of the first. The second keeps the winners few. */
enum { COLUMN_STEP = 256, LEAST_COLUMNS_PER_K = 16 };

/* The last slab also takes the columns that are left over. */
typedef struct slabs {
    size_t count, width, last_width;
    riffle_address results, winners, winner_indices, finalists, inner_scratch;
    riffle_inner_top_k usual, last, final;
} slabs;

static riffle_status carve_slabs(const riffle_device *device, const riffle_fused_job *job,
                                 const riffle_plan *plan, riffle_address *rest, slabs *own)
{
    size_t bytes = job->order.bytes;
    own->width = round_up(
        max_size(plan->parameters[SLAB_BYTES] / bytes / job->rows, LEAST_COLUMNS_PER_K * job->k),
        COLUMN_STEP);
    own->count = max_size(1, job->columns / own->width);
    own->last_width = job->columns - (own->count - 1) * own->width;
    size_t winners = own->count * job->rows * job->k;
    own->results = riffle_carve(rest, job->rows * own->last_width * bytes);
    own->winners = riffle_carve(rest, winners * bytes);
    own->finalists = riffle_carve(rest, winners * bytes);
    own->winner_indices = riffle_carve(rest, winners * sizeof(int64_t));
    TRY(riffle_plan_inner_top_k(device, job, job->rows, min_size(own->width, own->last_width),
                                &own->usual));
    TRY(riffle_plan_inner_top_k(device, job, job->rows, own->last_width, &own->last));
    TRY(riffle_plan_inner_top_k(device, job, job->rows, own->count * job->k, &own->final));
    own->inner_scratch = riffle_carve(
        rest, max_size(own->usual.plan.scratch_bytes,
                       max_size(own->last.plan.scratch_bytes, own->final.plan.scratch_bytes)));
    return RIFFLE_OK;
}

static riffle_status plan_fused(const riffle_device *device, const void *description,
                                riffle_plan *plan)
{
    const riffle_fused_job *job = description;
    if (job->reduces)
        return riffle_plan_row_slabs(device, (riffle_fused_job *)job, plan->parameters[SLAB_BYTES],
                                     plan);
    if (!job->has_product && !job->k)
        return riffle_gpu_plan_chains(device, job->sweeps, job->sweep_count, plan);
    TRY(riffle_gpu_plan_sweep(device, job->sweeps,
                              riffle_blocks_for(plan, job->sweeps->program.count), 0, plan));
    riffle_address rest = {0};
    slabs measured;
    if (job->k) TRY(carve_slabs(device, job, plan, &rest, &measured));
    plan->scratch_bytes = rest.offset;
    return RIFFLE_OK;
}

typedef struct slab_launch {
    const riffle_fused_job *job;
    riffle_address results;
    size_t first, width;
} slab_launch;

static riffle_status fill_slab(riffle_gpu_sweep *sweep)
{
    const slab_launch *slab = sweep->context;
    const riffle_fused_job *job = slab->job;
    riffle_source *source = &sweep->source;
    riffle_source_print(source, "#define EPILOGUE_PARAMETERS , BUFFER(slab), u64 slab_first, u64 "
                                "slab_width, u64 all_columns, u64 rows_before PARAMETERS_0\n"
                                "#define EPILOGUE(row, column, value) do { const u64 element = "
                                "(rows_before + (row)) * all_columns + (column); ");
    if (job->has_product)
        riffle_source_print(source, "const %s incoming = (value); ",
                            riffle_device_type_name(job->product.out_type));
    riffle_source_print(source, "(void)element; EVALUATE_0(element, true) ");
    if (slab->results.memory)
        riffle_source_print(
            source, "POINTER(%s, slab)[(row) * slab_width + ((column) - slab_first)] = FIRST; ",
            riffle_device_type_name(riffle_result_type(&job->sweeps->program, 0)));
    riffle_source_print(source, "} while (0)\n");
    riffle_arguments arguments = {0};
    if (!job->has_product) riffle_pass_number(&arguments, job->rows * slab->width);
    riffle_pass_all(&arguments, &slab->results, 1,
                    (uint64_t[]){slab->first, slab->width, job->columns, job->product.first_row},
                    4);
    if (!job->has_product)
        return riffle_source_launch(source, sweep->queue, &sweep->variant, "fill_slab",
                                    riffle_blocks_for(sweep->plan, job->rows * slab->width),
                                    sweep->plan->parameters[SWEEP_BLOCK_SIZE], &arguments);
    riffle_source_pass(source, &arguments);
    return riffle_gpu_matmul_columns(sweep->queue, &job->product, &job->product_plan, slab->first,
                                     slab->width, &(riffle_matmul_epilogue){source, &arguments});
}

static riffle_status run_slab(riffle_queue *queue, const riffle_plan *plan, slab_launch slab)
{
    return riffle_gpu_run_sweeps(
        fill_slab, "slabs.cl",
        &(riffle_gpu_sweep){(riffle_gpu_queue *)queue, slab.job->sweeps, plan, .context = &slab}, 1,
        RIFFLE_PROGRAM_ARGUMENTS);
}

static riffle_status choose_among_slabs(riffle_queue *queue, const riffle_fused_job *job,
                                        const riffle_plan *plan, slabs *own)
{
    riffle_variant variant = riffle_sweep_variant("slabs.cl", plan, NULL);
    riffle_define_words(&variant, job->order.bytes);
    const riffle_address addresses[] = {own->winners, own->finalists, own->winner_indices,
                                        job->indices};
    const uint64_t numbers[] = {job->rows, job->k, own->count, own->width};
    riffle_arguments arguments = {0};
    riffle_pass_all(&arguments, addresses, COUNT_OF(addresses), numbers, COUNT_OF(numbers));
    size_t results = job->rows * job->k, block_size = plan->parameters[SWEEP_BLOCK_SIZE];
    TRY(riffle_gpu_launch((riffle_gpu_queue *)queue, &variant, "line_up_winners",
                          riffle_blocks_for(plan, own->count * results), block_size, &arguments));
    TRY(riffle_run_inner_top_k(queue->device, queue, &own->final, own->finalists, job->best,
                               job->indices, own->inner_scratch));
    return riffle_gpu_launch((riffle_gpu_queue *)queue, &variant, "trace_winners",
                             riffle_blocks_for(plan, results), block_size, &arguments);
}

static riffle_status run_fused(riffle_queue *queue, const void *description,
                               const riffle_plan *plan, riffle_address scratch)
{
    const riffle_fused_job *job = description;
    if (job->reduces) return riffle_run_row_slabs(queue->device, queue, job, scratch);
    if (!job->has_product && !job->k)
        return riffle_gpu_run_chains(queue, job->sweeps, job->sweep_count, plan, scratch);
    if (!job->k) return run_slab(queue, plan, (slab_launch){job, job->slab, 0, job->columns});
    slabs own;
    TRY(carve_slabs(queue->device, job, plan, &scratch, &own));
    for (size_t s = 0, results = job->rows * job->k; s < own.count; s++) {
        bool last = s + 1 == own.count;
        TRY(run_slab(
            queue, plan,
            (slab_launch){job, own.results, s * own.width, last ? own.last_width : own.width}));
        TRY(riffle_run_inner_top_k(
            queue->device, queue, last ? &own.last : &own.usual, own.results,
            own.count == 1 ? job->best
                           : riffle_advance(own.winners, s * results * job->order.bytes),
            own.count == 1 ? job->indices
                           : riffle_advance(own.winner_indices, s * results * sizeof(int64_t)),
            own.inner_scratch));
    }
    return own.count == 1 ? RIFFLE_OK : choose_among_slabs(queue, job, plan, &own);
}

const riffle_kernel riffle_gpu_fused = {{3,
                                         {[SWEEP_BLOCK_SIZE] = {"block_size", 1, 1024},
                                          [SWEEP_ITEMS] = {"items_per_thread", 1, 32768},
                                          [SLAB_BYTES] = {"slab_bytes", 1, (size_t)1 << 40}}},
                                        plan_fused,
                                        run_fused};
