/* A sorting network over a matrix of vectors, in which each lane is a column.
 *
 * The lane is the high part of an element's position, so most comparisons are a plain minimum and
 * maximum of two rows. The rows form groups of up to 16, and every merge is two passes that
 * work in registers: one across the groups, and one within each. A merge begins by comparing
 * mirrored positions, so that every run ascends. */
#ifndef RIFFLE_KERNELS_NETWORK_H
#define RIFFLE_KERNELS_NETWORK_H

#include "sort.h"

/* Columns that stay apart may have twice the groups. */
enum { MOST_GROUPS = MOST_ROWS / MOST_GROUP_ROWS };

ALWAYS_INLINE void order_rows(vec *low, vec *high)
{
    vec minimum = vec_min(*low, *high);
    *high = vec_max_given(*low, *high, minimum);
    *low = minimum;
}

/* Batcher's odd-even merge of each pair of runs of 2^level rows. Leaving out the rows past `count`
 * keeps it a merge. */
ALWAYS_INLINE void merge_runs(vec *rows, size_t count, size_t level)
{
    UNROLLED
    for (size_t finer = 0; finer < 4; finer++) {
        size_t run = (size_t)1 << level, distance = run >> finer;
        UNROLLED
        for (size_t i = 0; i < MOST_GROUP_ROWS; i++) {
            bool leads = finer == 0 ? !(i & distance) : i & distance;
            if (leads && i + distance < count && i / (2 * run) == (i + distance) / (2 * run))
                order_rows(&rows[i], &rows[i + distance]);
        }
    }
}

ALWAYS_INLINE void sort_group(vec *rows, size_t count)
{
    UNROLLED
    for (size_t level = 0; level < 4; level++)
        merge_runs(rows, count, level);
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
                order_rows(&rows[i], &rows[i + span / 2]);
    }
    UNROLLED
    for (size_t i = 0; i < MOST_GROUP_ROWS; i += 3)
        if (count % 3 == 0 && i < count) sort_group(rows + i, 3);
}

/* Brings the elements that lie `distance` lanes apart, in x or in y, face to face. */
ALWAYS_INLINE void confront(vec *x, vec *y, size_t distance)
{
    lane_list lanes = all_lanes(), of_y = (lanes & (lane)distance) != 0,
              firsts = (lanes & (lane)~distance) | (of_y & (lane)LANES);
    vec first = vec_pick(*x, *y, firsts);
    *y = vec_pick(*x, *y, firsts | (lane)distance);
    *x = first;
}

/* The stages between lanes that begin a merge of runs of `width` lanes, where each of `count` rows
 * faces a mirror from the other end. Each stage leaves the elements where it compared them, and one
 * shuffle at the end takes them all home. Those of the mirror go through in reverse, which a
 * bitonic sequence does not mind. All rows take a stage together, to hide its latency. */
ALWAYS_INLINE void cross_lanes(vec *rows, vec *mirrors, size_t count, size_t width)
{
    UNROLLED
    for (size_t halvings = 0; halvings < 6; halvings++) {
        if (width >> halvings == 0) continue;
        UNROLLED
        for (size_t i = 0; i < count; i++) {
            if (halvings == 0)
                mirrors[i] = vec_swap_lanes(mirrors[i], 2 * width - 1);
            else
                confront(&rows[i], &mirrors[count - 1 - i], width >> halvings);
        }
        UNROLLED
        for (size_t i = 0; i < count; i++)
            order_rows(&rows[i], &mirrors[count - 1 - i]);
    }
    /* The outcomes spell an element's place among 2 * width lanes. The last chose the vector,
     * and the earlier ones moved down a bit. The bit at `width` is still that of the row's lane. */
    lane_list lanes = all_lanes(), place = lanes & (lane)(2 * width - 1),
              sources =
                  (lanes & (lane) ~(width - 1)) | place >> 1 | (((place & 1) != 0) & (lane)LANES);
    UNROLLED
    for (size_t i = 0; i < count; i++) {
        vec low = rows[i], high = mirrors[count - 1 - i];
        rows[i] = vec_pick(low, high, sources);
        mirrors[count - 1 - i] = vec_pick(low, high, sources ^ (lane)width);
    }
}

/* The first pass of a merge within each column, of 2^level groups with up to as many that follow.
 * It takes `count` rows of each: of the former from `row` up, of the latter from `mirror` down. */
ALWAYS_INLINE void across_groups(vec *row, vec *mirror, size_t count, size_t group_rows,
                                 size_t groups, size_t level)
{
    for (; count > 0; count--, row++, mirror--) {
        vec rows[MOST_GROUP_ROWS];
        UNROLLED
        for (size_t g = 0; g < groups; g++)
            rows[g] = (g >> level ? mirror : row)[g * group_rows];
        merge_runs(rows, groups, level);
        UNROLLED
        for (size_t g = 0; g < groups; g++)
            (g >> level ? mirror : row)[g * group_rows] = rows[g];
    }
}

/* The first pass of a merge of whole columns, `width` of them with as many. */
ALWAYS_INLINE void across_columns(vec *matrix, size_t group_rows, size_t groups, size_t width)
{
    for (vec *row = matrix, *mirror = matrix + group_rows - 1; row < mirror; row++, mirror--) {
        vec rows[MOST_GROUPS], mirrors[MOST_GROUPS];
        UNROLLED
        for (size_t g = 0; g < groups; g++) {
            rows[g] = row[g * group_rows];
            mirrors[g] = mirror[g * group_rows];
        }
        cross_lanes(rows, mirrors, groups, width);
        finish_group(rows, groups);
        finish_group(mirrors, groups);
        UNROLLED
        for (size_t g = 0; g < groups; g++) {
            row[g * group_rows] = rows[g];
            mirror[g * group_rows] = mirrors[g];
        }
    }
}

ALWAYS_INLINE void within_groups(vec *matrix, size_t group_rows, size_t groups, bool bitonic)
{
    for (size_t g = 0; g < groups; g++, matrix += group_rows) {
        vec rows[MOST_GROUP_ROWS];
        UNROLLED
        for (size_t i = 0; i < group_rows; i++)
            /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): callers pad the group */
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

#endif
