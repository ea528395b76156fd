/* DBSCAN with Euclidean distance. */
#ifndef RIFFLE_AUDIT_DBSCAN_H
#define RIFFLE_AUDIT_DBSCAN_H

#include "audit/kd_tree.h"

#define NOISE_CLUSTER (UINT32_MAX - 1)

/* A point is a core if `min_points`, itself included, are at most `epsilon` away. Clusters count
 * from 0 in the order of their first cores, and a border point joins the first that reaches it.
 * `points` is a tree that is not built, and gets reordered. Sets labels[number] for each point, and
 * returns the number of clusters. */
size_t dbscan(kd_tree points, double epsilon, size_t min_points, uint32_t *labels);

#endif
