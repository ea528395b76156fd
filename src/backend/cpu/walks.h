/* The walks of gpu/kernels/keys.cl on the CPU. They serve byte strings and very unequal sides, and
 * steer the vector kernels otherwise. */
#ifndef RIFFLE_CPU_WALKS_H
#define RIFFLE_CPU_WALKS_H

#include "backend/cpu/cpu.h"
#include "backend/cpu/dialect.h"
#include "backend/cpu/move_item.h"
#include "backend/cpu/sorted_kernels.h"
#include "backend/sorted.h"

typedef riffle_key_kind key_kind;
typedef uint64_t index_cell __attribute__((aligned(1), may_alias));

#define load_bits riffle_load_signed

FUNCTION i64 rank_at(key_kind kind, const char *key) { return riffle_rank(&kind.order, key, 0); }

/* Not (a > b) - (a < b): GCC 12 for AArch64 may test the sign of that as if a and b were signed. */
FUNCTION int compare_words(u64 a, u64 b) { return (a != b) | -(int)(a < b); }

/* Of 1 to 7 bytes, some of them twice, in an integer of the same order. */
FUNCTION u64 short_word(const char *key, size_t bytes)
{
    if (bytes < 4) return (u64)(u8)key[0] << 16 | (u64)(u8)key[bytes / 2] << 8 | (u8)key[bytes - 1];
    return (u64)__builtin_bswap32((u32)load_bits(key, 4)) << 32 |
           __builtin_bswap32((u32)load_bits(key + bytes - 4, 4));
}

/* The last word may overlap the one before it. */
FUNCTION int compare_bytes(const char *a, const char *b, size_t bytes)
{
    if (bytes < sizeof(u64))
        return bytes ? compare_words(short_word(a, bytes), short_word(b, bytes)) : 0;
    for (size_t done = 0;; done = min_size(done + sizeof(u64), bytes - sizeof(u64))) {
        u64 first = __builtin_bswap64(*(const index_cell *)(a + done)),
            second = __builtin_bswap64(*(const index_cell *)(b + done));
        if (first != second || done + sizeof(u64) == bytes) return compare_words(first, second);
    }
}

#define IS_USERS(kind) ((kind).function != NULL)
#define COMPARE_OPAQUE(kind, a, b)                          \
    (IS_USERS(kind) ? (kind).function(a, b, (kind).context) \
                    : compare_bytes(a, b, (kind).order.bytes))

#include "backend/gpu/kernels/keys.cl"

FUNCTION key_kind numbers_of_width(key_kind kind, size_t bytes)
{
    kind.order.bytes = bytes;
    kind.opaque = false;
    return kind;
}

/* Calls a walk, compiled apart for the common widths. */
#define WITH_WIDTH(walk, kind, ...)                                                             \
    (!(kind).opaque && (kind).order.bytes == 8   ? walk(numbers_of_width(kind, 8), __VA_ARGS__) \
     : !(kind).opaque && (kind).order.bytes == 4 ? walk(numbers_of_width(kind, 4), __VA_ARGS__) \
                                                 : walk(kind, __VA_ARGS__))

static inline const riffle_sorted_kernels *riffle_sorted_kernels_for(size_t lane_bytes)
{
    return riffle_this_cpu.sorted[floor_log2(lane_bytes)];
}

/* Whether the kernels that take a tile exist for such keys. Sorted bytes have few runs anyway. */
static inline bool riffle_has_tiles(const key_kind *kind)
{
    return !kind->opaque && kind->order.bytes > 1;
}

/* The cheapest order for two lists, in which they are sorted only if they are in the given one. */
riffle_order riffle_order_for(const key_kind *kind, const riffle_sides *sides);

/* As `gallop`. */
size_t riffle_gallop(const key_kind *kind, key_list list, size_t low, const char *needle,
                     bool right);

/* Writes where sorted needles belong among the keys. */
void riffle_place_sorted(const key_kind *kind, key_list keys, key_list needles, bool right,
                         size_t tile_bytes, index_cell *places);

#endif
