/* Finds the chains that the CPU runs as stages over slabs of rows: a large reduction along rows,
 * and those after it that need only the same row of what any of them writes. A slab then stays in
 * the cache from stage to stage, and what only stages touch needs memory for one slab. */
#include "graph/graph.h"

/* Slabs are sized by their widest stage. Longer rows would not stay in the cache, and fewer slabs
 * do anyway. */
enum { SLAB_BYTES = 96 << 10, LONGEST_ROW_BYTES = 256 << 10, LEAST_SLABS = 4 };
enum { LEAST_ROWS_PER_THREAD = 4 };

/* The last two are the first chain, plus 1, of the latest stages that did so. */
typedef struct buffer_use {
    uint32_t first_chain, end_chain;
    uint32_t written_by, crossed_by;
} buffer_use;

typedef struct finder {
    riffle_graph *graph;
    buffer_use *uses;
    uint32_t first; /* chain of the stages */
    size_t rows;
} finder;

#define EACH_NODE(node, graph, chain)                                                        \
    for (riffle_node * (node) = (graph)->nodes.items + (graph)->chains.items[chain]; (node); \
         (node) = (node)->next_in_chain == RIFFLE_NONE                                       \
                      ? NULL                                                                 \
                      : (graph)->nodes.items + (node)->next_in_chain)

/* Or null, unless the node can be cut between any two of that many rows. */
static const riffle_sweep_job *job_by_rows(const riffle_node *node, size_t rows)
{
    const riffle_sweep_job *job = node->operation.job;
    bool reduces = node->operation.code == RIFFLE_OP_REDUCE;
    return job && (reduces || node->operation.code == RIFFLE_OP_ELEMENTWISE) &&
                   !job->program.length.memory && job->program.count &&
                   job->program.count % rows == 0 &&
                   (!reduces || (job->inner == 1 && job->outer % rows == 0))
               ? job
               : NULL;
}

static size_t row_bytes(const riffle_program *program, size_t rows)
{
    return program->count / rows * program->widest;
}

/* Whether each row of the array lies within that row of its buffer. */
static bool keeps_to_rows(const finder *own, const riffle_program_array *array, size_t count,
                          size_t bytes)
{
    ptrdiff_t stride = riffle_row_stride(array, count, own->rows, bytes),
              low = (ptrdiff_t)array->address.offset,
              high = low + (array->rank ? (ptrdiff_t)bytes : stride);
    for (size_t axis = 0; axis < array->rank; axis++) {
        size_t length = array->shape[axis] / (axis ? 1 : own->rows);
        *(array->strides[axis] < 0 ? &low : &high) +=
            array->strides[axis] * (ptrdiff_t)(length - 1);
    }
    return low >= 0 && high <= stride &&
           (size_t)stride * own->rows ==
               own->graph->buffers.items[riffle_buffer_of(array->address)].bytes;
}

static bool admit_array(const finder *own, const riffle_program_array *array, size_t count,
                        riffle_type type, bool writes)
{
    if (array->rank && array->shape[0] % own->rows) return false;
    buffer_use *use = &own->uses[riffle_buffer_of(array->address)];
    if (writes) use->written_by = own->first + 1;
    if (!keeps_to_rows(own, array, count, riffle_type_bytes(type)))
        use->crossed_by = own->first + 1;
    return use->written_by != own->first + 1 || use->crossed_by != own->first + 1;
}

/* Gives the elements in each of its rows, or 0 if it cannot be a stage. */
static size_t admit_chain(const finder *own, size_t chain)
{
    size_t columns = 0;
    EACH_NODE (node, own->graph, chain) {
        const riffle_sweep_job *job = job_by_rows(node, own->rows);
        if (!job || row_bytes(&job->program, own->rows) > LONGEST_ROW_BYTES) return 0;
        const riffle_program *program = &job->program;
        for (const riffle_step *step = program->steps; step < program->steps + program->step_count;
             step++)
            if (step->array != RIFFLE_NO_ARRAY &&
                !admit_array(own, &program->arrays[step->array], program->count, step->type,
                             step->code != RIFFLE_STEP_LOAD))
                return 0;
        if (riffle_folds(job) &&
            !admit_array(own, &(riffle_program_array){job->out}, job->outer, job->out_type, true))
            return 0;
        columns = program->count / own->rows;
    }
    return columns;
}

/* 0 unless the chain ends in a reduction whose rows are worth taking in slabs. */
static size_t rows_of(const riffle_graph *graph, size_t chain)
{
    const riffle_sweep_job *job = NULL;
    EACH_NODE (node, graph, chain)
        job = job_by_rows(node, 1);
    return job && riffle_folds(job) &&
                   job->outer >= LEAST_ROWS_PER_THREAD * (size_t)riffle_get_threads() &&
                   row_bytes(&job->program, 1) >= (size_t)LEAST_SLABS * SLAB_BYTES
               ? job->outer
               : 0;
}

