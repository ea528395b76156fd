/* No step lists a point's neighbours, which in a dense cluster are most of the input:
 *   1. Counting them stops at min_points.
 *   2. Cores are joined in a union-find forest, passing over every node that is known to lie
 *      wholly in the point's own component.
 *   3. A border point passes over every node whose clusters are all later than one it has found. */
#include "audit/dbscan.h"

#include "base/pool.h"

enum { POINTS_PER_TASK = 1024 };

typedef struct clustering {
    kd_tree all, cores; /* the cores end up as the first of all the points */
    double reach;       /* epsilon squared */
    size_t min_points;
    uint32_t *labels;        /* by a point's number */
    bool *is_core;           /* by its first place in `all` */
    uint32_t *parents;       /* by a core's place */
    bool *is_one_component;  /* by node of `cores` */
    uint32_t *first_cluster; /* by node of `cores` */
} clustering;

/* May stop at `wanted`. */
static size_t count_neighbours(const clustering *c, size_t index, const double *point,
                               size_t wanted)
{
    const kd_tree *tree = &c->all;
    const kd_node *node = &tree->nodes[index];
    if (kd_least_distance(tree, index, point) > c->reach) return 0;
    if (wanted > KD_LEAF_POINTS && kd_greatest_distance(tree, index, point) <= c->reach)
        return node->end - node->begin;
    size_t found = 0;
    if (!node->second) {
        for (size_t i = node->begin; i < node->end && found < wanted; i++)
            found += kd_distance(tree, i, point) <= c->reach;
        return found;
    }
    found = count_neighbours(c, kd_child(tree, index, point, true), point, wanted);
    if (found >= wanted) return found;
    return found + count_neighbours(c, kd_child(tree, index, point, false), point, wanted - found);
}

static void mark_cores(void *context, size_t share, size_t begin, size_t end)
{
    (void)share;
    clustering *c = context;
    for (size_t i = begin; i < end; i++)
        c->is_core[i] =
            count_neighbours(c, 0, kd_point(&c->all, i), c->min_points) >= c->min_points;
}

static uint32_t root_of(const clustering *c, uint32_t core)
{
    while (c->parents[core] != core)
        core = c->parents[core] = c->parents[c->parents[core]];
    return core;
}

/* The root of a component is its first point in the input. */
static void unite(const clustering *c, uint32_t a, uint32_t b)
{
    a = root_of(c, a), b = root_of(c, b);
    bool a_is_first = c->cores.numbers[a] < c->cores.numbers[b];
    c->parents[a_is_first ? b : a] = a_is_first ? a : b;
}

static bool are_united(const clustering *c, uint32_t a, uint32_t b)
{
    return root_of(c, a) == root_of(c, b);
}

/* Joins `core` to its neighbours that are before it in the tree. */
static void join_neighbours(const clustering *c, size_t index, uint32_t core)
{
    const kd_tree *tree = &c->cores;
    const kd_node *node = &tree->nodes[index];
    const double *point = kd_point(tree, core);
    bool *whole = &c->is_one_component[index];
    if (node->begin >= core || (*whole && are_united(c, node->begin, core))) return;
    if (node->end <= core && kd_least_distance(tree, index, point) > c->reach) return;
    if (node->second) {
        join_neighbours(c, kd_child(tree, index, point, true), core);
        join_neighbours(c, kd_child(tree, index, point, false), core);
        *whole = *whole || (c->is_one_component[index + 1] && c->is_one_component[node->second] &&
                            are_united(c, node->begin, node->end - 1));
        return;
    }
    for (uint32_t i = node->begin; i < node->end; i++)
        if (kd_distance(tree, i, point) <= c->reach) unite(c, i, core);
    uint32_t united = node->begin + 1;
    while (!*whole && united < node->end && are_united(c, node->begin, united))
        united++;
    *whole = *whole || united == node->end;
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

static size_t label_cores(const clustering *c)
{
    const kd_tree *tree = &c->cores;
    uint32_t *firsts = allocate_zeros(tree->count, sizeof *firsts), count = 0;
    for (uint32_t i = 0; i < tree->count; i++)
        if (c->parents[i] == i) firsts[count++] = tree->numbers[i];
    qsort(firsts, count, sizeof *firsts, compare_numbers);
    for (uint32_t cluster = 0; cluster < count; cluster++)
        c->labels[firsts[cluster]] = cluster;
    free(firsts);
    for (uint32_t i = 0; i < tree->count; i++)
        c->labels[tree->numbers[i]] = c->labels[tree->numbers[root_of(c, i)]];
    for (size_t index = tree->node_count; index-- > 0;) {
        const kd_node *node = &tree->nodes[index];
        size_t first = NOISE_CLUSTER;
        if (node->second)
            first = min_size(c->first_cluster[index + 1], c->first_cluster[node->second]);
        for (size_t i = node->begin; i < node->end && !node->second; i++)
            first = min_size(first, c->labels[tree->numbers[i]]);
        c->first_cluster[index] = (uint32_t)first;
    }
    return count;
}

/* The first cluster with a core near the point, if that is before `best`. */
static size_t first_to_reach(const clustering *c, size_t index, const double *point, size_t best)
{
    const kd_tree *tree = &c->cores;
    const kd_node *node = &tree->nodes[index];
    if (c->first_cluster[index] >= best || kd_least_distance(tree, index, point) > c->reach)
        return best;
    if (node->second) {
        best = first_to_reach(c, kd_child(tree, index, point, true), point, best);
        return first_to_reach(c, kd_child(tree, index, point, false), point, best);
    }
    for (size_t i = node->begin; i < node->end; i++)
        if (kd_distance(tree, i, point) <= c->reach)
            best = min_size(best, c->labels[tree->numbers[i]]);
    return best;
}

static void label_borders(void *context, size_t share, size_t begin, size_t end)
{
    (void)share;
    const clustering *c = context;
    for (size_t i = c->cores.count + begin; i < c->cores.count + end; i++)
        c->labels[c->all.numbers[i]] =
            c->cores.count ? (uint32_t)first_to_reach(c, 0, kd_point(&c->all, i), NOISE_CLUSTER)
                           : NOISE_CLUSTER;
}

size_t dbscan(kd_tree points, double epsilon, size_t min_points, uint32_t *labels)
{
    if (points.count == 0) return 0;
    clustering c = {points, points, epsilon * epsilon, min_points, labels};
    size_t threads = riffle_threads_for(points.count, POINTS_PER_TASK);
    kd_build(&c.all);
    c.is_core = allocate_zeros(points.count, sizeof(bool));
    riffle_parallel_shares(mark_cores, &c, points.count, threads);
    kd_free(&c.all);

    c.cores.count = 0;
    for (size_t i = 0; i < points.count; i++)
        if (c.is_core[i]) kd_swap(&c.all, c.cores.count++, i);
    kd_build(&c.cores);
    c.parents = allocate_zeros(c.cores.count, sizeof *c.parents);
    c.is_one_component = allocate_zeros(c.cores.node_count, sizeof(bool));
    c.first_cluster = allocate_zeros(c.cores.node_count, sizeof *c.first_cluster);
    for (uint32_t i = 0; i < c.cores.count; i++)
        c.parents[i] = i;
    for (uint32_t i = 0; i < c.cores.count; i++)
        join_neighbours(&c, 0, i);
    size_t cluster_count = label_cores(&c);
    riffle_parallel_shares(label_borders, &c, points.count - c.cores.count, threads);

    kd_free(&c.cores);
    free(c.is_core);
    free(c.parents);
    free(c.is_one_component);
    free(c.first_cluster);
    return cluster_count;
}
