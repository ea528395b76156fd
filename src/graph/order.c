/* One order for all nodes. Each stream has at most one candidate: its next node, once any notify
 * that it waits for has been taken. Candidates sit in a heap for each rank of preference. */
#include "graph/graph.h"

/* The first four are the classes of kernels. */
enum { CLASS_COUNT = RIFFLE_CLASS_MIXED + 1, DEFAULTS = CLASS_COUNT, EVENTS, HEAP_COUNT };

typedef struct heap {
    uint32_t nodes[RIFFLE_MAX_GRAPH_STREAMS];
    size_t count;
} heap;

static void swap(uint32_t *a, uint32_t *b)
{
    uint32_t first = *a;
    *a = *b;
    *b = first;
}

static void push(heap *own, uint32_t node)
{
    own->nodes[own->count] = node;
    for (size_t place = own->count++; place && node < own->nodes[(place - 1) / 2];
         place = (place - 1) / 2)
        swap(&own->nodes[place], &own->nodes[(place - 1) / 2]);
}

/* `place` is the root or one of its children, so nothing has to rise. */
static uint32_t take(heap *own, size_t place)
{
    uint32_t node = own->nodes[place];
    own->nodes[place] = own->nodes[--own->count];
    for (size_t child; (child = 2 * place + 1) < own->count; place = child) {
        child += child + 1 < own->count && own->nodes[child + 1] < own->nodes[child];
        if (own->nodes[place] < own->nodes[child]) break;
        swap(&own->nodes[place], &own->nodes[child]);
    }
    return node;
}

typedef struct links {
    uint32_t next_on_stream;
    uint32_t first_waiter, next_waiter; /* that is held up by this notify, or by the same one */
    bool taken;
} links;

typedef struct orderer {
    const riffle_node *nodes, *previous_kernel;
    links *links;
    bool interleaved;
    heap heaps[HEAP_COUNT];
} orderer;

static void offer(orderer *own, uint32_t number)
{
    if (number == RIFFLE_NONE) return;
    const riffle_node *node = &own->nodes[number];
    if (node->kind == RIFFLE_NODE_WAIT && !own->links[node->notify].taken) {
        own->links[number].next_waiter = own->links[node->notify].first_waiter;
        own->links[node->notify].first_waiter = number;
        return;
    }
    size_t rank = node->kind == RIFFLE_NODE_KERNEL ? node->kernel_class
                  : riffle_does_work(node)         ? DEFAULTS
                                                   : EVENTS;
    push(&own->heaps[own->interleaved ? rank : DEFAULTS], number);
}

static uint32_t take_kernel(orderer *own)
{
    static const size_t successors[CLASS_COUNT] = {[RIFFLE_CLASS_OTHER] = CLASS_COUNT,
                                                   [RIFFLE_CLASS_MATRIX] = RIFFLE_CLASS_VECTOR,
                                                   [RIFFLE_CLASS_VECTOR] = RIFFLE_CLASS_MATRIX,
                                                   [RIFFLE_CLASS_MIXED] = RIFFLE_CLASS_MIXED};
    const riffle_node *previous = own->previous_kernel;
    size_t preferred = previous ? successors[previous->kernel_class] : CLASS_COUNT;
    bool any_class = preferred == CLASS_COUNT || !own->heaps[preferred].count;
    size_t best_class = 0, best_place = 0;
    uint64_t best = UINT64_MAX;
    /* Only one candidate can be of the previous stream, so the best is among a heap's first three.
     */
    for (size_t c = 0; c < CLASS_COUNT; c++) {
        for (size_t place = 0;
             (any_class || c == preferred) && place < min_size(3, own->heaps[c].count); place++) {
            uint32_t number = own->heaps[c].nodes[place];
            uint64_t cost = (uint64_t)(previous && own->nodes[number].stream == previous->stream)
                                << 32 |
                            number;
            if (cost < best) best = cost, best_class = c, best_place = place;
        }
    }
    uint32_t number = take(&own->heaps[best_class], best_place);
    own->previous_kernel = &own->nodes[number];
    return number;
}

riffle_status riffle_order_nodes(riffle_graph *graph, bool interleaved)
{
    orderer own = {graph->nodes.items, .interleaved = interleaved};
    TRY(ALLOCATE(graph->order, graph->nodes.count));
    TRY(ALLOCATE(own.links, graph->nodes.count));
    uint32_t firsts[RIFFLE_MAX_GRAPH_STREAMS];
    memset(firsts, 0xFF, sizeof firsts);
    for (uint32_t n = (uint32_t)graph->nodes.count; n-- > 0; firsts[own.nodes[n].stream] = n)
        own.links[n] = (links){firsts[own.nodes[n].stream], RIFFLE_NONE};
    for (size_t s = 0; s < graph->streams.count; s++)
        offer(&own, firsts[s]);
    for (size_t place = 0; place < graph->nodes.count; place++) {
        uint32_t number = graph->order[place] =
            own.heaps[DEFAULTS].count ? take(&own.heaps[DEFAULTS], 0)
            : own.heaps[EVENTS].count ? take(&own.heaps[EVENTS], 0)
                                      : take_kernel(&own);
        own.links[number].taken = true;
        for (uint32_t waiter = own.links[number].first_waiter; waiter != RIFFLE_NONE;
             waiter = own.links[waiter].next_waiter)
            offer(&own, waiter);
        offer(&own, own.links[number].next_on_stream);
    }
    free(own.links);
    return RIFFLE_OK;
}
