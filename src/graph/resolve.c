/* Ends a capture: gathers the memory that nodes touch into buffers, and binds waits to notifies.
 * Afterwards nothing in a node depends on where memory lies, so two captures can be compared. */
#include "graph/graph.h"

static int compare_numbers(size_t a, size_t b) { return (a > b) - (a < b); }

static int compare_positions(riffle_position a, riffle_position b)
{
    return a.space != b.space ? compare_numbers((uintptr_t)a.space, (uintptr_t)b.space)
                              : compare_numbers(a.at, b.at);
}

/* Touches that overlap, from `start` to `end`. */
typedef struct region {
    riffle_position start;
    size_t end;
    riffle_touch *touch;
    uint32_t buffer;
} region;

typedef struct resolver {
    riffle_visitor base;
    region *regions;
    size_t count;
} resolver;

static int compare_regions(const void *a, const void *b)
{
    return compare_positions(((const region *)a)->start, ((const region *)b)->start);
}

static region *find_region(const resolver *own, riffle_position position)
{
    size_t low = 0;
    for (size_t high = own->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare_positions(own->regions[middle].start, position) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    region *found = low ? &own->regions[low - 1] : NULL;
    return found && found->start.space == position.space && position.at < found->end ? found : NULL;
}

static void find_regions(riffle_graph *graph, resolver *own)
{
    size_t count = 0;
    for (riffle_touch *touch = graph->touches.items;
         touch < graph->touches.items + graph->touches.count; touch++)
        if (touch->buffer == RIFFLE_NONE)
            own->regions[count++] =
                (region){{touch->space, touch->begin}, touch->end, touch, RIFFLE_NONE};
    qsort(own->regions, count, sizeof *own->regions, compare_regions);
    for (const region *next = own->regions; next < own->regions + count; next++) {
        region *last = own->count ? &own->regions[own->count - 1] : NULL;
        if (last && last->start.space == next->start.space && next->start.at < last->end)
            last->end = max_size(last->end, next->end);
        else
            own->regions[own->count++] = *next;
    }
}

/* Fixed buffers are numbered by their first use, and not by where they lie. */
static riffle_status resolve_touch(riffle_graph *graph, const resolver *own, riffle_touch *touch)
{
    size_t start = touch->storage_start;
    if (touch->buffer == RIFFLE_NONE) {
        region *found = find_region(own, (riffle_position){touch->space, touch->begin});
        if (!found)
            return riffle_fail(RIFFLE_ERROR_ARGUMENT, "an array wraps around the end of memory");
        start = found->start.at;
        if (found->buffer == RIFFLE_NONE) {
            found->buffer = (uint32_t)graph->buffers.count;
            TRY(APPEND(graph->buffers,
                       (riffle_buffer){RIFFLE_FIXED, found->end - start, NULL,
                                       found->touch->storage, start - found->touch->storage_start,
                                       .has_memory = true}));
        }
        touch->buffer = found->buffer;
    }
    touch->begin -= start;
    touch->end -= start;
    graph->buffers.items[touch->buffer].is_written |= touch->writes;
    return RIFFLE_OK;
}

typedef struct symbolizer {
    resolver fixed;
    const riffle_graph *graph;
} symbolizer;

static size_t start_of(const riffle_buffer *variable)
{
    return (uintptr_t)variable->variable->block.memory.handle;
}

/* The address of an empty array may be in no buffer, and becomes none. */
static void symbolize(riffle_visitor *self, riffle_address *address)
{
    const symbolizer *own = (symbolizer *)self;
    const riffle_buffer *buffers = own->graph->buffers.items;
    riffle_position position = {(void *)((uintptr_t)address->memory - 1), address->offset};
    if (address->memory && !position.space &&
        position.at - RIFFLE_FIRST_VARIABLE < own->graph->variable_bytes) {
        size_t low = 0;
        for (size_t span = own->graph->variable_count; span > 1; span -= span / 2)
            low += start_of(&buffers[low + span / 2]) <= position.at ? span / 2 : 0;
        *address = buffers[low].bytes ? riffle_symbol(low, position.at - start_of(&buffers[low]))
                                      : (riffle_address){0};
        return;
    }
    const region *found = address->memory ? find_region(&own->fixed, position) : NULL;
    *address =
        found ? riffle_symbol(found->buffer, position.at - found->start.at) : (riffle_address){0};
}

static riffle_status resolve_memory(riffle_graph *graph)
{
    symbolizer own = {{{symbolize, riffle_keep_list}}, graph};
    TRY(ALLOCATE(own.fixed.regions, graph->touches.count));
    find_regions(graph, &own.fixed);
    riffle_status status = RIFFLE_OK;
    for (size_t t = 0; t < graph->touches.count && status == RIFFLE_OK; t++)
        status = resolve_touch(graph, &own.fixed, &graph->touches.items[t]);
    for (size_t n = 0; n < graph->nodes.count && status == RIFFLE_OK; n++) {
        const riffle_operation *operation = &graph->nodes.items[n].operation;
        if (operation->job)
            riffle_layouts[operation->code]->visit((void *)operation->job, &own.fixed.base);
    }
    free(own.fixed.regions);
    return status;
}

static int compare_storages(const void *a, const void *b)
{
    return compare_numbers((uintptr_t) * (void *const *)a, (uintptr_t) * (void *const *)b);
}

static void list_storages_once(riffle_graph *graph)
{
    riffle_storage **storages = graph->storages.items;
    if (!graph->storages.count) return;
    qsort(storages, graph->storages.count, sizeof(riffle_storage *), compare_storages);
    size_t count = 1;
    for (size_t s = 1; s < graph->storages.count; s++) {
        if (storages[s] == storages[count - 1])
            riffle_storage_release(storages[s]);
        else
            storages[count++] = storages[s];
    }
    graph->storages.count = count;
}

static int compare_events(const void *first, const void *second)
{
    const riffle_node *a = *(riffle_node *const *)first, *b = *(riffle_node *const *)second;
    return a->event != b->event ? compare_numbers(a->event, b->event) : (a > b) - (a < b);
}

static riffle_status bind_waits(riffle_graph *graph)
{
    riffle_node **sorted, *nodes = graph->nodes.items;
    TRY(ALLOCATE(sorted, graph->nodes.count));
    size_t count = 0;
    for (size_t n = 0; n < graph->nodes.count; n++)
        if (!riffle_does_work(&nodes[n])) sorted[count++] = &nodes[n];
    qsort(sorted, count, sizeof(riffle_node *), compare_events);
    /* A wait gets the latest notify or reset of its event. */
    for (size_t i = 1; i < count; i++)
        if (sorted[i]->kind == RIFFLE_NODE_WAIT && sorted[i - 1]->event == sorted[i]->event)
            sorted[i]->notify = sorted[i - 1]->kind == RIFFLE_NODE_WAIT
                                    ? sorted[i - 1]->notify
                                    : (uint32_t)(sorted[i - 1] - nodes);
    free(sorted);
    for (size_t n = 0; n < graph->nodes.count; n++) {
        uint32_t bound = nodes[n].notify;
        if (nodes[n].kind == RIFFLE_NODE_WAIT && bound == RIFFLE_NONE)
            return riffle_fail(
                RIFFLE_ERROR_ARGUMENT,
                "node %zu is a wait that can never be met: no earlier node notifies its event", n);
        if (bound != RIFFLE_NONE && nodes[bound].kind == RIFFLE_NODE_RESET)
            return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                               "node %zu is a wait that can never be met: node %u resets its event",
                               n, bound);
    }
    return RIFFLE_OK;
}

riffle_status riffle_resolve(riffle_graph *graph)
{
    if (graph->state == RIFFLE_RESOLVED) return RIFFLE_OK;
    if (graph->state != RIFFLE_RECORDING)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, graph->state == RIFFLE_BUILT
                                                      ? "the graph is built already"
                                                      : "an earlier build of the graph failed");
    riffle_end_capture(graph);
    graph->state = RIFFLE_SPOILT;
    list_storages_once(graph);
    TRY(resolve_memory(graph));
    TRY(bind_waits(graph));
    graph->state = RIFFLE_RESOLVED;
    return RIFFLE_OK;
}
