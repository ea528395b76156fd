/* Cuts the order into scopes, and finds the chains within each.
 *
 * A node joins the chains of its scope that it follows in lockstep, and they become one, which now
 * runs where that node stands. A chain that some other node follows is closed, so it never moves
 * past that node. A device cannot wait within a launch, so there such a node begins a new scope; on
 * the CPU it does so only if either of the two needs several threads. */
#include "graph/graph.h"

enum { MOST_CHAIN_NODES = 256, MOST_SCOPE_CHAINS = 4096 };

/* A top-k keeps some candidates per row and thread, and they must be far fewer than the row's keys.
 */
enum { LEAST_KEYS_PER_K = 16 };

/* Kept under the number of a node. That of the chain's latest node describes the chain. */
typedef struct chain {
    uint32_t merged_into; /* or RIFFLE_NONE */
    uint32_t scope, first_node, length;
    bool is_open, is_wide;
    const riffle_matmul_job *product;
} chain;

typedef struct cutter {
    riffle_graph *graph;
    chain *chains;
    riffle_scope scope;
    size_t chain_count;
} cutter;

static uint32_t chain_of(cutter *own, uint32_t node)
{
    chain *chains = own->chains;
    for (uint32_t next; (next = chains[node].merged_into) != RIFFLE_NONE; node = next)
        if (chains[next].merged_into != RIFFLE_NONE)
            chains[node].merged_into = chains[next].merged_into;
    return node;
}

static riffle_status cut(cutter *own, uint32_t place, riffle_cut reason, uint32_t culprit,
                         uint32_t awaited)
{
    riffle_graph *graph = own->graph;
    if (!own->chain_count) return RIFFLE_OK;
    for (uint32_t p = own->scope.first_place; p < place; p++) {
        uint32_t number = graph->order[p];
        if (riffle_does_work(&graph->nodes.items[number]) &&
            own->chains[number].merged_into == RIFFLE_NONE)
            TRY(APPEND(graph->chains, own->chains[number].first_node));
    }
    TRY(APPEND(graph->scopes,
               (riffle_scope){own->scope.first_place, place, own->scope.first_unit,
                              (uint32_t)graph->chains.count, reason, culprit, awaited}));
    own->scope = (riffle_scope){.first_place = place, .first_unit = (uint32_t)graph->chains.count};
    own->chain_count = 0;
    return RIFFLE_OK;
}

static riffle_address length_of(const riffle_node *node)
{
    return riffle_is_sweep(node->operation.code)
               ? ((const riffle_sweep_job *)node->operation.job)->program.length
               : (riffle_address){0};
}

static bool can_follow(const riffle_node *sweep, const riffle_matmul_job *product)
{
    const riffle_sweep_job *job = sweep->operation.job;
    return sweep->operation.code == RIFFLE_OP_ELEMENTWISE ||
           (sweep->operation.code == RIFFLE_OP_REDUCE && job->outer == product->rows &&
            job->inner == 1 && product->a_layout == RIFFLE_LINES_WHOLE);
}

/* Given that its edges to the chain are in lockstep. */
static bool can_extend(const cutter *own, const riffle_node *node, uint32_t last)
{
    const chain *theirs = &own->chains[last];
    if (!theirs->is_open ||
        !riffle_same_address(length_of(node), length_of(&own->graph->nodes.items[last])))
        return false;
    if (node->operation.code != RIFFLE_OP_TOP_K)
        return riffle_is_sweep(node->operation.code) &&
               (!theirs->product || can_follow(node, theirs->product));
    const riffle_sort_job *job = node->operation.job;
    size_t threads = riffle_is_on_host(own->graph) ? (size_t)riffle_get_threads() : 1;
    return job->length / LEAST_KEYS_PER_K / threads >= job->k &&
           (!theirs->product || theirs->product->columns == job->length);
}

static bool is_in_scope(const cutter *own, uint32_t node)
{
    return own->chains[node].scope == own->graph->scopes.count;
}

static const riffle_edge *edges_of(const cutter *own, const riffle_node *node, size_t e)
{
    return &own->graph->edges.items[node->first_edge + e];
}

