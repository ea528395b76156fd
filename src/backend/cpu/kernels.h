/* The CPU's tile kernels: one table per instruction set and element width. A tile is a piece of
 * work that fits the first-level cache. Kernels check no arguments. */
#ifndef RIFFLE_CPU_KERNELS_H
#define RIFFLE_CPU_KERNELS_H

#include "base/order.h"

/* The most bytes of keys in a merge tile. Kernels keep a copy of them on the stack. */
#define RIFFLE_MAX_TILE_BYTES 32768

/* A path has one bit per merged element, set where it comes from b. The slack allows whole-word
 * access at any position. */
#define RIFFLE_PATH_BYTES(count) ((count) / 8 + 24)

/* One column, keys or values, of the two sides of a merge. */
typedef struct riffle_sides {
    const char *a, *b;
    size_t a_count, b_count;
} riffle_sides;

typedef struct riffle_traffic {
    size_t lookahead; /* prefetch this many elements ahead of each side; 0 for not at all */
    bool streaming;   /* write around the caches where alignment allows; needs `fence` afterwards */
} riffle_traffic;

/* Elements that share one channel, or if `varying`, that each have the next. */
typedef struct riffle_quantized_line {
    char *x;
    uint8_t *q;
    size_t count;
    bool varying;
    uint8_t flip; /* 0x80 for int8, which makes it uint8 */
    const char *scales;
    const uint8_t *zero_points;
    /* The bits of the highest and of the lowest f32, starting from +0 and -0. Each only grows. */
    int32_t *highest;
    uint32_t *lowest;
} riffle_quantized_line;

/* The most keys in each of the rows that are sorted side by side. */
#define RIFFLE_SHORT_ROW 256

typedef struct riffle_survey {
    int64_t lowest, highest; /* ranks; beside a NaN, `lowest` is only a bound */
    bool has_specials;       /* a float's -0 or NaN, whose bits its rank does not determine */
} riffle_survey;

/* A slot is a 64-bit word: the top bits of a key's rank above the key's index. Sorting slots as
 * unsigned integers sorts stably, as far as those bits go. */
typedef struct riffle_slot_format {
    int64_t lowest; /* subtracted from each rank */
    unsigned dropped_bits, index_bits;
} riffle_slot_format;

/* At least 1. */
static inline size_t riffle_key_bits(riffle_survey survey)
{
    return floor_log2((uint64_t)survey.highest - (uint64_t)survey.lowest) + 1;
}

/* For ranks within the survey's, in words of `bits`. */
static inline riffle_slot_format riffle_slot_format_for(riffle_survey survey, size_t count,
                                                        size_t bits)
{
    size_t index_bits = floor_log2(count - 1) + 1, key_bits = riffle_key_bits(survey);
    return (riffle_slot_format){survey.lowest,
                                (unsigned)(max_size(key_bits + index_bits, bits) - bits),
                                (unsigned)index_bits};
}

/* Top-k's candidates: keys, with their indices. */
typedef struct riffle_candidates {
    char *keys;
    uint64_t *indices;
    size_t count, capacity;
} riffle_candidates;

/* What `filter` may add in one go, and so the least room that it needs. */
#define RIFFLE_FILTER_STEP 64

/* The most keys that are put in order by comparing each with every other. */
#define RIFFLE_FEW_KEYS 32
#define RIFFLE_FEW_MINIMA 32

/* The bits of two keys that occur often, and how often. If they are the same, the second count is
 * 0. */
typedef struct riffle_common_keys {
    int64_t keys[2];
    size_t counts[2];
} riffle_common_keys;

/* The pairs of keys that `find_common` compares. */
#define RIFFLE_PROBES 64

