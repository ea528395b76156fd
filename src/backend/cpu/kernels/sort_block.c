/* Sorts what fits the network of network.h: one block spread over all lanes, or one short row in
 * each lane. */
#include "network.h"
#include "sort.h"
#include "tiles.h"

/* Padding is at most a third of a matrix. */
typedef struct matrix_shape {
    size_t group_rows, groups;
} matrix_shape;

/* For more than one group. */
static matrix_shape shape_for(size_t rows)
{
    size_t power = (size_t)2 << floor_log2(rows - 1);
    /* Fewer rows than lanes can be transposed only in a power of two. */
    bool three_quarters = power > LANES && rows <= power / 4 * 3;
    return (matrix_shape){three_quarters ? 12 : MOST_GROUP_ROWS, power / MOST_GROUP_ROWS};
}

/* A single group may have any number of rows, and padding after them. */
ALWAYS_INLINE void pass_within_as(vec *matrix, matrix_shape shape, bool bitonic)
{
    if (shape.group_rows > 12)
        within_groups(matrix, 16, shape.groups, bitonic);
    else if (shape.group_rows > 8)
        within_groups(matrix, 12, shape.groups, bitonic);
    else if (shape.group_rows > 4)
        within_groups(matrix, 8, 1, bitonic);
    else if (shape.group_rows > 1)
        within_groups(matrix, 4, 1, bitonic);
}

__attribute__((noinline)) static void sort_groups(vec *matrix, matrix_shape shape)
{
    pass_within_as(matrix, shape, false);
}

__attribute__((noinline)) static void finish_groups(vec *matrix, matrix_shape shape)
{
    pass_within_as(matrix, shape, true);
}

/* The first pass for rows begin..end of the first group. */
__attribute__((noinline)) static void merge_groups(vec *matrix, matrix_shape shape, size_t begin,
                                                   size_t end)
{
    UNROLLED
    for (size_t groups = 2; groups <= 2 * MOST_GROUPS; groups++)
        if (groups == shape.groups)
            across_groups(matrix + begin, matrix + shape.group_rows - 1 - begin, end - begin,
                          shape.group_rows, groups, floor_log2(groups - 1));
}

/* Padding, up to a multiple of four rows, stays at the end of each column and so needs no work. */
static void sort_columns(vec *matrix, size_t rows, size_t group_rows)
{
    size_t whole = group_rows == 12 ? rows / 12 : rows / MOST_GROUP_ROWS;
    matrix_shape rest = {rows - whole * group_rows, 1};
    size_t groups = whole + (rest.group_rows > 0);
    sort_groups(matrix, (matrix_shape){group_rows, whole});
    sort_groups(matrix + whole * group_rows, rest);
    for (size_t run = 1; run < groups; run *= 2) {
        size_t merged = 0;
        for (size_t taken; merged + run < groups; merged += taken) {
            taken = min_size(2 * run, groups - merged);
            vec *first = matrix + merged * group_rows;
            size_t padded = merged + taken > whole ? group_rows - rest.group_rows : 0;
            if (padded && taken - 1 > run)
                merge_groups(first, (matrix_shape){group_rows, taken - 1}, 0, padded);
            merge_groups(first, (matrix_shape){group_rows, taken}, padded, group_rows);
        }
        finish_groups(matrix, (matrix_shape){group_rows, min_size(merged, whole)});
        if (merged > whole) finish_groups(matrix + whole * group_rows, rest);
    }
}

static void merge_columns(vec *matrix, matrix_shape shape)
{
    UNROLLED
    for (size_t level = 0; level < 6; level++) {
        size_t width = (size_t)1 << level;
        if (width >= LANES) continue;
        switch (shape.groups) {
        case 8: across_columns(matrix, shape.group_rows, 8, width); break;
        case 4: across_columns(matrix, shape.group_rows, 4, width); break;
        default: across_columns(matrix, shape.group_rows, 2, width); break;
        }
        finish_groups(matrix, shape);
    }
}

