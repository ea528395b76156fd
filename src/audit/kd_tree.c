/* A box is cut across the middle of its longest side, which tends to fall between clusters. */
#include "audit/kd_tree.h"

/* From here on a box is cut at one of its points, so that no spread of values makes a deep tree. */
enum { MOST_MIDDLE_CUTS = 48 };

void kd_swap(kd_tree *tree, size_t a, size_t b)
{
    double *first = tree->points + a * tree->dimensions,
           *second = tree->points + b * tree->dimensions;
    for (size_t d = 0; d < tree->dimensions; d++) {
        double value = first[d];
        first[d] = second[d];
        second[d] = value;
    }
    uint32_t number = tree->numbers[a];
    tree->numbers[a] = tree->numbers[b];
    tree->numbers[b] = number;
}

static void enclose(const kd_tree *tree, size_t begin, size_t end, double *restrict low,
                    double *restrict high)
{
    memcpy(low, kd_point(tree, begin), tree->dimensions * sizeof *low);
    memcpy(high, low, tree->dimensions * sizeof *low);
    for (size_t i = begin + 1; i < end; i++) {
        const double *point = kd_point(tree, i);
        for (size_t d = 0; d < tree->dimensions; d++) {
            low[d] = point[d] < low[d] ? point[d] : low[d];
            high[d] = point[d] > high[d] ? point[d] : high[d];
        }
    }
}

/* Returns where the second side starts. Points at the split go to the first if `inclusive`. */
static size_t partition(kd_tree *tree, const kd_node *node, bool inclusive)
{
    size_t begin = node->begin, end = node->end;
    while (begin < end) {
        double value = kd_point(tree, begin)[node->axis];
        if (value < node->split || (inclusive && value == node->split))
            begin++;
        else
            kd_swap(tree, begin, --end);
    }
    return begin;
}

static size_t add_subtree(kd_tree *tree, size_t begin, size_t end, size_t depth)
{
    size_t index = tree->node_count++, dimensions = tree->dimensions;
    tree->nodes = with_room(tree->nodes, index, sizeof(kd_node));
    tree->boxes = with_room(tree->boxes, index, 2 * dimensions * sizeof(double));
    double *low = tree->boxes + 2 * index * dimensions, *high = low + dimensions;
    enclose(tree, begin, end, low, high);
    kd_node node = {(uint32_t)begin, (uint32_t)end};
    if (end - begin > KD_LEAF_POINTS) {
        for (uint32_t d = 1; d < dimensions; d++)
            if (high[d] - low[d] > high[node.axis] - low[node.axis]) node.axis = d;
        double least = low[node.axis], greatest = high[node.axis];
        size_t any = begin + (index * 0x9E3779B97F4A7C15 >> 32) % (end - begin);
        node.split =
            depth < MOST_MIDDLE_CUTS ? (least + greatest) / 2 : kd_point(tree, any)[node.axis];
        size_t middle =
            least == greatest ? (begin + end) / 2 : partition(tree, &node, node.split == least);
        add_subtree(tree, begin, middle, depth + 1);
        node.second = (uint32_t)add_subtree(tree, middle, end, depth + 1);
    }
    tree->nodes[index] = node;
    return index;
}

void kd_build(kd_tree *tree)
{
    tree->node_count = 0;
    tree->nodes = NULL;
    tree->boxes = NULL;
    if (tree->count) add_subtree(tree, 0, tree->count, 0);
}

void kd_free(kd_tree *tree)
{
    free(tree->nodes);
    free(tree->boxes);
}
