/* Cuts a span into tiles along merge-path diagonals and gives each to the kernel that suits it. */
#include "backend/cpu/merge_span.h"

#include "backend/cpu/move_item.h"

typedef struct span_state {
    const riffle_merge_style *style;
    const riffle_cpu_kernels *kernels;
    const riffle_run *a, *b, *out;
} span_state;

/* Keys i.. of a and j.. of b. */
typedef struct tile_range {
    size_t i, j;
    riffle_sides keys;
    riffle_order order; /* the cheapest that holds for these keys */
} tile_range;

static void copy_column(const span_state *span, riffle_address to, size_t position,
                        riffle_address from, size_t index, size_t count, size_t bytes)
{
    if (span->style->traffic.streaming)
        span->kernels->stream_copy(riffle_element(to, position, bytes),
                                   riffle_element(from, index, bytes), count * bytes,
                                   span->style->traffic.lookahead * bytes);
    else
        memcpy(riffle_element(to, position, bytes), riffle_element(from, index, bytes),
               count * bytes);
}

/* Moves elements of one side that nothing interrupts. */
static bool copy_stretch(const span_state *span, const riffle_order *order, bool from_b,
                         size_t index, size_t count, size_t position)
{
    static const uint8_t only_a[RIFFLE_PATH_BYTES(RIFFLE_MAX_TILE_BYTES)];
    const riffle_merge_style *style = span->style;
    const riffle_run *side = from_b ? span->b : span->a;
    size_t key_bytes = style->order.bytes;
    if (count == 0) return true;
    if (style->verify &&
        !span->kernels->is_sorted(order, riffle_element(side->keys, index, key_bytes), count))
        return false;
    if (style->indices) {
        riffle_kernels_for(sizeof(int64_t))
            ->number_path(only_a, count, index + (from_b ? span->a->capacity : 0), 0,
                          riffle_element(span->out->values, position, sizeof(int64_t)),
                          style->traffic);
        return true;
    }
    copy_column(span, span->out->keys, position, side->keys, index, count, key_bytes);
    if (style->value_bytes)
        copy_column(span, span->out->values, position, side->values, index, count,
                    style->value_bytes);
    return true;
}

ALWAYS_INLINE void follow_items(const uint8_t *path, riffle_sides column, char *out, size_t bytes)
{
    size_t count = column.a_count + column.b_count;
    uintptr_t a = (uintptr_t)column.a, b = (uintptr_t)column.b;
    for (size_t position = 0; position < count; position++) {
        uintptr_t from_b = -(uintptr_t)(path[position / 8] >> position % 8 & 1);
        move_item(out + position * bytes, (const char *)(a ^ ((a ^ b) & from_b)), bytes);
        a += bytes & ~from_b;
        b += bytes & from_b;
    }
}

static void follow_column(const uint8_t *path, const riffle_sides *column, char *out, size_t bytes,
                          riffle_traffic traffic)
{
    if (riffle_is_lane_width(bytes))
        riffle_kernels_for(bytes)->follow_path(path, column, out, traffic);
    else if (bytes == 16)
        follow_items(path, *column, out, 16);
    else
        follow_items(path, *column, out, bytes);
}

static bool merge_with_payload(const span_state *span, const tile_range *tile)
{
    const riffle_merge_style *style = span->style;
    uint8_t path[RIFFLE_PATH_BYTES(RIFFLE_MAX_TILE_BYTES)];
    if (!span->kernels->trace_path(&tile->order, &tile->keys, path, style->traffic)) return false;
    size_t position = tile->i + tile->j, bytes = style->value_bytes;
    char *out_values = riffle_element(span->out->values, position, bytes);
    if (style->indices) {
        riffle_kernels_for(bytes)->number_path(path, tile->keys.a_count + tile->keys.b_count,
                                               tile->i, span->a->capacity + tile->j, out_values,
                                               style->traffic);
        return true;
    }
    riffle_sides values = {riffle_element(span->a->values, tile->i, bytes),
                           riffle_element(span->b->values, tile->j, bytes), tile->keys.a_count,
                           tile->keys.b_count};
    span->kernels->follow_path(path, &tile->keys,
                               riffle_element(span->out->keys, position, style->order.bytes),
                               style->traffic);
    follow_column(path, &values, out_values, bytes, style->traffic);
    return true;
}

