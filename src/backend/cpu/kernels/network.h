/* A sorting network over a matrix of vectors, in which each lane is a column.
 *
 * The lane is the high part of an element's position, so most comparisons are a plain minimum and
 * maximum of two rows. The rows form groups of up to 16, and every merge is two passes that
 * work in registers: one across the groups, and one within each. A merge begins by comparing
 * mirrored positions, so that every run ascends. */
#ifndef RIFFLE_KERNELS_NETWORK_H
#define RIFFLE_KERNELS_NETWORK_H

#include "backend/cpu/simd/simd.h"

/* Columns that stay apart may have twice the groups. */
enum { MOST_GROUP_ROWS = 16, MOST_GROUPS = 8 };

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

/* The first pass of a merge within each column, of 2^level groups with the fewer that follow. */
ALWAYS_INLINE void across_groups(vec *matrix, size_t group_rows, size_t groups, size_t level)
{
    for (vec *row = matrix, *mirror = matrix + group_rows; mirror-- > matrix; row++) {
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
    size_t last = groups * group_rows - 1;
    for (size_t i = 0; i < group_rows / 2; i++) {
        vec rows[MOST_GROUPS], mirrors[MOST_GROUPS];
        UNROLLED
        for (size_t g = 0; g < groups; g++) {
            rows[g] = matrix[g * group_rows + i];
            mirrors[groups - 1 - g] = matrix[last - g * group_rows - i];
            cross_lanes(&rows[g], &mirrors[groups - 1 - g], width);
        }
        finish_group(rows, groups);
        finish_group(mirrors, groups);
        UNROLLED
        for (size_t g = 0; g < groups; g++) {
            matrix[g * group_rows + i] = rows[g];
            matrix[last - g * group_rows - i] = mirrors[groups - 1 - g];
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

/* Opaque, or the compiler keeps an address for each of a tile's lines, mostly on the stack. */
ALWAYS_INLINE uintptr_t step(uintptr_t address, size_t bytes)
{
    address += bytes;
    __asm__("" : "+r"(address));
    return address;
}

/* Where the tile for position `at` starts. The last overlaps the one before, if there is one. */
ALWAYS_INLINE size_t tile_start(size_t at, size_t length)
{
    return length < LANES ? 0 : min_size(at, length - LANES);
}

#endif
