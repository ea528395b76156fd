/* Plans the units, groups them into launches, and gives temporaries and scratch their memory. It is
 * done again if the number of threads or the alignment of a binding changes.
 *
 * Launches run one after another, so a temporary lives from its first launch to its last. Only
 * those of one stream share memory, since streams have no order that says who is done first. */
#include "graph/graph.h"

/* Enough for any kernel's widest access. */
enum { ALIGNMENT = 256 };

void riffle_patch_units(riffle_graph *graph)
{
    for (size_t p = 0; p < graph->patches.count; p++) {
        const riffle_patch *patch = &graph->patches.items[p];
        riffle_address start = graph->buffers.items[patch->buffer].start;
        /* Until a buffer has memory, a plan needs only to tell it from the others. */
        *patch->address = start.memory ? riffle_advance(start, patch->offset)
                                       : riffle_symbol(patch->buffer, patch->offset);
    }
}

static riffle_status plan_unit(const riffle_graph *graph, riffle_unit *unit)
{
    const riffle_node *nodes = graph->nodes.items;
    if (!unit->kernel) return RIFFLE_OK;
    for (uint32_t n = unit->first_node; n != RIFFLE_NONE && unit->operation.code == RIFFLE_OP_FUSED;
         n = nodes[n].next_in_chain) {
        if (nodes[n].operation.code != RIFFLE_OP_MATMUL) continue;
        riffle_fused_job *job = (riffle_fused_job *)unit->operation.job;
        riffle_operation product = nodes[n].operation;
        product.job = &job->product;
        TRY(riffle_plan_operation(graph->device, &product, &job->product_plan));
    }
    return riffle_plan_operation(graph->device, &unit->operation, &unit->plan);
}

typedef void link_visitor(riffle_graph *graph, riffle_unit *earlier, uint32_t later);

static void count_link(riffle_graph *graph, riffle_unit *earlier, uint32_t later)
{
    earlier->end_successor++;
    graph->units.items[later].predecessors++;
}

static void store_link(riffle_graph *graph, riffle_unit *earlier, uint32_t later)
{
    graph->successors.items[earlier->end_successor++] = later;
}

static void visit_links(riffle_graph *graph, riffle_launch_group *launch, link_visitor *visit)
{
    const riffle_node *nodes = graph->nodes.items;
    for (uint32_t u = launch->first_unit + 1; u < launch->end_unit; u++) {
        bool follows_previous = false;
        for (uint32_t n = graph->units.items[u].first_node; n != RIFFLE_NONE;
             n = nodes[n].next_in_chain) {
            for (size_t e = 0; e < nodes[n].edge_count; e++) {
                uint32_t earlier = nodes[graph->edges.items[nodes[n].first_edge + e].node].unit;
                if (earlier >= launch->first_unit && earlier < u)
                    visit(graph, &graph->units.items[earlier], u);
                follows_previous |= earlier + 1 == u;
            }
        }
        launch->has_branches |= !follows_previous && graph->threads_for_plans > 1;
    }
}

static riffle_status add_launch(riffle_graph *graph, riffle_launch_group launch)
{
    riffle_unit *first = &graph->units.items[launch.first_unit],
                *end = &graph->units.items[launch.end_unit];
    for (riffle_unit *unit = first; unit < end; unit++)
        unit->end_successor = unit->predecessors = 0;
    visit_links(graph, &launch, count_link);
    for (riffle_unit *unit = first; unit < end; unit++) {
        TRY(RESERVE(graph->successors, unit->end_successor));
        unit->first_successor = (uint32_t)graph->successors.count;
        graph->successors.count += unit->end_successor;
        unit->end_successor = unit->first_successor;
    }
    visit_links(graph, &launch, store_link);
    return APPEND(graph->launches, launch);
}

static riffle_status group_launches(riffle_graph *graph)
{
    riffle_unit *units = graph->units.items;
    graph->launches.count = graph->successors.count = 0;
    for (size_t u = 0; u < graph->units.count; u++) {
        TRY(plan_unit(graph, &units[u]));
        units[u].threads =
            (uint32_t)min_size(max_size(units[u].plan.tiles, 1), (size_t)graph->threads_for_plans);
    }
    for (size_t s = 0; s < graph->scopes.count; s++) {
        const riffle_scope *scope = &graph->scopes.items[s];
        for (uint32_t first = scope->first_unit, end; first < scope->end_unit; first = end) {
            end = riffle_is_on_host(graph) ? scope->end_unit : first + 1;
            TRY(add_launch(graph, (riffle_launch_group){first, end, .is_slow = true}));
        }
    }
    return RIFFLE_OK;
}

