/* Which nodes must follow which. Nodes declare all that they touch, so only memory orders them;
 * streams and events decide whether that order was promised. A clock says, for each stream, how
 * many nodes had been recorded when the latest of its nodes that is known to be done was.
 *
 * Memory is cut wherever a touch begins or ends. Each piece lists the writes that still show in it,
 * and the reads since. */
#include "graph/graph.h"

/* Far above any real graph, where a node touches a few pieces. */
#define MOST_STEPS ((size_t)1 << 27)

typedef struct tick {
    uint32_t any, user; /* the second counts only up to the latest of the user's kernels */
} tick;

typedef struct entry {
    uint32_t touch, node, next;
} entry;

typedef struct finder {
    riffle_graph *graph;
    size_t *starts; /* of the buffers, laid end to end */
    size_t *cuts, cut_count, steps;
    uint32_t (*pieces)[2]; /* the first entry that reads, and that writes; entry 0 is none */
    LIST_OF(entry) entries;
    uint32_t spare;
    uint32_t *latest_edge; /* for each node, that leads to it */
    tick *clocks, **notified;
    uint32_t *waiters;
} finder;

static int compare_sizes(const void *a, const void *b)
{
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

static riffle_status cut_memory(finder *own)
{
    const riffle_graph *graph = own->graph;
    TRY(ALLOCATE(own->starts, graph->buffers.count));
    TRY(ALLOCATE(own->cuts, 2 * graph->touches.count));
    for (size_t b = 0; b < graph->buffers.count; b++)
        own->starts[b + 1] = own->starts[b] + graph->buffers.items[b].bytes;
    for (size_t t = 0; t < graph->touches.count; t++) {
        const riffle_touch *touch = &graph->touches.items[t];
        own->cuts[2 * t] = own->starts[touch->buffer] + touch->begin;
        own->cuts[2 * t + 1] = own->starts[touch->buffer] + touch->end;
    }
    qsort(own->cuts, 2 * graph->touches.count, sizeof *own->cuts, compare_sizes);
    for (size_t c = 0; c < 2 * graph->touches.count; c++)
        if (c == 0 || own->cuts[c] != own->cuts[own->cut_count - 1])
            own->cuts[own->cut_count++] = own->cuts[c];
    TRY(ALLOCATE(own->pieces, own->cut_count));
    return APPEND(own->entries, (entry){0});
}

static bool interleave(const riffle_touch *a, const riffle_touch *b)
{
    if (!a->period || a->period != b->period) return false;
    size_t phase = (b->begin % a->period + a->period - a->begin % a->period) % a->period;
    return phase >= a->width && phase + b->width <= a->period;
}

static bool covers(const riffle_touch *later, const riffle_touch *earlier)
{
    return later->is_solid ||
           (later->period && later->period == earlier->period && later->begin == earlier->begin &&
            later->width == earlier->width && later->has_solid_periods);
}

static riffle_status add_edge(finder *own, uint32_t number, riffle_edge edge)
{
    riffle_graph *graph = own->graph;
    uint32_t known = own->latest_edge[edge.node];
    if (known > graph->nodes.items[number].first_edge) {
        graph->edges.items[known - 1].lockstep &= edge.lockstep;
        graph->edges.items[known - 1].sees_store |= edge.sees_store;
        return RIFFLE_OK;
    }
    own->latest_edge[edge.node] = (uint32_t)graph->edges.count + 1;
    return APPEND(graph->edges, edge);
}

static tick *clock_of(const finder *own, const riffle_node *node)
{
    return own->clocks + node->stream * own->graph->streams.count;
}

static bool overwrites_all(const riffle_node *node, const riffle_touch *touch)
{
    return touch->writes && touch->lockstep &&
           (!riffle_is_sweep(node->operation.code) ||
            !((const riffle_sweep_job *)node->operation.job)->program.length.memory);
}

static riffle_status follow(finder *own, uint32_t number, const riffle_touch *touch, entry earlier)
{
    const riffle_node *node = &own->graph->nodes.items[number],
                      *other = &own->graph->nodes.items[earlier.node];
    const riffle_touch *before = &own->graph->touches.items[earlier.touch];
    if (earlier.node == number || interleave(before, touch)) return RIFFLE_OK;
    if (clock_of(own, node)[other->stream].any <= earlier.node)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "node %u (%s) %s memory that node %u (%s) %s on another stream, and no "
                           "event orders them",
                           number, riffle_node_name(node), touch->writes ? "writes" : "reads",
                           earlier.node, riffle_node_name(other),
                           before->writes ? "writes" : "reads");
    bool lockstep = touch->lockstep && touch->lockstep == before->lockstep &&
                    touch->begin == before->begin && touch->end == before->end;
    return add_edge(
        own, number,
        (riffle_edge){earlier.node, lockstep, before->writes && !overwrites_all(node, touch)});
}