/* Closes the chains that the node cannot join. Gives the reason if it cannot be in this scope. */
static riffle_cut close_chains(cutter *own, const riffle_node *node, uint32_t *awaited)
{
    for (size_t e = 0; e < node->edge_count; e++) {
        const riffle_edge *edge = edges_of(own, node, e);
        uint32_t last = chain_of(own, edge->node);
        if (is_in_scope(own, edge->node) && !(edge->lockstep && can_extend(own, node, last)))
            own->chains[last].is_open = false;
    }
    size_t length = 1;
    const riffle_matmul_job *product = NULL;
    for (size_t e = 0; e < node->edge_count; e++) {
        if (!is_in_scope(own, *awaited = edges_of(own, node, e)->node)) continue;
        chain *theirs = &own->chains[chain_of(own, *awaited)];
        bool too_long = theirs->is_open && (length += theirs->length) > MOST_CHAIN_NODES;
        if (too_long || (product && theirs->product && theirs->product != product))
            theirs->is_open = false;
        if (theirs->is_open && theirs->product) product = theirs->product;
        if (!theirs->is_open &&
            (!riffle_is_on_host(own->graph) || theirs->is_wide || node->is_wide))
            return too_long ? RIFFLE_CUT_LENGTH : RIFFLE_CUT_DEPENDENCE;
    }
    return own->chain_count < MOST_SCOPE_CHAINS ? RIFFLE_CUT_END : RIFFLE_CUT_LENGTH;
}

static void add_node(cutter *own, uint32_t number)
{
    riffle_node *nodes = own->graph->nodes.items, *node = &nodes[number];
    riffle_opcode code = node->operation.code;
    const riffle_matmul_job *product =
        node->operation.job && code == RIFFLE_OP_MATMUL ? node->operation.job : NULL;
    chain *mine = &own->chains[number];
    *mine = (chain){RIFFLE_NONE,
                    (uint32_t)own->graph->scopes.count,
                    number,
                    1,
                    product || (node->operation.job && code == RIFFLE_OP_ELEMENTWISE),
                    node->is_wide,
                    product};
    own->chain_count++;
    for (size_t e = 0; e < node->edge_count; e++) {
        uint32_t last = chain_of(own, edges_of(own, node, e)->node);
        chain *theirs = &own->chains[last];
        if (last == number || !is_in_scope(own, last) || !theirs->is_open) continue;
        nodes[last].next_in_chain = mine->first_node;
        mine->first_node = theirs->first_node;
        mine->length += theirs->length;
        mine->is_wide |= theirs->is_wide;
        if (theirs->product) mine->product = theirs->product;
        theirs->merged_into = number;
        own->chain_count--;
    }
}

static riffle_status cut_all(cutter *own, bool unfused)
{
    riffle_graph *graph = own->graph;
    uint32_t count = (uint32_t)graph->nodes.count;
    for (uint32_t place = 0; place < count; place++) {
        uint32_t number = graph->order[place], awaited = RIFFLE_NONE;
        const riffle_node *node = &graph->nodes.items[number];
        bool is_default = riffle_does_work(node) && node->kind != RIFFLE_NODE_KERNEL;
        riffle_cut reason = node->begins_scope        ? RIFFLE_CUT_MARK
                            : is_default              ? RIFFLE_CUT_DEFAULT
                            : !riffle_does_work(node) ? RIFFLE_CUT_END
                            : unfused                 ? RIFFLE_CUT_UNFUSED
                                                      : close_chains(own, node, &awaited);
        if (reason != RIFFLE_CUT_END) TRY(cut(own, place, reason, number, awaited));
        if (riffle_does_work(node)) add_node(own, number);
        if (node->ends_scope || is_default)
            TRY(cut(own, place + 1, is_default ? RIFFLE_CUT_DEFAULT : RIFFLE_CUT_MARK, number,
                    RIFFLE_NONE));
    }
    TRY(cut(own, count, RIFFLE_CUT_END, RIFFLE_NONE, RIFFLE_NONE));
    /* Events after the last kernel. */
    if (graph->scopes.count) graph->scopes.items[graph->scopes.count - 1].end_place = count;
    return RIFFLE_OK;
}

riffle_status riffle_cut_scopes(riffle_graph *graph, bool unfused)
{
    cutter own = {graph};
    TRY(ALLOCATE(own.chains, graph->nodes.count));
    riffle_status status = cut_all(&own, unfused);
    free(own.chains);
    return status;
}
