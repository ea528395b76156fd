/* A sorting network over a matrix of vectors, in which each lane is a column.
 *
 * The lane is the high part of an element's position, so most comparisons are a plain minimum and
 * maximum of two rows. The rows form up to 8 groups of up to 16, and every merge is two passes that
 * work in registers: one across the groups, and one within each. A merge begins by comparing
 * mirrored positions, so that every run ascends. */
#ifndef RIFFLE_KERNELS_NETWORK_H
#define RIFFLE_KERNELS_NETWORK_H

#include "bitonic.h"

enum { MOST_GROUP_ROWS = 16, MOST_GROUPS = 8 };

/* Batcher's odd-even merge sort. Leaving out the rows past `count` keeps it a sorting network. */
ALWAYS_INLINE void sort_group(vec *rows, size_t count)
{
    UNROLLED
    for (size_t level = 0; level < 4; level++) {
        UNROLLED
        for (size_t finer = 0; finer < 4; finer++) {
            size_t run = (size_t)1 << level, distance = run >> finer;
            UNROLLED
            for (size_t i = 0; i < MOST_GROUP_ROWS; i++) {
                bool leads = finer == 0 ? !(i & distance) : i & distance;
                if (leads && i + distance < count && i / (2 * run) == (i + distance) / (2 * run))
                    order_lanes(&rows[i], &rows[i + distance]);
            }
        }
    }
}

/* Sorts columns that are bitonic. `count` is a power of two, or three times one. */
ALWAYS_INLINE void finish_group(vec *rows, size_t count)
{
    UNROLLED
    for (size_t halvings = 0; halvings < 4; halvings++) {
        size_t span = count >> halvings;
        UNROLLED
        for (size_t i = 0; i < MOST_GROUP_ROWS; i++)
            if (i < count && span << halvings == count && span % 2 == 0 && i % span < span / 2)
                order_lanes(&rows[i], &rows[i + span / 2]);
    }
    UNROLLED
    for (size_t i = 0; i < MOST_GROUP_ROWS; i += 3)
        if (count % 3 == 0 && i < count) sort_group(rows + i, 3);
}

ALWAYS_INLINE vec_mask lanes_with(size_t bit)
{
    return vec_greater(vec_and(vec_iota(), vec_splat((lane)bit)), vec_splat(0));
}

ALWAYS_INLINE vec order_within(vec v, size_t distance)
{
    vec other = vec_swap_lanes(v, distance), low = vec_min(v, other);
    return vec_select(lanes_with(distance), vec_max(v, other), low);
}

/* The stages between lanes that begin a merge of runs of `width` lanes, for two mirrored rows. */
ALWAYS_INLINE void cross_lanes(vec *row, vec *mirror, size_t width)
{
    vec facing = vec_swap_lanes(*mirror, 2 * width - 1), low = vec_min(*row, facing),
        high = vec_max(*row, facing);
    *row = vec_select(lanes_with(width), high, low);
    *mirror = vec_swap_lanes(vec_select(lanes_with(width), low, high), 2 * width - 1);
    UNROLLED
    for (size_t halvings = 1; halvings < 6; halvings++) {
        size_t distance = width >> halvings;
        if (distance == 0) continue;
        *row = order_within(*row, distance);
        *mirror = order_within(*mirror, distance);
    }
}

/* The first pass of a merge over `groups` groups. With a `width`, whole columns merge across that
 * many lanes; with none, the two halves of each column merge. */
ALWAYS_INLINE void across_groups(vec *matrix, size_t group_rows, size_t groups, size_t width)
{
    size_t taken = width ? groups : groups / 2, last = groups * group_rows - 1;
    for (size_t i = 0; i < (width ? (group_rows + 1) / 2 : group_rows); i++) {
        vec rows[MOST_GROUPS], mirrors[MOST_GROUPS];
        UNROLLED
        for (size_t g = 0; g < taken; g++) {
            rows[g] = matrix[g * group_rows + i];
            mirrors[taken - 1 - g] = matrix[last - g * group_rows - i];
            if (width)
                cross_lanes(&rows[g], &mirrors[taken - 1 - g], width);
            else
                order_lanes(&rows[g], &mirrors[taken - 1 - g]);
        }
        finish_group(rows, taken);
        finish_group(mirrors, taken);
        UNROLLED
        for (size_t g = 0; g < taken; g++) {
            matrix[g * group_rows + i] = rows[g];
            matrix[last - g * group_rows - i] = mirrors[taken - 1 - g];
        }
    }
}

ALWAYS_INLINE void within_groups(vec *matrix, size_t group_rows, size_t groups, bool bitonic)
{
    for (size_t g = 0; g < groups; g++, matrix += group_rows) {
        vec rows[MOST_GROUP_ROWS];
        UNROLLED
        for (size_t i = 0; i < group_rows; i++)
            rows[i] = matrix[i];
        if (bitonic)
            finish_group(rows, group_rows);
        else
            sort_group(rows, group_rows);
        UNROLLED
        for (size_t i = 0; i < group_rows; i++)
            matrix[i] = rows[i];
    }
}

/* Turns `count` <= LANES rows, a power of two, into the first lane's elements, then the second's...
 */
ALWAYS_INLINE void transpose(vec *rows, size_t count)
{
    UNROLLED
    for (size_t round = 0; round < 6; round++) {
        if ((size_t)1 << round >= count) continue;
        vec zipped[LANES + 1];
        UNROLLED
        for (size_t i = 0; i < count / 2; i++) {
            zipped[2 * i] = rows[i];
            zipped[2 * i + 1] = rows[i + count / 2];
            vec_zip(&zipped[2 * i], &zipped[2 * i + 1]);
        }
        UNROLLED
        for (size_t i = 0; i < count; i++)
            rows[i] = zipped[i];
    }
}

#endif
