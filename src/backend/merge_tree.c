/* Only neighbours merge, which keeps ties in order. Each node divides its runs where their weight
 * halves, so a long run among short ones moves few times. Depth first keeps subtrees in cache.
 * Levels alternate between the output and the spare, each run keeping its place in both. */
#include "backend/merge_tree.h"

#include "backend/scratch.h"

typedef struct subtree {
    size_t first, end;      /* runs */
    size_t start, capacity; /* elements of a row */
    size_t depth;
} subtree;

static subtree left_half(const riffle_merge_tree *tree, const subtree *whole)
{
    /* Counting each run as one more element keeps the tree shallow when many are empty. */
    size_t weight = whole->capacity + whole->end - whole->first;
    subtree left = {whole->first, whole->first, whole->start, 0, whole->depth + 1};
    do {
        left.capacity += tree->runs[left.end++].capacity;
    } while (left.end + 1 < whole->end &&
             2 * (left.capacity + left.end - left.first) + tree->runs[left.end].capacity < weight);
    return left;
}

static riffle_status merge_subtree(const riffle_merge_tree *tree, const subtree *whole,
                                   riffle_run *result)
{
    if (whole->end - whole->first == 1) {
        *result = tree->runs[whole->first];
        return RIFFLE_OK;
    }
    subtree left = left_half(tree, whole);
    subtree right = {left.end, whole->end, left.start + left.capacity,
                     whole->capacity - left.capacity, left.depth};
    riffle_run a, b;
    TRY(merge_subtree(tree, &left, &a));
    TRY(merge_subtree(tree, &right, &b));

    const riffle_run *level = whole->depth % 2 ? &tree->spare : &tree->out;
    size_t skipped = whole->start * tree->rows;
    *result = (riffle_run){
        .keys = riffle_advance(level->keys, skipped * tree->key_bytes),
        .values = riffle_advance(level->values, skipped * tree->value_bytes),
        .length = whole->depth ? riffle_advance(tree->spare.length, left.end * sizeof(int64_t))
                               : tree->out.length,
        .capacity = whole->capacity,
        .input = RIFFLE_NO_INPUT,
    };
    return tree->merge_pair(tree->context, &a, &b, result);
}

riffle_run riffle_carve_spare(const riffle_merge_job *job, riffle_address *rest)
{
    riffle_run spare = {0};
    if (job->run_count <= 2) return spare;
    spare.keys = riffle_carve(rest, job->rows * job->out.capacity * job->order.bytes);
    spare.values = riffle_carve(rest, job->rows * job->out.capacity * job->value_bytes);
    if (job->out.length.memory) spare.length = riffle_carve(rest, job->run_count * sizeof(int64_t));
    return spare;
}

riffle_status riffle_run_merge_tree(const riffle_merge_tree *tree)
{
    if (tree->run_count < 2) {
        riffle_run none = {.input = RIFFLE_NO_INPUT};
        return tree->merge_pair(tree->context, tree->run_count ? tree->runs : &none, &none,
                                &tree->out);
    }
    riffle_run result;
    return merge_subtree(tree, &(subtree){.end = tree->run_count, .capacity = tree->out.capacity},
                         &result);
}
