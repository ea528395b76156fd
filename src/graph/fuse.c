/* Makes a unit of each chain, with a job of its own. On a device, a chain with more arrays than a
 * kernel can take is split, and the chains of a scope that only store or end in a reduction share a
 * unit. On the CPU, stages do. */
#include "graph/splice.h"

typedef struct collector {
    riffle_visitor base;
    riffle_graph *graph;
    riffle_status status;
} collector;

static void collect_patch(riffle_visitor *self, riffle_address *address)
{
    collector *own = (collector *)self;
    if (address->memory && own->status == RIFFLE_OK)
        own->status = APPEND(own->graph->patches,
                             (riffle_patch){address, riffle_buffer_of(*address), address->offset});
}

static riffle_status add_unit(riffle_graph *graph, uint32_t first,
                              const riffle_operation *operation)
{
    TRY(RESERVE(graph->units, 1));
    riffle_unit *unit = &graph->units.items[graph->units.count];
    *unit = (riffle_unit){.first_node = first, .first_patch = (uint32_t)graph->patches.count};
    for (uint32_t n = first; n != RIFFLE_NONE; n = graph->nodes.items[n].next_in_chain)
        graph->nodes.items[n].unit = (uint32_t)graph->units.count;
    graph->units.count++;
    collector own = {{collect_patch, riffle_keep_list}, graph};
    if (operation->job) {
        size_t bytes = riffle_operation_bytes(operation);
        void *room = malloc(bytes);
        if (!room) return riffle_fail_memory(bytes);
        unit->operation = riffle_copy_operation(room, operation);
        unit->kernel = graph->device->backend->kernels[operation->code];
        riffle_layouts[operation->code]->visit(room, &own.base);
    }
    unit->end_patch = (uint32_t)graph->patches.count;
    return own.status;
}

static riffle_status add_fused(riffle_graph *graph, uint32_t first, const riffle_fused_job *job)
{
    const riffle_program *program = &job->sweeps->program;
    return add_unit(graph, first,
                    &(riffle_operation){"fused",
                                        RIFFLE_OP_FUSED,
                                        {max_size(program->widest, 1), floor_log2(program->count)},
                                        NULL,
                                        job});
}

static riffle_status add_spliced(riffle_graph *graph, uint32_t first, const riffle_spliced *spliced)
{
    const riffle_program *program = &spliced->sweep.program;
    if (!spliced->product && !spliced->top_k) {
        riffle_operation operation = spliced->last->operation;
        operation.dimensions[0] = max_size(program->widest, 1);
        operation.job = &spliced->sweep;
        return add_unit(graph, first, &operation);
    }
    riffle_fused_job job = {&spliced->sweep, 1, .has_product = spliced->product != NULL};
    if (spliced->product) {
        job.product = *(const riffle_matmul_job *)spliced->product->operation.job;
        job.product.out = (riffle_address){0};
        job.reduces = spliced->last->operation.code == RIFFLE_OP_REDUCE;
        job.rows = job.product.rows;
        job.columns = job.product.columns;
    }
    if (spliced->top_k) {
        const riffle_sort_job *top_k = spliced->top_k->operation.job;
        job.rows = top_k->segments;
        job.columns = top_k->length;
        job.k = top_k->k;
        job.order = top_k->columns->order;
        job.best = top_k->out_keys;
        job.indices = top_k->indices;
    }
    return add_fused(graph, first, &job);
}

/* Programs that wait to share a launch.  */
typedef struct company {
    riffle_spliced members[RIFFLE_MOST_SHARING];
    size_t count, arguments;
    uint32_t first_node;
} company;

static void disband(company *waiting)
{
    while (waiting->count)
        riffle_spliced_free(&waiting->members[--waiting->count]);
    waiting->arguments = 0;
}

static riffle_status add_company(riffle_graph *graph, company *waiting)
{
    riffle_sweep_job sweeps[COUNT_OF(waiting->members)];
    for (size_t m = 0; m < waiting->count; m++)
        sweeps[m] = waiting->members[m].sweep;
    riffle_status status = RIFFLE_OK;
    if (waiting->count == 1) status = add_spliced(graph, waiting->first_node, waiting->members);
    if (waiting->count > 1) {
        riffle_fused_job job = riffle_is_on_host(graph)
                                   ? riffle_describe_stages(graph, sweeps, waiting->count)
                                   : (riffle_fused_job){sweeps, waiting->count};
        status = add_fused(graph, waiting->first_node, &job);
    }
    disband(waiting);
    return status;
}

