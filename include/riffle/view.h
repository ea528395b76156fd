/* Element types, and views: descriptions of arrays that own nothing. */
#ifndef RIFFLE_VIEW_H
#define RIFFLE_VIEW_H

#include <riffle/status.h>

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef enum riffle_type {
    RIFFLE_BOOL = 1,
    RIFFLE_U8,
    RIFFLE_I8,
    RIFFLE_U16,
    RIFFLE_I16,
    RIFFLE_U32,
    RIFFLE_I32,
    RIFFLE_U64,
    RIFFLE_I64,
    RIFFLE_F16,
    RIFFLE_BF16,
    RIFFLE_F32,
    RIFFLE_F64,
    RIFFLE_TIME64, /* a signed tick count in which INT64_MIN means "not a time" */
    RIFFLE_BYTES   /* items of any size: opaque values, or byte strings as keys */
} riffle_type;

#define RIFFLE_MAX_RANK 8

/* The memory of a tensor. */
typedef struct riffle_storage riffle_storage;

/* See <riffle/quantize.h>. */
typedef struct riffle_quantization riffle_quantization;

/* Elements need no alignment. Operations read a view only during the call that takes it. */
typedef struct riffle_view {
    riffle_type type;
    int rank;
    size_t item_bytes;
    void *data;              /* host memory, when `storage` is null */
    riffle_storage *storage; /* a tensor's memory */
    size_t offset;           /* bytes from `data`, or from the start of `storage`, to element 0 */
    /* Null, or one RIFFLE_I64 on the same device that says how many elements of a one-dimensional
     * view are in use; shape[0] is then its capacity. Queued work reads and writes it, so a chain
     * of operations never waits for a length. */
    const struct riffle_view *length;
    const riffle_quantization *quantization; /* null for plain numbers */
    size_t shape[RIFFLE_MAX_RANK];
    ptrdiff_t strides[RIFFLE_MAX_RANK]; /* in bytes; negative ones work */
} riffle_view;

/* "u32", "f64" and so on; "invalid" for a number that is no type. */
RIFFLE_API const char *riffle_type_name(riffle_type type);

/* Bytes per element; 0 for RIFFLE_BYTES and for a number that is no type. */
static inline size_t riffle_type_bytes(riffle_type type)
{
    static const unsigned char bytes[RIFFLE_BYTES] = {0, 1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 8};
    return (unsigned)type < RIFFLE_BYTES ? bytes[type] : 0;
}

/* Keeps GCC from warning that a view of an output reads uninitialized memory. */
#if defined(__GNUC__) && __GNUC__ >= 11 && !defined(__clang__)
#define RIFFLE_DOES_NOT_READ(argument) __attribute__((access(none, argument)))
#else
#define RIFFLE_DOES_NOT_READ(argument)
#endif

/* What the next two share. */
RIFFLE_DOES_NOT_READ(3)
static inline riffle_view riffle_view_adjacent(riffle_type type, size_t item_bytes,
                                               const void *data, size_t count)
{
#if defined(__GNUC__) && defined(__x86_64__) && !defined(__clang__) && !defined(__CUDACC__)
    /* GCC passes a view 16 bytes at a time, which stalls unless it was stored in the same way. */
    typedef size_t pair __attribute__((vector_size(16), aligned(8), may_alias));
    pair kind = {(size_t)type | (size_t)1 << 32, item_bytes}, memory = {(size_t)data, 0},
         length = {0, count}, stride = {0, item_bytes}, zeros = {0, 0};
    riffle_view view;
    pair *pairs = (pair *)(void *)&view;
    pairs[0] = kind, pairs[1] = memory, pairs[3] = length, pairs[7] = stride;
    pairs[2] = pairs[4] = pairs[5] = pairs[6] = pairs[8] = pairs[9] = pairs[10] = zeros;
    view.strides[RIFFLE_MAX_RANK - 1] = 0;
#else
    riffle_view view = {type,
                        1,
                        item_bytes,
                        (void *)data,
                        NULL,
                        0,
                        NULL,
                        NULL,
                        {count, 0, 0, 0, 0, 0, 0, 0},
                        {(ptrdiff_t)item_bytes, 0, 0, 0, 0, 0, 0, 0}};
#endif
    return view;
}

