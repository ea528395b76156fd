/* A reduction along the rows of a product, a slab of rows at a time. The order of a sum does not
 * depend on the number of rows, so the bits are those of reducing the whole. */
#include "backend/fused.h"
#include "backend/scratch.h"

/* Fewer would not repay reading all of b. */
enum { LEAST_ROWS = 96 };

/* The two jobs for some rows. It must not move. */
typedef struct slab {
    riffle_fused_job fill;
    riffle_sweep_job reduce;
    riffle_step load;
    riffle_program_array array;
} slab;

static size_t result_bytes(const riffle_fused_job *job)
{
    return riffle_type_bytes(riffle_result_type(&job->sweeps->program, 0));
}

static riffle_address from_row(riffle_address array, size_t row, size_t row_bytes)
{
    return array.memory ? riffle_advance(array, row * row_bytes) : array;
}

static void narrow_fill(size_t first, size_t rows, slab *own)
{
    riffle_matmul_job *product = &own->fill.product;
    own->fill.reduces = false;
    product->first_row = first;
    own->fill.rows = product->rows = rows;
    product->a = from_row(product->a, first, product->depth * riffle_type_bytes(product->a_type));
    for (riffle_matmul_channels *side = product->channels;
         side < product->channels + RIFFLE_MATMUL_SIDES; side++) {
        if (side->spread != RIFFLE_FOR_EACH_ROW) continue;
        side->scales = from_row(side->scales, first, sizeof(float));
        side->zero_points = from_row(side->zero_points, first, 1);
    }
}

static void describe_slab(const riffle_fused_job *job, size_t first, size_t rows,
                          riffle_address results, slab *own)
{
    own->fill = *job;
    own->fill.slab = results;
    narrow_fill(first, rows, own);
    size_t count = rows * job->columns, bytes = result_bytes(job);
    own->load = (riffle_step){.code = RIFFLE_STEP_LOAD,
                              .type = (uint8_t)riffle_result_type(&job->sweeps->program, 0),
                              .last_use = RIFFLE_NO_STEP};
    own->array = (riffle_program_array){results};
    own->reduce = *job->sweeps;
    own->reduce.program = (riffle_program){&own->load,
                                           &own->array,
                                           count,
                                           .step_count = 1,
                                           .array_count = 1,
                                           .slot_count = 1,
                                           .results = {0, RIFFLE_NO_STEP},
                                           .widest = (uint16_t)bytes,
                                           .given_count = 1};
    own->reduce.outer = rows;
    own->reduce.out = from_row(own->reduce.out, first, riffle_type_bytes(own->reduce.out_type));
}

static riffle_status plan_slab(const riffle_device *device, const riffle_fused_job *job,
                               size_t rows, riffle_slab_plans *plans)
{
    slab own;
    describe_slab(job, 0, rows, (riffle_address){&own}, &own);
    size_t size_class = floor_log2(rows * job->columns);
    TRY(riffle_plan_operation(device,
                              &(riffle_operation){"matmul",
                                                  RIFFLE_OP_MATMUL,
                                                  {riffle_type_bytes(job->product.b_type), rows},
                                                  NULL,
                                                  &own.fill.product},
                              &plans->product));
    own.fill.product_plan = plans->product;
    TRY(riffle_plan_operation(
        device,
        &(riffle_operation){
            "fused", RIFFLE_OP_FUSED, {job->sweeps->program.widest, size_class}, NULL, &own.fill},
        &plans->fill));
    return riffle_plan_operation(
        device,
        &(riffle_operation){
            own.reduce.name, RIFFLE_OP_REDUCE, {result_bytes(job), size_class}, NULL, &own.reduce},
        &plans->reduce);
}

riffle_status riffle_plan_row_slabs(const riffle_device *device, riffle_fused_job *job,
                                    size_t slab_bytes, riffle_plan *plan)
{
    size_t row_bytes = max_size(1, job->columns * result_bytes(job));
    size_t rows = job->slab_rows =
        min_size(job->rows, max_size(LEAST_ROWS, slab_bytes / row_bytes));
    size_t most = 0;
    for (size_t is_last = 0; is_last < 2; is_last++) {
        riffle_slab_plans *plans = &job->slab_plans[is_last];
        TRY(plan_slab(device, job, is_last ? (job->rows - 1) % rows + 1 : rows, plans));
        most = max_size(most, max_size(plans->fill.scratch_bytes, plans->reduce.scratch_bytes));
        plan->tiles = max_size(plan->tiles, max_size(plans->fill.tiles, plans->reduce.tiles));
    }
    plan->scratch_bytes = round_up(rows * row_bytes, CACHE_LINE) + most;
    return RIFFLE_OK;
}

riffle_status riffle_run_row_slabs(const riffle_device *device, riffle_queue *queue,
                                   const riffle_fused_job *job, riffle_address scratch)
{
    riffle_address results =
        riffle_carve(&scratch, job->slab_rows * job->columns * result_bytes(job));
    for (size_t first = 0; first < job->rows; first += job->slab_rows) {
        const riffle_slab_plans *plans = &job->slab_plans[first + job->slab_rows >= job->rows];
        slab own;
        describe_slab(job, first, min_size(job->slab_rows, job->rows - first), results, &own);
        own.fill.product_plan = plans->product;
        TRY(device->backend->kernels[RIFFLE_OP_FUSED]->run(queue, &own.fill, &plans->fill,
                                                           scratch));
        TRY(device->backend->kernels[RIFFLE_OP_REDUCE]->run(queue, &own.reduce, &plans->reduce,
                                                            scratch));
    }
    return RIFFLE_OK;
}