/* Units that may run side by side have one moment, and each its own scratch. Sets the offsets of
 * the scratch, and returns its size. */
static size_t find_lifetimes(riffle_graph *graph, riffle_lifetime *lifetimes)
{
    size_t most = 0;
    for (size_t l = 0; l < graph->launches.count; l++) {
        const riffle_launch_group *launch = &graph->launches.items[l];
        for (size_t u = launch->first_unit, used = 0; u < launch->end_unit; u++) {
            riffle_unit *unit = &graph->units.items[u];
            bool is_alone =
                !launch->has_branches || unit->threads == (uint32_t)graph->threads_for_plans;
            size_t bytes = round_up(unit->plan.scratch_bytes, ALIGNMENT);
            unit->scratch = (riffle_address){NULL, is_alone ? 0 : used};
            most = max_size(most, unit->scratch.offset + bytes);
            used += is_alone ? 0 : bytes;
            int64_t moment = (int64_t)(launch->has_branches ? launch->first_unit : u);
            for (size_t p = unit->first_patch; p < unit->end_patch; p++) {
                size_t b = graph->patches.items[p].buffer;
                if (graph->buffers.items[b].kind != RIFFLE_TEMPORARY) continue;
                lifetimes[b] =
                    (riffle_lifetime){lifetimes[b].end ? lifetimes[b].begin : moment, moment + 1,
                                      graph->buffers.items[b].bytes, CACHE_LINE};
            }
        }
    }
    return most;
}

typedef struct pool {
    riffle_lifetime *lifetimes, *chosen;
    size_t *offsets;
} pool;

/* Those that several streams touch have the number RIFFLE_NONE, and are not planned. */
static riffle_status place_stream(riffle_graph *graph, const pool *own, uint32_t stream,
                                  size_t *total)
{
    riffle_buffer *buffers = graph->buffers.items;
    size_t count = 0, bytes = 0;
    for (size_t b = 0; b < graph->variable_count; b++) {
        if (buffers[b].stream != stream || !own->lifetimes[b].end) continue;
        own->offsets[count] = bytes;
        own->chosen[count++] = own->lifetimes[b];
        bytes += round_up(buffers[b].bytes, CACHE_LINE);
    }
    if (stream != RIFFLE_NONE && count > 1)
        TRY(riffle_plan_memory(own->chosen, count, 0, own->offsets, &bytes));
    for (size_t b = 0, placed = 0; placed < count; b++)
        if (buffers[b].stream == stream && own->lifetimes[b].end)
            buffers[b].planned_offset = *total + own->offsets[placed++];
    *total += round_up(bytes, CACHE_LINE);
    return RIFFLE_OK;
}

static riffle_status place_all(riffle_graph *graph, pool *own)
{
    TRY(ALLOCATE(own->lifetimes, graph->variable_count));
    TRY(ALLOCATE(own->chosen, graph->variable_count));
    TRY(ALLOCATE(own->offsets, graph->variable_count));
    graph->scratch_bytes = find_lifetimes(graph, own->lifetimes);
    for (uint32_t stream = 1; stream <= graph->streams.count; stream++)
        TRY(place_stream(graph, own, stream, &graph->scratch_bytes));
    return place_stream(graph, own, RIFFLE_NONE, &graph->scratch_bytes);
}

riffle_status riffle_prepare(riffle_graph *graph)
{
    graph->is_prepared = false;
    graph->threads_for_plans = riffle_get_threads();
    riffle_patch_units(graph);
    TRY(group_launches(graph));
    pool own = {0};
    riffle_status status = place_all(graph, &own);
    free(own.lifetimes);
    free(own.chosen);
    free(own.offsets);
    TRY(status);
    if (graph->scratch_bytes > graph->block_bytes) {
        riffle_block_release(graph->device, &graph->block);
        graph->block_bytes = 0;
        TRY(riffle_block_allocate(graph->device, graph->scratch_bytes, &graph->block));
        graph->block_bytes = graph->scratch_bytes;
    }
    riffle_address block =
        graph->block_bytes ? riffle_block_address(&graph->block) : (riffle_address){0};
    for (size_t b = 0; b < graph->variable_count; b++) {
        riffle_buffer *buffer = &graph->buffers.items[b];
        if (buffer->kind == RIFFLE_TEMPORARY)
            buffer->start = riffle_advance(block, buffer->planned_offset);
    }
    for (riffle_unit *unit = graph->units.items; unit < graph->units.items + graph->units.count;
         unit++)
        unit->scratch = unit->plan.scratch_bytes ? riffle_advance(block, unit->scratch.offset)
                                                 : (riffle_address){0};
    riffle_patch_units(graph);
    graph->is_prepared = true;
    return RIFFLE_OK;
}
