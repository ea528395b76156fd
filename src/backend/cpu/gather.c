#include "backend/cpu/gather.h"

#include "backend/cpu/cpu.h"
#include "backend/cpu/move_item.h"
#include "backend/cpu/number_kernels.h"

ALWAYS_INLINE void gather_sized(char *to, const char *from, ptrdiff_t stride, size_t count,
                                size_t bytes)
{
    enum { WORD = sizeof(uint64_t) };
    if (stride == 0 && count * bytes >= 2 * WORD) {
        uint64_t item = 0;
        memcpy(&item, from, bytes);
        item *= UINT64_MAX / (UINT64_MAX >> (64 - 8 * bytes));
        const uint64_t pair[] = {item, item};
        for (size_t done = 0; done < count * bytes - sizeof pair; done += sizeof pair)
            memcpy(to + done, pair, sizeof pair);
        memcpy(to + count * bytes - sizeof pair, pair, sizeof pair);
    } else {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            memcpy(to + i * bytes, from + (ptrdiff_t)i * stride, bytes);
    }
}

ALWAYS_INLINE void gather_line(char *to, const char *from, ptrdiff_t stride, size_t count,
                               size_t bytes)
{
    enum { LEAST_CALLED = 32 };
    if (stride == (ptrdiff_t)bytes)
        move_item(to, from, count * bytes);
    else if (stride && count >= LEAST_CALLED)
        riffle_kernels_for(bytes)->gather(to, from, stride, count);
    else if (bytes == 4)
        gather_sized(to, from, stride, count, 4);
    else if (bytes == 8)
        gather_sized(to, from, stride, count, 8);
    else if (bytes == 2)
        gather_sized(to, from, stride, count, 2);
    else
        gather_sized(to, from, stride, count, 1);
}

void riffle_gather_line(char *to, const char *from, ptrdiff_t stride, size_t count, size_t bytes)
{
    gather_line(to, from, stride, count, bytes);
}

static void gather_lines(const riffle_program_array *array, size_t bytes, size_t begin,
                         size_t count, char *to)
{
    size_t position[RIFFLE_MAX_RANK] = {0}, last = array->rank - 1;
    uintptr_t line = (uintptr_t)riffle_host_pointer(array->address);
    for (size_t axis = array->rank; axis-- > 0; begin /= array->shape[axis]) {
        position[axis] = begin % array->shape[axis];
        line += axis == last ? 0 : position[axis] * (size_t)array->strides[axis];
    }
    for (size_t first = position[last]; count; first = 0) {
        size_t length = min_size(count, array->shape[last] - first);
        gather_line(to, (const char *)(line + first * (size_t)array->strides[last]),
                    array->strides[last], length, bytes);
        to += length * bytes;
        count -= length;
        for (size_t axis = last; axis-- > 0; position[axis] = 0) {
            line += (size_t)array->strides[axis];
            if (++position[axis] < array->shape[axis]) break;
            line -= array->shape[axis] * (size_t)array->strides[axis];
        }
    }
}

/* A matrix that lies by columns, as a data frame's does, has its rows transposed many at a time: in
 * the tile if they are short, and else in a band, whose pieces are filled when they are wanted. */
enum { LEAST_ROWS = 16, MOST_PIECES = 64, MOST_BAND_BYTES = 1 << 20, LEAST_BAND_ROWS = 4 };

struct riffle_band {
    size_t first_rows[MOST_PIECES];
    _Alignas(CACHE_LINE) char rows[];
};

static bool lies_by_columns(const riffle_program_array *array, size_t bytes)
{
    return array->rank == 2 && array->strides[0] == (ptrdiff_t)bytes && array->strides[1];
}

/* A line more, lest all rows fall into the same sets of the cache. */
static size_t row_bytes(const riffle_program_array *array, size_t bytes)
{
    return round_up(array->shape[1] * bytes, CACHE_LINE) + CACHE_LINE;
}

/* A power of two; if there is room, as many as a cache line of each column has. */
static size_t band_rows(const riffle_program_array *array, size_t bytes)
{
    return min_size(CACHE_LINE / bytes,
                    (size_t)1 << floor_log2(
                        min_size(MOST_BAND_BYTES / row_bytes(array, bytes), array->shape[0])));
}

