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
} tile_range;

static char *element(riffle_address column, size_t index, size_t bytes)
{
    return riffle_host_pointer(riffle_advance(column, index * bytes));
}

static void copy_column(const span_state *span, riffle_address to, size_t position,
                        riffle_address from, size_t index, size_t count, size_t bytes)
{
    if (span->style->traffic.streaming)
        span->kernels->stream_copy(element(to, position, bytes), element(from, index, bytes),
                                   count * bytes, span->style->traffic.lookahead * bytes);
    else
        memcpy(element(to, position, bytes), element(from, index, bytes), count * bytes);
}

/* Moves elements of one side that nothing interrupts. */
static bool copy_stretch(const span_state *span, bool from_b, size_t index, size_t count,
                         size_t position)
{
    static const uint8_t only_a[RIFFLE_PATH_BYTES(RIFFLE_MAX_TILE_BYTES)];
    const riffle_merge_style *style = span->style;
    const riffle_run *side = from_b ? span->b : span->a;
    size_t key_bytes = style->order.bytes;
    if (count == 0) return true;
    if (style->verify &&
        !span->kernels->is_sorted(&style->order, element(side->keys, index, key_bytes), count))
        return false;
    if (style->indices) {
        riffle_kernels_for(sizeof(int64_t))
            ->number_path(only_a, count, index + (from_b ? span->a->capacity : 0), 0,
                          element(span->out->values, position, sizeof(int64_t)), style->traffic);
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
    if (!span->kernels->trace_path(&style->order, &tile->keys, path, style->traffic)) return false;
    size_t position = tile->i + tile->j, bytes = style->value_bytes;
    char *out_values = element(span->out->values, position, bytes);
    if (style->indices) {
        riffle_kernels_for(bytes)->number_path(path, tile->keys.a_count + tile->keys.b_count,
                                               tile->i, span->a->capacity + tile->j, out_values,
                                               style->traffic);
        return true;
    }
    riffle_sides values = {element(span->a->values, tile->i, bytes),
                           element(span->b->values, tile->j, bytes), tile->keys.a_count,
                           tile->keys.b_count};
    span->kernels->follow_path(
        path, &tile->keys, element(span->out->keys, position, style->order.bytes), style->traffic);
    follow_column(path, &values, out_values, bytes, style->traffic);
    return true;
}

static bool merge_tile(const span_state *span, const tile_range *tile)
{
    const riffle_order *order = &span->style->order;
    const riffle_sides *keys = &tile->keys;
    size_t i = tile->i, j = tile->j, a_count = keys->a_count, b_count = keys->b_count;
    if ((a_count && !riffle_joins_in_order(order, riffle_host_pointer(span->a->keys), i)) ||
        (b_count && !riffle_joins_in_order(order, riffle_host_pointer(span->b->keys), j)))
        return false;
    if (!a_count || !b_count ||
        riffle_rank(order, keys->a, a_count - 1) <= riffle_rank(order, keys->b, 0))
        return copy_stretch(span, false, i, a_count, i + j) &&
               copy_stretch(span, true, j, b_count, i + j + a_count);
    if (riffle_rank(order, keys->b, b_count - 1) < riffle_rank(order, keys->a, 0))
        return copy_stretch(span, true, j, b_count, i + j) &&
               copy_stretch(span, false, i, a_count, i + j + b_count);
    if (span->style->value_bytes) return merge_with_payload(span, tile);
    return span->kernels->merge_keys(order, keys, element(span->out->keys, i + j, order->bytes),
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
    return (riffle_sides){element(span->a->keys, i, bytes), element(span->b->keys, j, bytes),
                          a_end - i, b_end - j};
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
            uintptr_t limit = (uintptr_t)element(out->keys, i + j + style->tile_keys, key_bytes);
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
