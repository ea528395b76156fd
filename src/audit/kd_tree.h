/* A k-d tree whose nodes know the tight box around their points. */
#ifndef RIFFLE_AUDIT_KD_TREE_H
#define RIFFLE_AUDIT_KD_TREE_H

#include "audit/support.h"

#define KD_LEAF_POINTS 24

/* The first child follows its parent. */
typedef struct kd_node {
    uint32_t begin, end;
    uint32_t second; /* child; 0 in a leaf */
    uint32_t axis;
    double split; /* the first child's points are not above it, and the second's not below */
} kd_node;

/* The caller provides the first four, and building reorders the points with their numbers. */
typedef struct kd_tree {
    size_t dimensions, count;
    double *points;
    uint32_t *numbers;
    size_t node_count; /* 0 without points */
    kd_node *nodes;
    double *boxes; /* for each node its least coordinates, then its greatest */
} kd_tree;

void kd_build(kd_tree *tree);

/* Frees the nodes, and not the points. */
void kd_free(kd_tree *tree);

/* Exchanges two points, before building. */
void kd_swap(kd_tree *tree, size_t a, size_t b);

static inline const double *kd_point(const kd_tree *tree, size_t index)
{
    return tree->points + index * tree->dimensions;
}

/* These three are squares. They round alike, so a box never misjudges a point inside it. */

static inline double kd_distance(const kd_tree *tree, size_t index, const double *point)
{
    const double *other = kd_point(tree, index);
    double sum = 0;
    for (size_t d = 0; d < tree->dimensions; d++)
        sum += (other[d] - point[d]) * (other[d] - point[d]);
    return sum;
}

static inline double kd_least_distance(const kd_tree *tree, size_t node, const double *point)
{
    const double *low = tree->boxes + 2 * node * tree->dimensions, *high = low + tree->dimensions;
    double sum = 0;
    for (size_t d = 0; d < tree->dimensions; d++) {
        double nearest = point[d] > low[d] ? point[d] : low[d];
        nearest = nearest < high[d] ? nearest : high[d];
        sum += (nearest - point[d]) * (nearest - point[d]);
    }
    return sum;
}

static inline double kd_greatest_distance(const kd_tree *tree, size_t node, const double *point)
{
    const double *low = tree->boxes + 2 * node * tree->dimensions, *high = low + tree->dimensions;
    double sum = 0;
    for (size_t d = 0; d < tree->dimensions; d++) {
        double below = point[d] - low[d], above = high[d] - point[d];
        double gap = below > above ? below : above;
        sum += gap * gap;
    }
    return sum;
}

/* The child on the point's side, or the other. */
static inline size_t kd_child(const kd_tree *tree, size_t node, const double *point, bool nearer)
{
    const kd_node *parent = &tree->nodes[node];
    return (point[parent->axis] <= parent->split) == nearer ? node + 1 : parent->second;
}

#endif