static bool is_short_row(const riffle_program_array *array)
{
    return array->rank == 2 && !array->strides[0] && array->shape[1] <= 4 * RIFFLE_TILE;
}

size_t riffle_band_bytes(const riffle_program_array *array, size_t bytes)
{
    size_t width = array->shape[1];
    if (is_short_row(array))
        return sizeof(riffle_band) + round_up((width + RIFFLE_TILE) * bytes, CACHE_LINE);
    return lies_by_columns(array, bytes) && width > RIFFLE_TILE / LEAST_ROWS &&
                   width <= MOST_PIECES * RIFFLE_TILE && band_rows(array, bytes) >= LEAST_BAND_ROWS
               ? sizeof(riffle_band) + band_rows(array, bytes) * row_bytes(array, bytes)
               : 0;
}

riffle_band *riffle_start_band(char *room) { return memset(room, 0xFF, sizeof(riffle_band)); }

static void gather_from_band(const riffle_program_array *array, size_t bytes, size_t begin,
                             size_t count, riffle_band *band, char *to)
{
    size_t width = array->shape[1], rows = band_rows(array, bytes),
           stride = row_bytes(array, bytes);
    for (size_t length; count; begin += length, count -= length, to += length * bytes) {
        size_t row = begin / width, column = begin % width, piece = column / RIFFLE_TILE,
               left = piece * RIFFLE_TILE, right = min_size(left + RIFFLE_TILE, width),
               top = min_size(row & -rows, array->shape[0] - rows);
        if (band->first_rows[piece] != top)
            riffle_kernels_for(bytes)->transpose(
                (char *)riffle_element(array->address, top, bytes) +
                    (ptrdiff_t)left * array->strides[1],
                array->strides[1], band->rows + left * bytes, (ptrdiff_t)stride, right - left,
                rows);
        band->first_rows[piece] = top;
        length = min_size(count, right - column);
        memcpy(to, band->rows + (row - top) * stride + column * bytes, length * bytes);
    }
}

const char *riffle_find_tile(const riffle_program_array *array, size_t bytes, size_t begin,
                             size_t count, riffle_band *band)
{
    if (array->rank != 2) return NULL;
    size_t width = array->shape[1], row = begin / width, column = begin % width;
    if (array->strides[1] == (ptrdiff_t)bytes && column + count <= width)
        return (char *)riffle_element(array->address, column, bytes) +
               (ptrdiff_t)row * array->strides[0];
    if (!band || !is_short_row(array)) return NULL;
    if (band->first_rows[0]) gather_lines(array, bytes, 0, width + RIFFLE_TILE, band->rows);
    band->first_rows[0] = 0;
    return band->rows + column * bytes;
}

void riffle_gather_tile(const riffle_program_array *array, size_t bytes, size_t begin, size_t count,
                        riffle_band *band, char *to)
{
    size_t width = array->shape[1];
    const char *start = riffle_host_pointer(array->address);
    if (band && !is_short_row(array)) {
        gather_from_band(array, bytes, begin, count, band, to);
    } else if (array->rank == 2 && !array->strides[1] && count >= RIFFLE_GROUP) {
        riffle_kernels_for(bytes)->repeat(to,
                                          start + (ptrdiff_t)(begin / width) * array->strides[0],
                                          array->strides[0], width - begin % width, width, count);
    } else if (lies_by_columns(array, bytes) && count >= LEAST_ROWS * width) {
        size_t first_row = divide_up(begin, width), lead = first_row * width - begin,
               rows = (count - lead) / width, done = lead + rows * width;
        gather_lines(array, bytes, begin, lead, to);
        riffle_kernels_for(bytes)->transpose(start + first_row * bytes, array->strides[1],
                                             to + lead * bytes, (ptrdiff_t)(width * bytes), width,
                                             rows);
        gather_lines(array, bytes, begin + done, count - done, to + done * bytes);
    } else {
        gather_lines(array, bytes, begin, count, to);
    }
}
