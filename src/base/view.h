/* The geometry of views: size, density, the bytes that they span, and overlap. */
#ifndef RIFFLE_BASE_VIEW_H
#define RIFFLE_BASE_VIEW_H

#include "base/status.h"

#include <riffle/view.h>

/* Far above any memory, and low enough that sums of sizes and offsets cannot wrap. */
#define RIFFLE_MAX_BYTES ((size_t)1 << 56)

typedef struct riffle_extent {
    size_t count; /* of elements */
    int64_t low;  /* the first byte, relative to element 0 */
    int64_t high; /* one past the last */
    bool dense;   /* row-major without gaps */
} riffle_extent;

/* Checks the type, rank and sizes, but not the memory. Messages leave the view unnamed. */
riffle_status riffle_view_measure(const riffle_view *view, riffle_extent *extent);

/* Whether a view whose element 0 is at `offset` stays within `bytes`. */
static inline bool riffle_extent_fits(const riffle_extent *extent, size_t offset, size_t bytes)
{
    return offset <= bytes && offset >= (size_t)-extent->low &&
           offset + (size_t)extent->high <= bytes;
}

/* Sets row-major strides. */
void riffle_view_make_dense(riffle_view *view);

/* Whether two measured views whose elements 0 lie `distance` bytes apart, b minus a, may share a
 * byte. Exact for dense views and for fields of one array of records; otherwise cautious. */
bool riffle_views_overlap(const riffle_view *a, const riffle_extent *a_extent, const riffle_view *b,
                          const riffle_extent *b_extent, int64_t distance);

/* Whether two elements of one view may share a byte. */
bool riffle_view_overlaps_itself(const riffle_view *view);

/* For messages, as in "f32[3, 4]". */
typedef struct riffle_view_text {
    char text[224];
} riffle_view_text;
riffle_view_text riffle_view_format(const riffle_view *view);

/* Finds the order of the axes in which the view lies in memory, and returns whether that is another
 * than their own. Axes along which it does not move stay where they are. */
bool riffle_find_axis_order(const riffle_view *view, int *order);

/* Its axis k is the view's order[k]. A view of a lower rank gets leading axes first. */
riffle_view riffle_view_reorder(const riffle_view *view, int rank, const int *order);

#endif
