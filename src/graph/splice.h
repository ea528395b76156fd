/* Joining the programs of a chain of nodes into one. */
#ifndef RIFFLE_GRAPH_SPLICE_H
#define RIFFLE_GRAPH_SPLICE_H

#include "graph/graph.h"

typedef struct riffle_spliced {
    riffle_sweep_job sweep; /* ends as the last node does; its lists are for free() */
    const riffle_node *product, *top_k;
    const riffle_node *last;
} riffle_spliced;

/* The `count` nodes from `first` on. A load of what an earlier node stored takes its value, and a
 * store that nobody else needs is dropped. */
riffle_status riffle_splice(const riffle_graph *graph, uint32_t first, size_t count,
                            riffle_spliced *spliced);
void riffle_spliced_free(riffle_spliced *spliced);

#endif
