/* The operations that `riffle bench` times, each with data to run on and a check of its result. */
#ifndef RIFFLE_CLI_WORKLOADS_H
#define RIFFLE_CLI_WORKLOADS_H

#include "command.h"

/* Arrays of `count` elements on one device. `keys` holds several inputs end to end, so that short
 * runs cannot be learnt by the branch predictor. */
typedef struct workbench {
    riffle_stream *stream; /* null on the CPU */
    size_t count, input_count;
    riffle_view keys, values, out, out_values, indices;
    riffle_view quantized; /* int8, with one scale */
} workbench;

typedef struct workload {
    const char *name;
    size_t runs; /* each input consists of this many sorted ones; 0 for no order */
    riffle_status (*run)(const workbench *bench, const riffle_view *runs,
                         const riffle_view *values);
    enum { MOVES_KEYS, MOVES_PAIRS, GIVES_INDICES, QUANTIZES, SELECTS } result;
    unsigned types; /* a bit for each that it takes; 0 for all */
} workload;

#define MOST_WORKLOAD_RUNS 16

/* How many a workload that selects takes, if there are that many. */
#define WORKLOAD_K 10

extern const workload workloads[];
extern const size_t workload_count;

typedef struct timing {
    double ns, copy_ns; /* per element; the copy moves the same columns */
} timing;

riffle_status time_workload(const workload *work, riffle_device *device, riffle_type type,
                            size_t count, timing *result);

#endif
