/* How operations are described to back ends. A job has been validated: its arrays are on the
 * device, do not overlap, and are dense and aligned unless it says otherwise. */
#ifndef RIFFLE_BACKEND_OPERATION_H
#define RIFFLE_BACKEND_OPERATION_H

#include "base/order.h"
#include "tuning/lookup.h"

typedef enum riffle_opcode {
    RIFFLE_OP_COPY,
    RIFFLE_OP_MATMUL,
    RIFFLE_OP_MERGE,
    RIFFLE_OP_SORT,
    RIFFLE_OP_TOP_K,
    RIFFLE_OP_SEARCH,
    RIFFLE_OP_SETS,
    RIFFLE_OP_JOIN,
    RIFFLE_OP_RUNS,
    RIFFLE_OP_COMPARE_SORT,
    RIFFLE_OP_CALIBRATE,
    RIFFLE_OP_QUANTIZE,
    RIFFLE_OP_DEQUANTIZE,
    RIFFLE_OP_ELEMENTWISE, /* this and the next five are sweeps; see program.h */
    RIFFLE_OP_REDUCE,
    RIFFLE_OP_SCAN,
    RIFFLE_OP_SELECT,
    RIFFLE_OP_TAKE,
    RIFFLE_OP_HISTOGRAM,
    RIFFLE_OP_USER,
    RIFFLE_OP_FUSED,
    RIFFLE_OP_COUNT
} riffle_opcode;

extern const riffle_signature riffle_signatures[RIFFLE_OP_COUNT];

typedef struct riffle_operation {
    const char *name; /* of the public function, for messages */
    riffle_opcode code;
    size_t dimensions[RIFFLE_MAX_DIMENSIONS]; /* in the order of its signature */
    const char *overrides;                    /* of tuning parameters; may be null */
    const void *job;                          /* the struct below that goes with `code` */
} riffle_operation;

/* `memory` is a host pointer on the CPU, and elsewhere points to a riffle_memory; null for none. */
typedef struct riffle_address {
    void *memory;
    size_t offset;
} riffle_address;

static inline riffle_address riffle_advance(riffle_address address, size_t bytes)
{
    return (riffle_address){address.memory, address.offset + bytes};
}

/* Integers, because the offset may be negative and the memory of an empty array null. */
static inline char *riffle_host_pointer(riffle_address address)
{
    return (char *)((uintptr_t)address.memory + address.offset);
}

/* Items with any strides and alignment; at least one. */
typedef struct riffle_copy_job {
    riffle_address from, to;
    size_t item_bytes, count;
    int rank;
    size_t shape[RIFFLE_MAX_RANK];
    ptrdiff_t from_strides[RIFFLE_MAX_RANK], to_strides[RIFFLE_MAX_RANK];
} riffle_copy_job;

#define RIFFLE_NO_INPUT SIZE_MAX

/* Sorted rows of `capacity` keys. Only a job of one row has lengths. */
typedef struct riffle_run {
    riffle_address keys, values, length;
    size_t capacity;
    size_t input; /* its number among the caller's inputs, or RIFFLE_NO_INPUT */
} riffle_run;

typedef struct riffle_merge_job {
    const char *name; /* of the public function */
    bool listed;      /* the inputs are called runs[0], runs[1], ... and not a and b */
    riffle_order order;
    bool verify;
    bool indices;       /* two runs; out.values gets positions, and out has no keys */
    size_t value_bytes; /* 0 without values */
    size_t rows, run_count;
    const riffle_run *runs;
    riffle_run out;
} riffle_merge_job;

typedef struct riffle_sort_column {
    riffle_order order;
    riffle_address keys;
} riffle_sort_column;

/* For sort and top-k. The elements form `segments` rows of `length`, or segments between `offsets`,
 * which nobody has checked yet; `length` is then `count`. Each output may be absent, and the first
 * two may be their input. */
typedef struct riffle_sort_job {
    const char *name;
    const riffle_sort_column *columns; /* the most significant first */
    size_t column_count;
    size_t count, segments, length;
    riffle_address offsets;
    size_t k; /* outputs per segment; 0 for all */
    riffle_address values;
    size_t value_bytes;
    riffle_address out_keys, out_values;
    riffle_address indices; /* within a row, or with offsets, within the whole */
} riffle_sort_job;

static inline bool riffle_same_address(riffle_address a, riffle_address b)
{
    return a.memory == b.memory && a.offset == b.offset;
}

/* Element i belongs to channel i / inner % channels. `inner` and `channels` are at least 1. */
typedef struct riffle_quantize_job {
    riffle_opcode code; /* calibrate, quantize or dequantize */
    riffle_address x, q, scales, zero_points;
    size_t real_bytes;
    bool is_signed;
    size_t count, channels, inner;
} riffle_quantize_job;

#endif
