/* The calls that `riffle bench` times and `riffle tune` tunes, each with a description of its
 * arrays and a check of its result. The tuner learns the rest from the call's tuning lookup. */
#ifndef RIFFLE_AUDIT_WORKLOADS_H
#define RIFFLE_AUDIT_WORKLOADS_H

#include "audit/support.h"
#include "base/order.h"

#define MOST_WORKLOAD_ARRAYS 6

/* Numbers are never negative, so their bits are in the order of their values. */
typedef enum array_contents {
    NO_ARRAY,
    RANDOM_KEYS,
    SORTED_RUNS,   /* as many as the workload has, end to end */
    RISING,        /* whole numbers, in steps of 0 to 2 */
    FIRST_AGAIN,   /* the same as the first array */
    SMALL_NUMBERS, /* whole, from 1 to 8 */
    COIN_FLIPS,    /* 0 or 1 */
    POSITIONS,     /* in the first array */
    OUTPUT
} array_contents;

typedef struct workload_array {
    array_contents contents;
    riffle_type type;   /* 0 for the one that is being timed */
    size_t most_length; /* 0 for no limit */
} workload_array;

typedef struct workload {
    const char *name;
    /* Makes one call. */
    riffle_status (*run)(riffle_stream *stream, const riffle_view *arrays);
    /* Gets the same arrays in host memory. */
    bool (*is_right)(const riffle_view *arrays);
    workload_array arrays[MOST_WORKLOAD_ARRAYS];
    size_t runs;
    unsigned types;    /* a bit for each that it takes; 0 for all */
    size_t most_count; /* beyond which a call takes seconds, and is left out; 0 for no limit */
    /* Null, or gives the arrays other shapes than `count` elements in one dimension. */
    void (*reshape)(size_t count, riffle_view *arrays);
    /* In place of `run`: records calls that fuse into one launch, which is then replayed. */
    riffle_status (*record)(riffle_graph *graph, riffle_stream *stream, const riffle_view *arrays);
} workload;

/* The types that hold any count, and whose sums keep their type. */
#define WIDE_NUMBERS \
    .types = (1U << RIFFLE_F32 | 1U << RIFFLE_F64 | 1U << RIFFLE_I64 | 1U << RIFFLE_U64)

/* Each ends with a null name. A row's cost is that of the first workload that looks it up, so a new
 * one goes after those of its operation. */
extern const workload ordering_workloads[], number_workloads[], sorted_workloads[];

/* All of them; null past the last. */
const workload *workload_at(size_t index);

static inline bool takes_type(const workload *work, riffle_type type)
{
    return !work->types || work->types >> type & 1;
}

static inline bool takes_count(const workload *work, size_t count)
{
    return !work->most_count || count <= work->most_count;
}

/* What both commands time unless told otherwise: f32, and i64 or else i8. */
bool is_usual_type(const workload *work, riffle_type type);

/* Whether the second array has the keys of the first, in order. */
bool are_keys_sorted(const riffle_view *arrays);

/* An element's bits, for the checks. */
static inline int64_t key_at(const riffle_view *array, size_t index)
{
    return riffle_load_signed((const char *)array->data + index * array->item_bytes,
                              array->item_bytes);
}

#endif
