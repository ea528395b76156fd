/* The greedy plan. The top of what has been placed is a skyline of level ledges. The lowest ledge
 * takes the most valuable buffer that fits within it, or else rises to its lower neighbour. This is
 * run for a few notions of value. */
#include "memory/planner.h"

#include <stdlib.h>

#define NONE UINT32_MAX

/* A tree over the spans, in order of their first section, of those that are still unplaced. */
typedef struct span_node {
    uint32_t least_end;
    float greatest_value;
} span_node;

/* A tree over the sections; a leaf has a height only where a ledge starts. */
typedef struct ledge_node {
    size_t height;
    uint32_t first;
} ledge_node;

typedef struct skyline {
    const riffle_packing *packing;
    size_t leaves;
    span_node *spans;
    ledge_node *ledges;
    uint32_t *ends, *previous; /* by a ledge's first section */
    uint32_t *first_spans;     /* by section: the first span that starts there or later */
    size_t *offsets;
} skyline;

static void set_span(skyline *sky, size_t index, span_node leaf)
{
    size_t node = sky->leaves + index;
    for (sky->spans[node] = leaf; node /= 2;) {
        span_node left = sky->spans[2 * node], right = sky->spans[2 * node + 1];
        sky->spans[node] =
            (span_node){left.least_end < right.least_end ? left.least_end : right.least_end,
                        left.greatest_value > right.greatest_value ? left.greatest_value
                                                                   : right.greatest_value};
    }
}

static void set_height(skyline *sky, uint32_t first, size_t height)
{
    size_t node = sky->leaves + first;
    for (sky->ledges[node] = (ledge_node){height, first}; node /= 2;)
        sky->ledges[node] = sky->ledges[2 * node + (sky->ledges[2 * node + 1].height <
                                                    sky->ledges[2 * node].height)];
}

static size_t height_at(const skyline *sky, uint32_t first)
{
    return first < sky->packing->sections ? sky->ledges[sky->leaves + first].height : SIZE_MAX;
}

typedef struct span_query {
    size_t low, high; /* the spans that start within the ledge */
    uint32_t end;
    size_t best;
    float best_value;
    int patience; /* bounds the search once it has something, which keeps the whole n log n */
} span_query;

static void find_span(const skyline *sky, size_t node, size_t low, size_t high, span_query *query)
{
    span_node here = sky->spans[node];
    if (high <= query->low || low >= query->high || here.least_end > query->end ||
        here.greatest_value <= query->best_value || (query->best != NONE && query->patience-- <= 0))
        return;
    if (node >= sky->leaves) {
        query->best = low;
        query->best_value = here.greatest_value;
        return;
    }
    size_t bounds[] = {low, (low + high) / 2, high};
    size_t side = sky->spans[2 * node + 1].greatest_value > sky->spans[2 * node].greatest_value;
    find_span(sky, 2 * node + side, bounds[side], bounds[side + 1], query);
    find_span(sky, 2 * node + !side, bounds[!side], bounds[!side + 1], query);
}

static void split_ledge(skyline *sky, uint32_t first, uint32_t at)
{
    if (at == first || at == sky->ends[first]) return;
    sky->ends[at] = sky->ends[first];
    sky->ends[first] = sky->previous[sky->ends[at]] = at;
    sky->previous[at] = first;
    set_height(sky, at, height_at(sky, first));
}

static void join_if_level(skyline *sky, uint32_t first)
{
    uint32_t next = first == NONE ? NONE : sky->ends[first];
    if (next >= sky->packing->sections || height_at(sky, next) != height_at(sky, first)) return;
    sky->ends[first] = sky->ends[next];
    sky->previous[sky->ends[first]] = first;
    set_height(sky, next, SIZE_MAX);
}

static void raise_ledge(skyline *sky, uint32_t first, size_t height)
{
    set_height(sky, first, height);
    join_if_level(sky, first);
    join_if_level(sky, sky->previous[first]);
}

typedef enum valuation { LONGEST, LARGEST_AREA, LARGEST, VALUATION_COUNT } valuation;

static float value_of(const riffle_span *span, valuation kind)
{
    float length = (float)(span->end - span->first), bytes = (float)span->bytes;
    return kind == LONGEST   ? length + (float)floor_log2(span->bytes) / 64
           : kind == LARGEST ? bytes
                             : length * bytes;
}

static size_t pack(skyline *sky, valuation kind)
{
    const riffle_packing *packing = sky->packing;
    for (size_t node = 0; node < 2 * sky->leaves; node++) {
        sky->spans[node] = (span_node){NONE, 0};
        sky->ledges[node] = (ledge_node){SIZE_MAX, 0};
    }
    for (size_t i = 0; i < packing->count; i++)
        set_span(sky, i, (span_node){packing->spans[i].end, value_of(&packing->spans[i], kind)});
    sky->ends[0] = (uint32_t)packing->sections;
    sky->previous[0] = NONE;
    set_height(sky, 0, 0);

    size_t total = 0;
    while (sky->spans[1].least_end != NONE) {
        uint32_t first = sky->ledges[1].first, end = sky->ends[first];
        span_query query = {sky->first_spans[first], sky->first_spans[end], end, NONE, 0, 96};
        find_span(sky, 1, 0, sky->leaves, &query);
        if (query.best == NONE) {
            raise_ledge(sky, first,
                        min_size(height_at(sky, sky->previous[first]), height_at(sky, end)));
            continue;
        }
        const riffle_span *span = &packing->spans[query.best];
        size_t top =
            (sky->offsets[query.best] = riffle_align(height_at(sky, first), span->alignment)) +
            span->bytes;
        total = max_size(total, top);
        set_span(sky, query.best, (span_node){NONE, 0});
        split_ledge(sky, first, span->end);
        split_ledge(sky, first, span->first);
        raise_ledge(sky, span->first, top);
    }
    return total;
}

riffle_status riffle_pack_greedily(riffle_packing *packing)
{
    /* There are no more sections than spans. */
    size_t leaves = (size_t)2 << floor_log2(packing->count);
    size_t bytes = leaves * (2 * sizeof(ledge_node) + 2 * sizeof(span_node) + sizeof(size_t) +
                             3 * sizeof(uint32_t));
    skyline sky = {packing, leaves, .ledges = malloc(bytes)};
    if (!sky.ledges) return riffle_fail_memory(bytes);
    sky.offsets = (size_t *)(sky.ledges + 2 * leaves);
    sky.spans = (span_node *)(sky.offsets + leaves);
    sky.ends = (uint32_t *)(sky.spans + 2 * leaves);
    sky.previous = sky.ends + leaves;
    sky.first_spans = sky.previous + leaves;
    for (uint32_t section = 0, i = 0; section <= packing->sections; section++) {
        while (i < packing->count && packing->spans[i].first < section)
            i++;
        sky.first_spans[section] = i;
    }
    for (valuation kind = LONGEST; kind < VALUATION_COUNT && packing->total > packing->peak;
         kind++) {
        size_t total = pack(&sky, kind);
        if (total >= packing->total) continue;
        packing->total = total;
        for (size_t i = 0; i < packing->count; i++)
            packing->offsets[i] = sky.offsets[i];
    }
    free(sky.ledges);
    return RIFFLE_OK;
}
