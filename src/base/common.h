/* Small helpers that every layer uses. */
#ifndef RIFFLE_BASE_COMMON_H
#define RIFFLE_BASE_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

_Static_assert(sizeof(size_t) == 8, "counts and indices are 64-bit");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "kernels pack bits little-endian");

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CACHE_LINE 64

/* For a function whose constant arguments select a specialised loop. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

static inline size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t max_size(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t divide_up(size_t count, size_t unit) { return (count + unit - 1) / unit; }
static inline size_t round_up(size_t count, size_t unit) { return divide_up(count, unit) * unit; }
static inline size_t floor_log2(size_t count) { return 63 - (size_t)__builtin_clzll(count | 1); }

/* The start of share `index` when `count` things are dealt into `shares` nearly equal ones. */
static inline size_t share_start(size_t count, size_t shares, size_t index)
{
    return count / shares * index + min_size(index, count % shares);
}

static inline int64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

#endif
