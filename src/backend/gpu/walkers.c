#include "backend/gpu/walkers.h"

#include "base/embedded.h"

#include <stdio.h>
#include <stdlib.h>

static const char *common_source(void)
{
    const riffle_embedded_file *file = riffle_embedded_kernels;
    while (strcmp(file->name, "keys.cl") != 0)
        file++;
    return file->text;
}

riffle_status riffle_run_walk(riffle_status (*launch)(riffle_walk *), riffle_walk_source source,
                              riffle_queue *queue, const riffle_keyed *job, const riffle_plan *plan,
                              riffle_address scratch)
{
    riffle_walk walk = {(riffle_gpu_queue *)queue, job, plan, scratch, {source.file}};
    snprintf(walk.variant.defines, sizeof walk.variant.defines,
             "#define BLOCK_SIZE %zu\n#define ITEMS %zu\n#define MOST_REPORTED (u64)%zu\n%s",
             plan->parameters[WALK_BLOCK_SIZE], plan->parameters[WALK_ITEMS], RIFFLE_MOST_REPORTED,
             source.definitions ? source.definitions : "");
    /* The compiler's messages then count the lines of the user's text. */
    char *text;
    if (asprintf(&text, RIFFLE_ARITHMETIC_MARK "%lu\n%s%s\n#line 1 \"riffle\"\n%s",
                 source.arithmetic,
                 source.comparison ? "#define HAS_COMPARISON\n#line 1 \"comparison\"\n" : "",
                 source.comparison ? source.comparison : "", common_source()) < 0)
        return riffle_fail_memory(strlen(common_source()));
    walk.variant.generated = text;
    riffle_status status = launch(&walk);
    free(text);
    return status;
}

static size_t blocks_for(const riffle_plan *plan, size_t items)
{
    return divide_up(riffle_walkers_for(plan, items), plan->parameters[WALK_BLOCK_SIZE]);
}

riffle_status riffle_plan_walk(const riffle_device *device, size_t items, riffle_plan *plan)
{
    plan->tiles = blocks_for(plan, items);
    return riffle_gpu_check_launch((const riffle_gpu *)device, plan->tiles,
                                   plan->parameters[WALK_BLOCK_SIZE], 0);
}

riffle_status riffle_launch_walkers(const riffle_walk *walk, const char *kernel, size_t items,
                                    const riffle_walk_arguments *given)
{
    const riffle_key_kind *kind = &walk->job->kind;
    const riffle_order *order = &kind->order;
    const uint64_t keys[] = {
        order->bytes, order->descending + 2U * kind->opaque + 4U * kind->has_missing,
        (uint64_t)order->flip, (uint64_t)order->bias, (uint64_t)order->infinity};
    riffle_arguments arguments = {0};
    riffle_pass_all(&arguments, NULL, 0, keys, COUNT_OF(keys));
    for (size_t l = 0; l < COUNT_OF(given->lists) && given->lists[l]; l++) {
        riffle_pass_address(&arguments, given->lists[l]->items);
        riffle_pass_address(&arguments, given->lists[l]->length);
        riffle_pass_number(&arguments, given->lists[l]->capacity);
    }
    riffle_pass_all(&arguments, given->addresses, given->address_count, given->numbers,
                    given->number_count);
    return riffle_gpu_launch(walk->queue, &walk->variant, kernel, blocks_for(walk->plan, items),
                             walk->plan->parameters[WALK_BLOCK_SIZE], &arguments);
}

riffle_status riffle_log_input(const riffle_walk *walk, riffle_checked_input input, size_t most,
                               riffle_address *faults)
{
    size_t words = riffle_fault_words(most + 1);
    TRY(riffle_faults_reserve(walk->queue, words));
    *faults = riffle_faults_add(walk->queue, &input, words);
    return RIFFLE_OK;
}

riffle_status riffle_log_output(const riffle_walk *walk, const riffle_list *out, size_t most,
                                riffle_address *faults)
{
    *faults = (riffle_address){0};
    if (!out->name || most <= out->capacity) return RIFFLE_OK;
    return riffle_log_input(walk, riffle_list_input(walk->job, out, RIFFLE_FLAW_NO_ROOM),
                            min_size(most, RIFFLE_MOST_REPORTED), faults);
}

riffle_status riffle_check_rows(const riffle_walk *walk, const riffle_list *list, size_t rows,
                                bool verify)
{
    if (!list->name || !(list->length.memory || (verify && list->capacity > 1))) return RIFFLE_OK;
    riffle_checked_input input = riffle_list_input(walk->job, list, RIFFLE_FLAW_UNSORTED);
    input.rows = rows;
    riffle_address faults;
    TRY(riffle_log_input(walk, input, rows * list->capacity, &faults));
    return LAUNCH_WALKERS(walk, "check_input", verify * rows * list->capacity, {list},
                          ADDRESSES(faults), NUMBERS(rows, verify));
}

riffle_status riffle_plan_nested(const riffle_device *device, const riffle_operation *operation,
                                 size_t *scratch_bytes)
{
    riffle_plan plan;
    TRY(riffle_plan_operation(device, operation, &plan));
    *scratch_bytes += plan.scratch_bytes;
    return RIFFLE_OK;
}

riffle_status riffle_run_nested(const riffle_walk *walk, const riffle_operation *operation)
{
    riffle_queue *queue = &walk->queue->base;
    riffle_plan plan;
    TRY(riffle_plan_operation(queue->device, operation, &plan));
    return riffle_gpu_backend.kernels[operation->code]->run(queue, operation->job, &plan,
                                                            walk->scratch);
}

/* With a null `walk` it plans. */
static riffle_status sum_counts(const riffle_device *device, const riffle_walk *walk,
                                riffle_address counts, size_t count, size_t *scratch_bytes)
{
    if (count < 2) return RIFFLE_OK;
    riffle_step load = {.code = RIFFLE_STEP_LOAD, .type = RIFFLE_I64};
    riffle_program_array array = {counts};
    riffle_sweep_job job = {
        .program = {&load, &array, count, .step_count = 1, .array_count = 1, .slot_count = 1,
                    .results = {0, RIFFLE_NO_STEP}, .widest = sizeof(int64_t)},
        .out = counts,
        .outer = 1,
        .length = count,
        .inner = 1,
        .out_type = RIFFLE_I64,
        .fold = RIFFLE_SUM,
    };
    riffle_operation scan = {
        "scan", RIFFLE_OP_SCAN, {sizeof(int64_t), floor_log2(count)}, .job = &job};
    return walk ? riffle_run_nested(walk, &scan) : riffle_plan_nested(device, &scan, scratch_bytes);
}

riffle_status riffle_plan_sums(const riffle_device *device, size_t count, size_t *scratch_bytes)
{
    return sum_counts(device, NULL, (riffle_address){0}, count, scratch_bytes);
}

riffle_status riffle_run_sums(const riffle_walk *walk, riffle_address counts, size_t count)
{
    return sum_counts(NULL, walk, counts, count, &(size_t){0});
}