typedef struct rank_range {
    int64_t first, last;
} rank_range;

/* False if the side does not continue in order from `index`, or ends below its start. */
ALWAYS_INLINE bool read_ends(const span_state *span, const riffle_run *side, size_t index,
                             size_t count, rank_range *ends)
{
    const riffle_order *order = &span->style->order;
    const char *keys = riffle_host_pointer(side->keys);
    *ends = (rank_range){INT64_MAX, INT64_MIN};
    if (count == 0) return true;
    *ends =
        (rank_range){riffle_rank(order, keys, index), riffle_rank(order, keys, index + count - 1)};
    return ends->first <= ends->last && riffle_joins_in_order(order, keys, index);
}

static bool merge_tile(const span_state *span, tile_range *tile)
{
    size_t i = tile->i, j = tile->j, a_count = tile->keys.a_count, b_count = tile->keys.b_count;
    rank_range a, b;
    if (!read_ends(span, span->a, i, a_count, &a) || !read_ends(span, span->b, j, b_count, &b))
        return false;
    tile->order = riffle_order_within(&span->style->order, a.first < b.first ? a.first : b.first,
                                      a.last > b.last ? a.last : b.last);
    const riffle_order *order = &tile->order;
    if (a.last <= b.first)
        return copy_stretch(span, order, false, i, a_count, i + j) &&
               copy_stretch(span, order, true, j, b_count, i + j + a_count);
    if (b.last < a.first)
        return copy_stretch(span, order, true, j, b_count, i + j) &&
               copy_stretch(span, order, false, i, a_count, i + j + b_count);
    if (span->style->value_bytes) return merge_with_payload(span, tile);
    return span->kernels->merge_keys(order, &tile->keys,
                                     riffle_element(span->out->keys, i + j, order->bytes),
                                     span->style->traffic);
}

static size_t split_at(const span_state *span, const riffle_sides *keys, size_t diagonal,
                       size_t guess)
{
    if (diagonal == 0) return 0;
    if (diagonal == keys->a_count + keys->b_count) return keys->a_count;
    return span->kernels->split(&span->style->order, keys, diagonal, guess);
}

static riffle_sides keys_between(const span_state *span, size_t i, size_t a_end, size_t j,
                                 size_t b_end)
{
    size_t bytes = span->style->order.bytes;
    return (riffle_sides){riffle_element(span->a->keys, i, bytes),
                          riffle_element(span->b->keys, j, bytes), a_end - i, b_end - j};
}

bool riffle_merge_span(const riffle_merge_style *style, const riffle_run *a, const riffle_run *b,
                       const riffle_run *out, size_t begin, size_t end)
{
    size_t key_bytes = style->order.bytes;
    const span_state span = {style, riffle_kernels_for(key_bytes), a, b, out};
    riffle_sides whole = keys_between(&span, 0, a->capacity, 0, b->capacity);
    size_t i = split_at(&span, &whole, begin, begin / 2), j = begin - i;
    size_t a_end = split_at(&span, &whole, end, end / 2), b_end = end - a_end;
    bool sorted = i <= a_end && j <= b_end;

    for (size_t guess = style->tile_keys / 2; sorted && i + j < end;) {
        size_t count = end - i - j;
        if (count > style->tile_keys) {
            /* End on a cache line, so that the next tile's stores are aligned. */
            uintptr_t limit =
                (uintptr_t)riffle_element(out->keys, i + j + style->tile_keys, key_bytes);
            count = style->tile_keys - (limit % CACHE_LINE >> floor_log2(key_bytes));
        }
        tile_range tile = {i, j, keys_between(&span, i, a_end, j, b_end)};
        tile.keys.a_count = split_at(&span, &tile.keys, count, guess);
        guess = tile.keys.a_count;
        tile.keys.b_count = count - tile.keys.a_count;
        sorted = merge_tile(&span, &tile);
        i += tile.keys.a_count;
        j += tile.keys.b_count;
    }
    if (style->traffic.streaming) span.kernels->fence();
    return sorted;
}
