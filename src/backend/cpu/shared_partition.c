/* Several threads partition one range. Each does a piece of it, and then they exchange the keys
 * that are on the wrong side of the boundary. */
#include "backend/cpu/quicksort.h"

#include "base/pool.h"

enum { LEAST_PIECE_BYTES = 32768 };

typedef struct shared_partition {
    const riffle_key_range *range;
    int64_t pivot;
    size_t pieces, low_counts[RIFFLE_MOST_PIECES], low_total, misplaced;
} shared_partition;

static size_t piece_start(const shared_partition *work, size_t piece)
{
    return share_start(work->range->count, work->pieces, piece);
}

static void partition_piece(void *context, size_t piece)
{
    shared_partition *work = context;
    const riffle_key_range *range = work->range;
    size_t first = piece_start(work, piece), offset = first * range->order.bytes;
    work->low_counts[piece] =
        riffle_kernels_for(range->order.bytes)
            ->partition(&range->order, range->from + offset, range->to + offset,
                        piece_start(work, piece + 1) - first, work->pivot);
}

/* Where the misplaced key with that number is, among the high keys before the boundary or the low
 * keys after it, and how many follow it without a gap. With no such key, their number. */
static size_t find_misplaced(const shared_partition *work, bool high, size_t number,
                             size_t *stretch)
{
    size_t passed = 0;
    for (size_t piece = 0; piece < work->pieces; piece++) {
        size_t first = piece_start(work, piece), middle = first + work->low_counts[piece];
        size_t begin = high ? middle : max_size(first, work->low_total);
        size_t end = max_size(begin, high ? min_size(piece_start(work, piece + 1), work->low_total)
                                          : middle);
        if (number - passed < end - begin) {
            *stretch = end - begin - (number - passed);
            return begin + number - passed;
        }
        passed += end - begin;
    }
    return passed;
}

static void swap_bytes(char *a, char *b, size_t bytes)
{
    char held[2048];
    for (size_t done = 0, step; done < bytes; done += step) {
        step = min_size(sizeof held, bytes - done);
        memcpy(held, a + done, step);
        memcpy(a + done, b + done, step);
        memcpy(b + done, held, step);
    }
}

static void swap_misplaced(void *context, size_t piece)
{
    const shared_partition *work = context;
    size_t bytes = work->range->order.bytes,
           end = share_start(work->misplaced, work->pieces, piece + 1);
    for (size_t done = share_start(work->misplaced, work->pieces, piece), count; done < end;
         done += count) {
        size_t highs = 0, lows = 0, high = find_misplaced(work, true, done, &highs),
               low = find_misplaced(work, false, done, &lows);
        count = min_size(min_size(highs, lows), end - done);
        swap_bytes(work->range->to + high * bytes, work->range->to + low * bytes, count * bytes);
    }
}

size_t riffle_partition_together(const riffle_key_range *range, int64_t pivot, size_t threads)
{
    size_t pieces = min_size(min_size(threads, RIFFLE_MOST_PIECES),
                             range->count * range->order.bytes / LEAST_PIECE_BYTES + 2);
    shared_partition work = {range, pivot, pieces};
    riffle_parallel(partition_piece, &work, pieces);
    for (size_t piece = 0; piece < pieces; piece++)
        work.low_total += work.low_counts[piece];
    work.misplaced = find_misplaced(&work, true, SIZE_MAX / 2, &(size_t){0});
    riffle_parallel(swap_misplaced, &work, pieces);
    return work.low_total;
}
