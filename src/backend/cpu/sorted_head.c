/* Keys that begin in order, as a series does that has been appended to. Only the rest is sorted, at
 * the end of the output, and the merge of the two never overtakes it. */
#include "backend/cpu/sort.h"

#include "backend/cpu/merge_span.h"

enum { FIRST_PIECE = 32, TILE_BYTES = 16384 };

/* In growing pieces, so that disorder near the start costs next to nothing. */
size_t riffle_sorted_head(const riffle_order *order, const char *keys, size_t count)
{
    size_t done = 0, piece = FIRST_PIECE;
    for (bool grows = true; piece && done + 1 < count;) {
        size_t taken = min_size(piece, count - done - 1);
        if (riffle_kernels_for(order->bytes)
                ->is_sorted(order, keys + done * order->bytes, taken + 1))
            done += taken;
        else if (3 * (done + taken) < count)
            return 0;
        else
            grows = false;
        piece = grows ? 2 * piece : piece / 2;
    }
    return 3 * (done + 1) < count ? 0 : done + 1;
}

/* The reversed order has NaNs last too, so the ends also show that there are none. */
bool riffle_is_reversed(const riffle_order *order, const char *keys, size_t count)
{
    const riffle_order reversed = riffle_order_reversed(order);
    return riffle_rank(order, keys, 0) > riffle_rank(order, keys, count - 1) &&
           riffle_sorted_head(&reversed, keys, count) == count;
}

void riffle_merge_head(const riffle_order *order, riffle_head_reader *read, const void *source,
                       size_t head, char *to, size_t count)
{
    _Alignas(CACHE_LINE) char rooms[2][TILE_BYTES];
    const size_t bytes = order->bytes, tile = TILE_BYTES / bytes;
    const riffle_merge_style style = {*order, .tile_keys = tile};
    for (size_t i = 0, j = head, guess = tile; i < head;) {
        riffle_sides keys = {NULL, to + j * bytes, min_size(tile, head - i),
                             min_size(tile, count - j)};
        keys.a = read(source, i, i + keys.a_count, rooms[0]);
        size_t both = min_size(tile, keys.a_count + keys.b_count);
        guess = riffle_kernels_for(bytes)->split(order, &keys, both, guess);
        memcpy(rooms[1], keys.b, (both - guess) * bytes);
        riffle_merge_span(&style, &(riffle_run){{(void *)keys.a}, .capacity = guess},
                          &(riffle_run){{rooms[1]}, .capacity = both - guess},
                          &(riffle_run){{to, (i + j - head) * bytes}}, 0, both);
        i += guess;
        j += both - guess;
    }
}
