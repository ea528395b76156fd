/* Building a graph, and the cheaper way of finding that an earlier build will do. */
#include "graph/graph.h"

static riffle_status build(riffle_graph *graph, riffle_graph_options options)
{
    TRY(riffle_resolve(graph));
    graph->state = RIFFLE_SPOILT;
    TRY(riffle_find_hazards(graph));
    TRY(riffle_order_nodes(graph, !options.lowest_first));
    TRY(riffle_cut_scopes(graph, options.unfused));
    if (riffle_is_on_host(graph)) TRY(riffle_find_stages(graph));
    TRY(riffle_fuse_chains(graph));
    for (uint32_t b = 0; b < graph->buffers.count; b++)
        if (graph->buffers.items[b].kind != RIFFLE_TEMPORARY && graph->buffers.items[b].stream)
            TRY(APPEND(graph->outside, b));
    TRY(ALLOCATE(graph->ready, graph->units.count));
    TRY(riffle_prepare(graph));
    graph->state = RIFFLE_BUILT;
    return RIFFLE_OK;
}

riffle_status riffle_graph_build(riffle_graph *graph, const riffle_graph_options *options)
{
    REQUIRE_POINTER("graph_build", graph);
    riffle_status status = build(graph, options ? *options : (riffle_graph_options){0});
    return status == RIFFLE_OK ? status
                               : riffle_fail(status, "graph_build: %s", riffle_last_error());
}

/* Jobs point to their own lists. Padding that differs only costs a build. */
static bool same_jobs(const char *a, const char *b, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += sizeof(uintptr_t)) {
        uintptr_t first, second;
        memcpy(&first, a + at, sizeof first);
        memcpy(&second, b + at, sizeof second);
        if (first != second &&
            (first - (uintptr_t)a != second - (uintptr_t)b || first - (uintptr_t)a >= bytes))
            return false;
    }
    return true;
}

static bool same_nodes(const riffle_node *a, const riffle_node *b)
{
    return a->kind == b->kind && a->stream == b->stream && a->notify == b->notify &&
           a->touch_count == b->touch_count && a->begins_scope == b->begins_scope &&
           a->ends_scope == b->ends_scope && a->callback.function == b->callback.function &&
           a->callback.context == b->callback.context && a->operation.code == b->operation.code &&
           a->operation.name == b->operation.name && a->job_bytes == b->job_bytes &&
           same_jobs(a->operation.job, b->operation.job, a->job_bytes);
}

static bool same_structure(const riffle_graph *a, const riffle_graph *b)
{
    bool same = a->device == b->device && a->nodes.count == b->nodes.count &&
                a->touches.count == b->touches.count && a->buffers.count == b->buffers.count &&
                a->variable_count == b->variable_count;
    for (size_t i = 0; same && i < a->buffers.count; i++)
        same = a->buffers.items[i].kind == b->buffers.items[i].kind &&
               a->buffers.items[i].bytes == b->buffers.items[i].bytes;
    for (size_t i = 0; same && i < a->nodes.count; i++)
        same = same_nodes(&a->nodes.items[i], &b->nodes.items[i]);
    for (size_t i = 0; same && i < a->touches.count; i++)
        same =
            memcmp(&a->touches.items[i], &b->touches.items[i], offsetof(riffle_touch, space)) == 0;
    return same;
}

#define EXCHANGE(Type, a, b) \
    do {                     \
        Type first = (a);    \
        (a) = (b);           \
        (b) = first;         \
    } while (0)

riffle_status riffle_graph_update(riffle_graph *built, riffle_graph *recorded, bool *same)
{
    const char *name = "graph_update";
    REQUIRE_POINTER(name, same);
    *same = false;
    TRY(riffle_check_built(name, built));
    REQUIRE_POINTER(name, recorded);
    riffle_status status = riffle_resolve(recorded);
    if (status != RIFFLE_OK) return riffle_fail(status, "%s: %s", name, riffle_last_error());
    if (!(*same = same_structure(built, recorded))) return RIFFLE_OK;
    /* The other graph is left with the old references, to release. */
    for (size_t b = 0; b < built->buffers.count; b++) {
        riffle_buffer *mine = &built->buffers.items[b], *theirs = &recorded->buffers.items[b];
        EXCHANGE(riffle_storage *, mine->storage, theirs->storage);
        EXCHANGE(riffle_storage *, mine->variable, theirs->variable);
        mine->offset = theirs->offset;
        mine->has_memory = theirs->has_memory;
    }
    EXCHANGE(riffle_storage **, built->storages.items, recorded->storages.items);
    EXCHANGE(size_t, built->storages.count, recorded->storages.count);
    EXCHANGE(uint64_t, built->identity, recorded->identity);
    recorded->state = RIFFLE_SPOILT;
    return RIFFLE_OK;
}