typedef struct riffle_cpu_kernels {
    /* These two take any size. */
    bool (*is_sorted)(const riffle_order *order, const char *keys, size_t count);
    /* How many of the first `diagonal` merged keys come from a. A near guess saves time. */
    size_t (*split)(const riffle_order *order, const riffle_sides *keys, size_t diagonal,
                    size_t guess);

    /* These two return false, having written nothing, if a side is unsorted. */
    bool (*merge_keys)(const riffle_order *order, const riffle_sides *keys, char *out,
                       riffle_traffic traffic);
    bool (*trace_path)(const riffle_order *order, const riffle_sides *keys, uint8_t *path,
                       riffle_traffic traffic);

    /* Moves a column of this width along a path. */
    void (*follow_path)(const uint8_t *path, const riffle_sides *column, char *out,
                        riffle_traffic traffic);
    /* The same for the columns a_first, a_first + 1, ... and b_first, b_first + 1, ... */
    void (*number_path)(const uint8_t *path, size_t count, size_t a_first, size_t b_first,
                        char *out, riffle_traffic traffic);

    void (*stream_copy)(char *to, const char *from, size_t bytes, size_t lookahead_bytes);
    void (*fence)(void);
    /* Each of the rows of `from` becomes a column of `to`. The strides are between rows. */
    void (*transpose)(const char *from, ptrdiff_t from_stride, char *to, ptrdiff_t to_stride,
                      size_t rows, size_t columns);
    /* May read what lies between the elements. */
    void (*gather)(char *to, const char *from, ptrdiff_t stride, size_t count);
    /* Writes the first element `first_times`, and each other `times`, up to `count` in all. It may
     * clobber a vector past the end. */
    void (*repeat)(char *to, const char *from, ptrdiff_t stride, size_t first_times, size_t times,
                   size_t count);

    /* The next three take no float that is special, and move equal keys freely. */
    /* Up to `block_keys`. `from` may be `to`. */
    void (*sort_block)(const riffle_order *order, const char *from, char *to, size_t count);
    /* Adjacent rows of up to RIFFLE_SHORT_ROW keys. */
    void (*sort_rows)(const riffle_order *order, const char *from, char *to, size_t rows,
                      size_t length);
    /* Moves the keys of rank up to `pivot` to the front, and returns their number. */
    size_t (*partition)(const riffle_order *order, const char *from, char *to, size_t count,
                        int64_t pivot);
    size_t block_keys;
    size_t register_keys; /* a block up to this is sorted without passes through memory */

    void (*reverse)(const char *from, char *to, size_t count); /* `from` may be `to` */
    riffle_survey (*survey)(const riffle_order *order, const char *keys, size_t count);
    /* Copies a float's zeros and NaNs to `specials`, which has a vector of slack, and the other
     * keys to `to`, both in order. Returns the number of the others. */
    size_t (*remove_specials)(const riffle_order *order, const char *from, char *to, size_t count,
                              char *specials);

    /* These four look only at bits. */
    bool (*is_constant)(const char *keys, size_t count); /* of at least one */
    /* Compares some keys of the first half with as many of the second. Returns how many pairs were
     * equal, and if any were, names common keys. */
    size_t (*find_common)(const char *keys, size_t count, riffle_common_keys *common);
    /* Counts the common keys, copies the others, and returns their number. `from` may be `to`. */
    size_t (*remove_common)(const char *from, char *to, size_t count, riffle_common_keys *common);
    void (*fill)(char *to, size_t count, int64_t key);

    /* Key i is in group i % groups, whole vectors that divide `count`. Gives each its lowest
     * rank. */
    void (*lower_minima)(const riffle_order *order, const char *keys, size_t count, char *minima,
                         size_t groups);
    /* The k-th lowest of RIFFLE_FEW_MINIMA ranks, counting from 1. Not for lanes of one byte. */
    int64_t (*kth_minimum)(const char *minima, size_t k);
    /* Appends the keys from `begin` on whose rank is at most `limit`, though after k of them it may
     * drop those at the limit. Returns where it stopped: at `end` >= RIFFLE_FILTER_STEP, or for
     * lack of room. */
    size_t (*filter)(const riffle_order *order, const char *keys, size_t begin, size_t end,
                     int64_t limit, size_t k, riffle_candidates *kept);
    /* The first key of the lowest rank, among at least RIFFLE_FILTER_STEP. */
    size_t (*find_lowest)(const riffle_order *order, const char *keys, size_t count);
    /* The indices that sort up to RIFFLE_FEW_KEYS stably. */
    void (*order_few)(const riffle_order *order, const char *keys, size_t count, uint8_t *sources);

    /* Writes the slots of keys begin..end from `slots` on, or if it `joins`, adds the keys' bits to
     * those there. */
    void (*pack_slots)(const riffle_order *order, const char *keys, size_t begin, size_t end,
                       riffle_slot_format format, bool joins, char *slots);
    /* For slots that have dropped no bits, of keys without specials. */
    void (*unpack_keys)(const riffle_order *order, const char *slots, size_t count,
                        riffle_slot_format format, char *keys);

    /* These five exist only for 64 bits. */
    /* Each slot's index plus `addend`, which may wrap. `indices` may be `slots`. */
    void (*unpack_indices)(const char *slots, size_t count, unsigned index_bits, size_t addend,
                           char *indices);
    /* The first slot whose key bits equal the next one's; `count` if there is none. */
    size_t (*find_tie)(const char *slots, size_t count, unsigned index_bits);
    /* A proxy is a slot of 32 bits. Without index bits it holds the whole of an integer's rank, and
     * unpacking it needs no `keys`. */
    void (*pack_proxies)(const riffle_order *order, const char *keys, size_t count,
                         riffle_slot_format format, uint32_t *proxies);
    void (*unpack_proxies)(const riffle_order *order, const uint32_t *proxies, size_t count,
                           riffle_slot_format format, const char *keys, char *to);
    /* The first key from `begin` >= 1 on that belongs before its predecessor; `end` if there is
     * none. */
    size_t (*find_descent)(const riffle_order *order, const char *keys, size_t begin, size_t end);

    /* Only for the widths of f32 and f64. The second returns false if it met a NaN. */
    void (*widen_range)(const riffle_quantized_line *line);
    bool (*quantize)(const riffle_quantized_line *line);
    void (*dequantize)(const riffle_quantized_line *line);
} riffle_cpu_kernels;

#endif