ALWAYS_INLINE void store_keys(const vec_order *order, char *to, vec ranks, size_t count)
{
    if (count >= LANES)
        vec_store(to, keys_of(order, ranks));
    else
        vec_store_first(to, keys_of(order, ranks), count);
}

ALWAYS_INLINE void load_block(const vec_order order, const char *from, size_t count, vec *matrix,
                              size_t rows)
{
    size_t row = 0;
    for (; row < count / LANES; row++)
        matrix[row] = load_ranks(&order, from + row * VECTOR_BYTES, LANES);
    if (count % LANES)
        matrix[row++] = load_ranks(&order, from + count / LANES * VECTOR_BYTES, count % LANES);
    for (; row < rows; row++)
        matrix[row] = vec_splat(LANE_MAX);
}

/* For the one block with several groups and fewer rows than lanes, which 8-bit keys can have. */
ALWAYS_INLINE void store_few_rows(const vec_order *order, const vec *matrix, size_t rows, char *to,
                                  size_t count)
{
    vec tile[LANES];
    UNROLLED
    for (size_t i = 0; i < rows; i++)
        tile[i] = matrix[i];
    transpose(tile, rows);
    UNROLLED
    for (size_t i = 0; i < rows; i++)
        if (i * LANES < count) store_keys(order, to + i * VECTOR_BYTES, tile[i], count - i * LANES);
}

/* Stores `length` elements of each column, one column after the other, but no more than `count`.
 * What a short column writes too much, the next one replaces. */
ALWAYS_INLINE void store_columns(const vec_order *order, const vec *matrix, size_t length, char *to,
                                 size_t count)
{
    for (size_t row = 0; row < length; row += LANES) {
        size_t first = tile_start(row, length);
        const vec *lines = (const vec *)step_address((uintptr_t)matrix, first * VECTOR_BYTES);
        vec tile[LANES];
        UNROLLED
        for (size_t i = 0; i < LANES; i++)
            tile[i] = lines[i];
        transpose(tile, LANES);
        uintptr_t at = (uintptr_t)to + first * LANE_BYTES, end = (uintptr_t)to + count * LANE_BYTES;
        UNROLLED
        for (size_t column = 0; column < LANES;
             column++, at = step_address(at, length * LANE_BYTES)) {
            vec keys = keys_of(order, tile[column]);
            if (__builtin_expect(at + VECTOR_BYTES <= end, 1))
                vec_store((void *)at, keys);
            else if (at < end)
                vec_store_first((void *)at, keys, (end - at) / LANE_BYTES);
        }
    }
}

ALWAYS_INLINE void store_block(const vec_order order, const vec *matrix, size_t rows, char *to,
                               size_t count)
{
    if (rows >= LANES)
        store_columns(&order, matrix, rows, to, count);
    else
        store_few_rows(&order, matrix, LANES / 2, to, count);
}

/* A single group never leaves the registers. */
ALWAYS_INLINE void sort_in_registers(const vec_order *order, const char *from, char *to,
                                     size_t count, size_t rows)
{
    vec matrix[MOST_GROUP_ROWS];
    UNROLLED
    for (size_t i = 0; i < rows; i++)
        matrix[i] = i < rows / 2 ? load_ranks(order, from + i * VECTOR_BYTES, LANES)
                    : i * LANES < count
                        ? load_ranks(order, from + i * VECTOR_BYTES, count - i * LANES)
                        : vec_splat(LANE_MAX);
    sort_group(matrix, rows);
    UNROLLED
    for (size_t level = 0; level < 6; level++) {
        if ((size_t)1 << level >= LANES) continue;
        /* A single row is its own mirror. */
        vec copy = matrix[0];
        cross_lanes(matrix, rows > 1 ? matrix + rows / 2 : &copy, (rows + 1) / 2,
                    (size_t)1 << level);
        finish_group(matrix, rows);
    }
    /* Tiles of LANES rows come out interleaved, a vector of each in turn. */
    size_t tile_rows = min_size(rows, LANES), tiles = rows / tile_rows;
    UNROLLED
    for (size_t tile = 0; tile < tiles; tile++)
        transpose(matrix + tile * tile_rows, tile_rows);
    UNROLLED
    for (size_t i = 0; i < rows; i++)
        if (i < rows / 2 || i * LANES < count)
            store_keys(order, to + i * VECTOR_BYTES, matrix[i % tiles * tile_rows + i / tiles],
                       i < rows / 2 ? LANES : count - i * LANES);
}