static riffle_status visit_piece(finder *own, uint32_t number, uint32_t t, uint32_t lists[2])
{
    const riffle_touch *touches = own->graph->touches.items, *touch = &touches[t];
    TRY(RESERVE(own->entries, 1));
    entry *entries = own->entries.items;
    for (int writes = !touch->writes; writes < 2; writes++) {
        for (uint32_t *link = &lists[writes], e; (e = *link); own->steps++) {
            TRY(follow(own, number, touch, entries[e]));
            if (touch->writes && covers(touch, &touches[entries[e].touch])) {
                *link = entries[e].next;
                entries[e].next = own->spare;
                own->spare = e;
            } else {
                link = &entries[e].next;
            }
        }
    }
    uint32_t added = own->spare ? own->spare : (uint32_t)own->entries.count++;
    own->spare = own->spare ? entries[added].next : 0;
    entries[added] = (entry){t, number, lists[touch->writes]};
    lists[touch->writes] = added;
    return ++own->steps < MOST_STEPS
               ? RIFFLE_OK
               : riffle_fail(RIFFLE_ERROR_ARGUMENT,
                             "the nodes' arrays overlap in more than %zu ways, which is the limit",
                             MOST_STEPS);
}

static riffle_status visit_touch(finder *own, uint32_t number, uint32_t t)
{
    const riffle_touch *touch = &own->graph->touches.items[t];
    riffle_buffer *buffer = &own->graph->buffers.items[touch->buffer];
    const riffle_node *node = &own->graph->nodes.items[number];
    size_t begin = own->starts[touch->buffer] + touch->begin,
           end = own->starts[touch->buffer] + touch->end;
    if (!buffer->stream) buffer->stream = node->stream + 1;
    if (buffer->stream != node->stream + 1) buffer->stream = RIFFLE_NONE;
    bool was_written = touch->writes || buffer->kind != RIFFLE_TEMPORARY;
    for (const size_t *cut =
             bsearch(&begin, own->cuts, own->cut_count, sizeof begin, compare_sizes);
         cut && *cut < end; cut++) {
        was_written |= own->pieces[cut - own->cuts][1] != 0;
        TRY(visit_piece(own, number, t, own->pieces[cut - own->cuts]));
    }
    return was_written ? RIFFLE_OK
                       : riffle_fail(RIFFLE_ERROR_ARGUMENT,
                                     "node %u (%s) reads a variable that is not bound and that no "
                                     "earlier node writes",
                                     number, riffle_node_name(node));
}

/* The user's kernels keep the order of their streams too, for the sake of their contexts. */
static riffle_status follow_user_kernels(finder *own, uint32_t number)
{
    const riffle_node *node = &own->graph->nodes.items[number];
    tick *clock = clock_of(own, node);
    for (size_t s = 0; s < own->graph->streams.count; s++)
        if (clock[s].user) TRY(add_edge(own, number, (riffle_edge){clock[s].user - 1}));
    for (size_t s = 0; s < own->graph->streams.count; s++)
        clock[s].user = s == node->stream ? number + 1 : 0;
    return RIFFLE_OK;
}

static riffle_status visit_node(finder *own, uint32_t number)
{
    riffle_node *node = &own->graph->nodes.items[number];
    size_t streams = own->graph->streams.count;
    tick *clock = clock_of(own, node);
    clock[node->stream].any = number + 1;
    node->first_edge = (uint32_t)own->graph->edges.count;
    if (own->waiters[number]) {
        TRY(ALLOCATE(own->notified[number], streams));
        memcpy(own->notified[number], clock, streams * sizeof *clock);
    }
    for (size_t s = 0; node->kind == RIFFLE_NODE_WAIT && s < streams; s++) {
        tick theirs = own->notified[node->notify][s];
        clock[s] = (tick){(uint32_t)max_size(clock[s].any, theirs.any),
                          (uint32_t)max_size(clock[s].user, theirs.user)};
    }
    if (node->kind == RIFFLE_NODE_WAIT && --own->waiters[node->notify] == 0) {
        free(own->notified[node->notify]);
        own->notified[node->notify] = NULL;
    }
    /* Reads first, so that a write in place does not hide the write that they see. */
    for (int writes = 0; writes < 2; writes++)
        for (uint32_t t = node->first_touch; t < node->first_touch + node->touch_count; t++)
            if (own->graph->touches.items[t].writes == writes) TRY(visit_touch(own, number, t));
    if (node->operation.job && node->operation.code == RIFFLE_OP_USER &&
        riffle_is_on_host(own->graph))
        TRY(follow_user_kernels(own, number));
    node->edge_count = (uint32_t)own->graph->edges.count - node->first_edge;
    return RIFFLE_OK;
}

static riffle_status find_all(finder *own)
{
    const riffle_graph *graph = own->graph;
    TRY(cut_memory(own));
    TRY(ALLOCATE(own->latest_edge, graph->nodes.count));
    TRY(ALLOCATE(own->waiters, graph->nodes.count));
    TRY(ALLOCATE(own->notified, graph->nodes.count));
    TRY(ALLOCATE(own->clocks, graph->streams.count * graph->streams.count));
    for (size_t n = 0; n < graph->nodes.count; n++)
        if (graph->nodes.items[n].kind == RIFFLE_NODE_WAIT)
            own->waiters[graph->nodes.items[n].notify]++;
    for (uint32_t n = 0; n < graph->nodes.count; n++)
        TRY(visit_node(own, n));
    return RIFFLE_OK;
}

riffle_status riffle_find_hazards(riffle_graph *graph)
{
    finder own = {graph};
    riffle_status status = find_all(&own);
    for (size_t n = 0; own.notified && n < graph->nodes.count; n++)
        free(own.notified[n]);
    void *lists[] = {own.starts,      own.cuts,   own.pieces,   own.entries.items,
                     own.latest_edge, own.clocks, own.notified, own.waiters};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        free(lists[i]);
    return status;
}