/* Takes over `spliced`. */
static riffle_status join_company(riffle_graph *graph, company *waiting, uint32_t first,
                                  riffle_spliced *spliced, size_t arguments)
{
    riffle_node *nodes = graph->nodes.items;
    riffle_status status = waiting->arguments + arguments > RIFFLE_SHARED_ARGUMENTS ||
                                   waiting->count == COUNT_OF(waiting->members)
                               ? add_company(graph, waiting)
                               : RIFFLE_OK;
    if (waiting->count)
        nodes[waiting->members[waiting->count - 1].last - nodes].next_in_chain = first;
    else
        waiting->first_node = first;
    waiting->members[waiting->count++] = *spliced;
    waiting->arguments += arguments;
    return status;
}

/* For each node of a chain: the stores of other chains that it sees must stay. */
static void keep_stores_seen_by(riffle_graph *graph, uint32_t first)
{
    riffle_node *nodes = graph->nodes.items;
    for (uint32_t n = first; n != RIFFLE_NONE; n = nodes[n].next_in_chain)
        nodes[n].chain = first;
    for (uint32_t n = first; n != RIFFLE_NONE; n = nodes[n].next_in_chain) {
        for (size_t e = 0; e < nodes[n].edge_count; e++) {
            const riffle_edge *edge = &graph->edges.items[nodes[n].first_edge + e];
            nodes[edge->node].store_is_needed |=
                edge->sees_store && nodes[edge->node].chain != first;
        }
    }
}

static bool can_share(const riffle_node *last)
{
    return last->operation.job && (last->operation.code == RIFFLE_OP_ELEMENTWISE ||
                                   last->operation.code == RIFFLE_OP_REDUCE);
}

/* `waiting` is null if the chain cannot share a launch. */
static riffle_status add_chain(riffle_graph *graph, uint32_t first, company *waiting)
{
    riffle_node *nodes = graph->nodes.items;
    size_t count = 0;
    for (uint32_t n = first; n != RIFFLE_NONE; n = nodes[n].next_in_chain)
        count++;
    if (count == 1 && !(waiting && can_share(&nodes[first])))
        return add_unit(graph, first, &nodes[first].operation);
    riffle_spliced spliced;
    TRY(riffle_splice(graph, first, count, &spliced));
    size_t arguments =
        riffle_is_on_host(graph) ? 0 : graph->device->backend->arguments_of(&spliced.sweep.program);
    if (arguments > RIFFLE_PROGRAM_ARGUMENTS) {
        riffle_spliced_free(&spliced);
        uint32_t middle = first;
        for (size_t k = 1; k < count / 2; k++)
            middle = nodes[middle].next_in_chain;
        uint32_t second = nodes[middle].next_in_chain;
        nodes[middle].next_in_chain = RIFFLE_NONE;
        keep_stores_seen_by(graph, second);
        TRY(add_chain(graph, first, NULL));
        return add_chain(graph, second, NULL);
    }
    if (waiting && !spliced.product && can_share(spliced.last))
        return join_company(
            graph, waiting, first, &spliced,
            riffle_is_on_host(graph) ? 0 : arguments + riffle_chain_arguments(&spliced.sweep));
    riffle_status status = add_spliced(graph, first, &spliced);
    riffle_spliced_free(&spliced);
    return status;
}

riffle_status riffle_fuse_chains(riffle_graph *graph)
{
    for (size_t c = 0; c < graph->chains.count; c++)
        keep_stores_seen_by(graph, graph->chains.items[c]);
    company waiting;
    waiting.count = waiting.arguments = 0;
    riffle_status status = RIFFLE_OK;
    for (size_t s = 0; s < graph->scopes.count && status == RIFFLE_OK; s++) {
        riffle_scope *scope = &graph->scopes.items[s];
        size_t first_chain = scope->first_unit, end_chain = scope->end_unit;
        scope->first_unit = (uint32_t)graph->units.count;
        for (size_t c = first_chain, end_stage = 0; c < end_chain && status == RIFFLE_OK; c++) {
            uint32_t first = graph->chains.items[c];
            end_stage = max_size(end_stage, c + graph->nodes.items[first].stage_count);
            status = add_chain(graph, first,
                               c < end_stage || !riffle_is_on_host(graph) ? &waiting : NULL);
            if (status == RIFFLE_OK && c + 1 == end_stage) status = add_company(graph, &waiting);
        }
        if (status == RIFFLE_OK) status = add_company(graph, &waiting);
        scope->end_unit = (uint32_t)graph->units.count;
    }
    disband(&waiting);
    return status;
}
