/* Sorts what fits the network of network.h: one block spread over all lanes, or one short row in
 * each lane. */
#include "network.h"
#include "sort.h"

/* Padding is at most a third of a matrix. */
typedef struct matrix_shape {
    size_t group_rows, groups;
} matrix_shape;

static matrix_shape shape_for(size_t rows)
{
    size_t power = rows <= 1 ? 1 : (size_t)2 << floor_log2(rows - 1);
    size_t groups = divide_up(power, MOST_GROUP_ROWS);
    /* Fewer rows than lanes can be transposed only in a power of two. */
    bool three_quarters = power >= MOST_GROUP_ROWS && power > LANES && rows <= power / 4 * 3;
    return (matrix_shape){three_quarters ? 12 : min_size(power, MOST_GROUP_ROWS), groups};
}

ALWAYS_INLINE void pass_within_as(vec *matrix, matrix_shape shape, bool bitonic)
{
    switch (shape.group_rows) {
    case 16: within_groups(matrix, 16, shape.groups, bitonic); break;
    case 12: within_groups(matrix, 12, shape.groups, bitonic); break;
    case 8: within_groups(matrix, 8, 1, bitonic); break;
    case 4: within_groups(matrix, 4, 1, bitonic); break;
    case 2: within_groups(matrix, 2, 1, bitonic); break;
    default: break;
    }
}

__attribute__((noinline)) static void finish_groups(vec *matrix, matrix_shape shape)
{
    pass_within_as(matrix, shape, true);
}

static void sort_columns(vec *matrix, matrix_shape shape)
{
    pass_within_as(matrix, shape, false);
    UNROLLED
    for (size_t level = 1; level <= 3; level++) {
        size_t merged = (size_t)1 << level;
        if (merged > shape.groups) continue;
        for (size_t g = 0; g < shape.groups; g += merged)
            across_groups(matrix + g * shape.group_rows, shape.group_rows, merged, 0);
        finish_groups(matrix, shape);
    }
}

static void merge_columns(vec *matrix, matrix_shape shape)
{
    UNROLLED
    for (size_t level = 0; level < 6; level++) {
        size_t width = (size_t)1 << level;
        if (width >= LANES) continue;
        switch (shape.groups) {
        case 8: across_groups(matrix, shape.group_rows, 8, width); break;
        case 4: across_groups(matrix, shape.group_rows, 4, width); break;
        default: across_groups(matrix, shape.group_rows, 2, width); break;
        }
        finish_groups(matrix, shape);
    }
}

/* The first `count` lanes as ranks, and then padding. */
ALWAYS_INLINE vec load_ranks(const vec_order *order, const char *from, size_t count)
{
    if (count >= LANES) return ranks_of(order, vec_load(from));
    return vec_select(mask_first(count), ranks_of(order, vec_load_first(from, count)),
                      vec_splat(LANE_MAX));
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

/* Stores `length` elements of each column, one column after the other, but no more than `count`. */
ALWAYS_INLINE void store_columns(const vec_order *order, const vec *matrix, size_t length, char *to,
                                 size_t count)
{
    for (size_t row = 0; row < length; row += LANES) {
        /* The last tile overlaps the one before it, where there is one. */
        size_t first = length < LANES ? 0 : min_size(row, length - LANES);
        vec tile[LANES];
        UNROLLED
        for (size_t i = 0; i < LANES; i++)
            tile[i] = matrix[first + i];
        transpose(tile, LANES);
        UNROLLED
        for (size_t column = 0; column < LANES; column++) {
            size_t position = column * length + first;
            if (position < count)
                store_keys(order, to + position * LANE_BYTES, tile[column],
                           min_size(count - position, length));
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
        UNROLLED
        for (size_t i = 0; i < (rows + 1) / 2; i++) {
            vec row = matrix[i], mirror = matrix[rows - 1 - i];
            cross_lanes(&row, &mirror, (size_t)1 << level);
            matrix[rows - 1 - i] = mirror;
            matrix[i] = row;
        }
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
    sort_columns(matrix, shape);
    merge_columns(matrix, shape);
    WITH_ORDER(store_block, order, matrix, rows, to, count);
}

/* Makes each of `columns` <= LANES rows of the input a column. */
ALWAYS_INLINE void load_columns(const vec_order order, const char *from, size_t columns,
                                size_t length, vec *matrix, size_t rows)
{
    size_t row = 0;
    for (; row < length; row += LANES) {
        vec tile[LANES];
        UNROLLED
        for (size_t column = 0; column < LANES; column++)
            tile[column] = load_ranks(
                &order, from + (min_size(column, columns - 1) * length + row) * LANE_BYTES,
                length - row);
        transpose(tile, LANES);
        UNROLLED
        for (size_t i = 0; i < LANES; i++)
            matrix[row + i] = tile[i];
    }
    for (; row < rows; row++)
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
    vec matrix[MOST_ROWS];
    matrix_shape shape = shape_for(length);
    for (size_t row = 0; row < rows; row += LANES) {
        size_t columns = min_size(LANES, rows - row), offset = row * length * LANE_BYTES;
        WITH_ORDER(load_columns, order, from + offset, columns, length, matrix,
                   shape.groups * shape.group_rows);
        sort_columns(matrix, shape);
        WITH_ORDER(store_rows, order, matrix, length, to + offset, columns * length);
    }
}