/* They end with one that has whole rows again, since only that gains from the cache. */
static size_t count_stages(const finder *own, size_t end)
{
    size_t count = 0;
    for (size_t c = own->first, columns;
         c < min_size(end, own->first + RIFFLE_MOST_SHARING) && (columns = admit_chain(own, c));
         c++)
        if (columns > 1) count = c + 1 - own->first;
    return count;
}

static riffle_status find_uses(finder *own)
{
    const riffle_graph *graph = own->graph;
    TRY(ALLOCATE(own->uses, graph->buffers.count));
    for (uint32_t c = 0; c < graph->chains.count; c++) {
        EACH_NODE (node, graph, c) {
            for (size_t t = 0; t < node->touch_count; t++) {
                buffer_use *use = &own->uses[graph->touches.items[node->first_touch + t].buffer];
                if (!use->end_chain) use->first_chain = c;
                use->end_chain = c + 1;
            }
        }
    }
    return RIFFLE_OK;
}

static void mark_stages(const finder *own, size_t count)
{
    riffle_graph *graph = own->graph;
    graph->nodes.items[graph->chains.items[own->first]].stage_count = (uint8_t)count;
    for (size_t c = own->first; c < own->first + count; c++) {
        EACH_NODE (node, graph, c) {
            for (size_t t = 0; t < node->touch_count; t++) {
                size_t b = graph->touches.items[node->first_touch + t].buffer;
                const buffer_use *use = &own->uses[b];
                graph->buffers.items[b].is_in_slabs =
                    graph->buffers.items[b].kind == RIFFLE_TEMPORARY &&
                    use->written_by == own->first + 1 && use->first_chain >= own->first &&
                    use->end_chain <= own->first + count;
            }
        }
    }
}

/* Stages cross only the cuts that waiting for all of a result has made, which then go. */
riffle_status riffle_find_stages(riffle_graph *graph)
{
    finder own = {graph};
    riffle_scope *scopes = graph->scopes.items;
    size_t kept = 0, reach = 0, taken = 0;
    for (size_t s = 0; s < graph->scopes.count; s++) {
        const riffle_scope scope = scopes[s];
        scopes[kept++] = scope;
        if (taken > scope.first_unit) {
            kept--;
            scopes[kept].first_place = scopes[kept - 1].first_place;
            scopes[kept].first_unit = scopes[kept - 1].first_unit;
            scopes[kept - 1] = scopes[kept];
        }
        for (reach = max_size(reach, s); scopes[reach].cut == RIFFLE_CUT_DEPENDENCE;)
            reach++;
        while (taken < scope.end_unit) {
            own.first = (uint32_t)taken;
            own.rows = rows_of(graph, taken);
            if (own.rows && !own.uses) TRY(find_uses(&own));
            size_t count = own.rows ? count_stages(&own, scopes[reach].end_unit) : 0;
            if (count > 1) mark_stages(&own, count);
            taken += max_size(count, 1);
        }
    }
    graph->scopes.count = kept;
    free(own.uses);
    return RIFFLE_OK;
}

static void place_in_slab(riffle_graph *graph, riffle_fused_job *job, riffle_address *address)
{
    riffle_buffer *buffer = &graph->buffers.items[riffle_buffer_of(*address)];
    if (!buffer->is_in_slabs) return;
    size_t bytes = round_up(buffer->bytes / job->rows * job->slab_rows, CACHE_LINE);
    if (!buffer->slab_end) buffer->slab_end = job->slab_bytes += bytes;
    *address = (riffle_address){NULL, buffer->slab_end - bytes + address->offset};
}

riffle_fused_job riffle_describe_stages(riffle_graph *graph, riffle_sweep_job *sweeps, size_t count)
{
    riffle_fused_job job = {sweeps, count, sweeps->outer};
    size_t widest = 1;
    for (size_t s = 0; s < count; s++)
        widest = max_size(widest, row_bytes(&sweeps[s].program, job.rows));
    job.slab_rows = max_size(SLAB_BYTES / widest, 1);
    for (riffle_sweep_job *sweep = sweeps; sweep < sweeps + count; sweep++) {
        for (size_t a = 0; a < sweep->program.array_count; a++)
            place_in_slab(graph, &job, &sweep->program.arrays[a].address);
        if (riffle_folds(sweep)) place_in_slab(graph, &job, &sweep->out);
    }
    return job;
}