static void sort_small(const riffle_order *order, const char *from, char *to, size_t count)
{
    vec_order vectors = vec_order_of(order, has_float_keys(order));
    if (count <= LANES)
        sort_in_registers(&vectors, from, to, count, 1);
    else if (count <= 2 * LANES)
        sort_in_registers(&vectors, from, to, count, 2);
    else if (count <= 4 * LANES)
        sort_in_registers(&vectors, from, to, count, 4);
    else if (count <= 8 * LANES)
        sort_in_registers(&vectors, from, to, count, 8);
    else
        sort_in_registers(&vectors, from, to, count, 16);
}

void VERSIONED(sort_block)(const riffle_order *order, const char *from, char *to, size_t count)
{
    if (count <= MOST_GROUP_ROWS * LANES) {
        sort_small(order, from, to, count);
        return;
    }
    vec matrix[MOST_ROWS];
    matrix_shape shape = shape_for(divide_up(count, LANES));
    size_t rows = shape.groups * shape.group_rows;
    WITH_ORDER(load_block, order, from, count, matrix, rows);
    sort_columns(matrix, divide_up(count, LANES), shape.group_rows);
    merge_columns(matrix, shape);
    WITH_ORDER(store_block, order, matrix, rows, to, count);
}

/* Makes each of LANES rows of the input a column, as far as `count` keys go. */
ALWAYS_INLINE void load_columns(const vec_order order, const char *from, size_t length,
                                size_t count, vec *matrix)
{
    for (size_t row = 0; row < length; row += LANES) {
        size_t first = tile_start(row, length);
        uintptr_t at = (uintptr_t)from + first * LANE_BYTES,
                  end = (uintptr_t)from + count * LANE_BYTES;
        vec tile[LANES];
        UNROLLED
        for (size_t column = 0; column < LANES;
             column++, at = step_address(at, length * LANE_BYTES)) {
            prefetch(at + length * VECTOR_BYTES);
            vec keys = __builtin_expect(at + VECTOR_BYTES <= end, 1) ? vec_load((const void *)at)
                       : at < end ? vec_load_first((const void *)at, (end - at) / LANE_BYTES)
                                  : vec_splat(0);
            tile[column] = ranks_of(&order, keys);
        }
        transpose(tile, LANES);
        vec *lines = (vec *)step_address((uintptr_t)matrix, first * VECTOR_BYTES);
        UNROLLED
        for (size_t i = 0; i < LANES; i++)
            lines[i] = tile[i];
    }
    for (size_t row = length; row < round_up(length, 4); row++)
        matrix[row] = vec_splat(LANE_MAX);
}

ALWAYS_INLINE void store_rows(const vec_order order, const vec *matrix, size_t length, char *to,
                              size_t count)
{
    store_columns(&order, matrix, length, to, count);
}

void VERSIONED(sort_rows)(const riffle_order *order, const char *from, char *to, size_t rows,
                          size_t length)
{
    vec matrix[RIFFLE_SHORT_ROW];
    size_t row = 0, row_bytes = length * LANE_BYTES;
    /* Too few columns would cost more than sorting each row across the lanes. */
    for (size_t fewest = length > LANES ? LANES / 2 : 0; row + fewest < rows; row += LANES) {
        size_t columns = min_size(LANES, rows - row);
        WITH_ORDER(load_columns, order, from + row * row_bytes, length, (rows - row) * length,
                   matrix);
        sort_columns(matrix, length, MOST_GROUP_ROWS);
        WITH_ORDER(store_rows, order, matrix, length, to + row * row_bytes, columns * length);
    }
    for (; row < rows; row++)
        VERSIONED(sort_block)(order, from + row * row_bytes, to + row * row_bytes, length);
}
