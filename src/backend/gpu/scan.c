/* Launches kernels/scan.cl, for scans and for selection. Tiles are totalled, the totals are scanned
 * in the same way, and then each tile is scanned from its start. No block waits for another. */
#include "backend/gpu/sweep.h"
#include "backend/scratch.h"

/* As in the kernel. */
enum { TILE = 256 * 7, LOCAL_BYTES = 9 * (TILE + 2 * 256) };

static riffle_status plan_scan(const riffle_device *device, const void *description,
                               riffle_plan *plan)
{
    const riffle_sweep_job *job = description;
    riffle_address rest = {0};
    for (size_t items = job->program.count; items > TILE; items = divide_up(items, TILE))
        riffle_carve(&rest, divide_up(items, TILE) * sizeof(uint64_t));
    plan->scratch_bytes = rest.offset;
    return riffle_gpu_plan_sweep(device, job, divide_up(job->program.count, TILE), LOCAL_BYTES,
                                 plan);
}

typedef struct scan_launch {
    riffle_gpu_sweep *sweep;
    riffle_address items, out_length, faults;
    size_t item_words, capacity;
} scan_launch;

/* Each of the `count` items stands for `span` elements. Without `partials` they are the program's.
 */
static riffle_status scan_level(const scan_launch *own, riffle_address partials, size_t count,
                                size_t span)
{
    riffle_gpu_sweep *sweep = own->sweep;
    size_t tiles = max_size(1, divide_up(count, TILE));
    riffle_address totals = {0};
    uint64_t numbers[] = {
        count, span, sweep->job->length, false, sweep->job->bits, own->item_words, own->capacity};
    if (tiles > 1) totals = riffle_carve(&sweep->scratch, tiles * sizeof(uint64_t));
    const riffle_address addresses[] = {partials,   totals,          sweep->job->out,
                                        own->items, own->out_length, own->faults};
    if (tiles > 1) {
        TRY(LAUNCH_SWEEP(sweep, "scan", tiles, addresses, numbers));
        TRY(scan_level(own, totals, tiles, span * TILE));
    }
    numbers[3] = true;
    return LAUNCH_SWEEP(sweep, "scan", tiles, addresses, numbers);
}

static riffle_status launch_scan(riffle_gpu_sweep *sweep)
{
    const riffle_sweep_job *job = sweep->job;

    riffle_source_print(&sweep->source, "#define ROWS %d\n#define EXCLUSIVE %u\n", job->outer > 1,
                        job->exclusive);
    return scan_level(&(scan_launch){sweep}, (riffle_address){0}, job->program.count, 1);
}

static riffle_status launch_select(riffle_gpu_sweep *sweep)
{
    const riffle_sweep_job *job = sweep->job;
    size_t word_bytes = riffle_word_bytes(job->item_bytes | job->items.offset | job->out.offset);
    if (job->program.results[1] == RIFFLE_NO_STEP)
        riffle_define_words(&sweep->variant, word_bytes);
    else
        riffle_source_print(&sweep->source, "typedef %s word;\n",
                            riffle_device_type_name(riffle_result_type(&job->program, 1)));
    riffle_source_print(&sweep->source, "#define SELECTS\n");
    scan_launch own = {sweep,
                       job->items,
                       job->out_length,
                       riffle_sweep_faults(sweep->queue, job, RIFFLE_OP_SELECT),
                       job->item_bytes / word_bytes,
                       job->capacity};
    return scan_level(&own, (riffle_address){0}, job->program.count, 1);
}

static riffle_status run_scan(riffle_queue *queue, const void *job, const riffle_plan *plan,
                              riffle_address scratch)
{
    return riffle_gpu_run_sweep(launch_scan, "scan.cl", queue, job, plan, scratch);
}

static riffle_status run_select(riffle_queue *queue, const void *job, const riffle_plan *plan,
                                riffle_address scratch)
{
    return riffle_gpu_run_sweep(launch_select, "scan.cl", queue, job, plan, scratch);
}

const riffle_kernel riffle_gpu_scan = {SWEEP_PARAMETERS(1), plan_scan, run_scan},
                    riffle_gpu_select = {SWEEP_PARAMETERS(1), plan_scan, run_select};
