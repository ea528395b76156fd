/* A merge of many runs as a tree of two-way merges, for every back end. */
#ifndef RIFFLE_BACKEND_MERGE_TREE_H
#define RIFFLE_BACKEND_MERGE_TREE_H

#include "backend/operation.h"

typedef struct riffle_merge_tree {
    size_t key_bytes, value_bytes, rows;
    const riffle_run *runs;
    size_t run_count;
    /* `spare` is as large as `out`, and unused with two runs or fewer. If `out` has a length,
     * spare.length has room for one per run. */
    riffle_run out, spare;
    riffle_status (*merge_pair)(void *context, const riffle_run *a, const riffle_run *b,
                                const riffle_run *out);
    void *context;
} riffle_merge_tree;

/* The spare for a tree over a whole job. */
riffle_run riffle_carve_spare(const riffle_merge_job *job, riffle_address *rest);

riffle_status riffle_run_merge_tree(const riffle_merge_tree *tree);

#endif