/* `count` adjacent opaque items in host memory. */
RIFFLE_DOES_NOT_READ(2)
static inline riffle_view riffle_view_bytes(size_t item_bytes, const void *data, size_t count)
{
    return riffle_view_adjacent(RIFFLE_BYTES, item_bytes, data, count);
}

/* `count` adjacent elements in host memory. */
RIFFLE_DOES_NOT_READ(2)
static inline riffle_view riffle_view_1d(riffle_type type, const void *data, size_t count)
{
    return riffle_view_adjacent(type, riffle_type_bytes(type), data, count);
}

/* What marks a scalar: a view of no dimensions and no memory, whose `offset` holds its bits. */
#define RIFFLE_SCALAR_STRIDE PTRDIFF_MIN

/* A copy of one number, which elementwise operations take on any device. */
static inline riffle_view riffle_view_scalar(riffle_type type, const void *value)
{
    riffle_view view = riffle_view_1d(type, NULL, 0);
    view.rank = 0;
    view.strides[0] = RIFFLE_SCALAR_STRIDE;
    memcpy(&view.offset, value, view.item_bytes);
    return view;
}

/* A row-major array in host memory. */
RIFFLE_API riffle_view riffle_view_nd(riffle_type type, const void *data, int rank,
                                      const size_t *shape);

/* These three give a view that every operation refuses if the range or an axis is not in the view,
 * or if they would part the channels of quantized data from their parameters; the functions on
 * tensors carry those along. */
RIFFLE_API riffle_view riffle_view_swap_axes(riffle_view view, int first, int second);
/* The same memory with a new shape and row-major strides. */
RIFFLE_API riffle_view riffle_view_reshape(riffle_view view, int rank, const size_t *shape);
/* Positions begin..end of the first axis. */
RIFFLE_API riffle_view riffle_view_slice(riffle_view view, size_t begin, size_t end);

/* riffle_view_1d with the type that the pointer has. */
#define RIFFLE_VIEW(pointer, count) riffle_view_1d(RIFFLE_TYPE_OF(pointer), (pointer), (count))

#define RIFFLE_EACH_C_TYPE(ENTRY)                                     \
    ENTRY(bool, RIFFLE_BOOL)                                          \
    ENTRY(char, CHAR_MIN < 0 ? RIFFLE_I8 : RIFFLE_U8)                 \
    ENTRY(signed char, RIFFLE_I8)                                     \
    ENTRY(unsigned char, RIFFLE_U8)                                   \
    ENTRY(short, RIFFLE_I16)                                          \
    ENTRY(unsigned short, RIFFLE_U16)                                 \
    ENTRY(int, RIFFLE_I32)                                            \
    ENTRY(unsigned, RIFFLE_U32)                                       \
    ENTRY(long, sizeof(long) == 8 ? RIFFLE_I64 : RIFFLE_I32)          \
    ENTRY(unsigned long, sizeof(long) == 8 ? RIFFLE_U64 : RIFFLE_U32) \
    ENTRY(long long, RIFFLE_I64)                                      \
    ENTRY(unsigned long long, RIFFLE_U64)                             \
    ENTRY(float, RIFFLE_F32)                                          \
    ENTRY(double, RIFFLE_F64)

#ifdef __cplusplus
#define RIFFLE_TYPE_OVERLOAD(c_type, type) \
    RIFFLE_DOES_NOT_READ(1)                \
    static inline riffle_type riffle_type_of(const c_type *) { return (type); }
RIFFLE_EACH_C_TYPE(RIFFLE_TYPE_OVERLOAD)
#define RIFFLE_TYPE_OF(pointer) riffle_type_of(pointer)
template <class T> inline riffle_view riffle_scalar_of(T value)
{
    return riffle_view_scalar(riffle_type_of(&value), &value);
}
#define RIFFLE_SCALAR(c_type, value) riffle_scalar_of<c_type>(value)
#else
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a type */
#define RIFFLE_TYPE_CASE(c_type, type) , c_type : (type)
#define RIFFLE_TYPE_OF(pointer) _Generic(*(pointer)RIFFLE_EACH_C_TYPE(RIFFLE_TYPE_CASE))
/* As in RIFFLE_SCALAR(float, 0.5). */
#define RIFFLE_SCALAR(c_type, value) \
    riffle_view_scalar(RIFFLE_TYPE_OF((c_type *)0), &(c_type){value})
#endif

#endif
