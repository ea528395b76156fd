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

    /* Only for the widths of f32 and f64. The second returns false if it met a NaN. */
    void (*widen_range)(const riffle_quantized_line *line);
    bool (*quantize)(const riffle_quantized_line *line);
    void (*dequantize)(const riffle_quantized_line *line);
} riffle_cpu_kernels;

#endif
