/* What the files of the CPU back end share. */
#ifndef RIFFLE_CPU_CPU_H
#define RIFFLE_CPU_CPU_H

#include "backend/backend.h"
#include "backend/cpu/kernels.h"

#include <stdatomic.h>

typedef enum riffle_isa {
    RIFFLE_PORTABLE,
    RIFFLE_NEON,
    RIFFLE_AVX2,
    RIFFLE_AVX512,
    RIFFLE_ISA_COUNT
} riffle_isa;

typedef struct riffle_cpu {
    riffle_device device;
    riffle_isa isa;
    const riffle_cpu_kernels *kernels[4];          /* by the logarithm of the width in bytes */
    const struct riffle_sorted_kernels *sorted[4]; /* likewise */
    const struct riffle_number_kernels *numbers[RIFFLE_BYTES]; /* by type */
    size_t private_cache_bytes;                                /* the second level */
    size_t shared_cache_bytes;                                 /* the last level */
    atomic_bool is_ready; /* all else is set, and the settings are good */
} riffle_cpu;

/* Complete and constant once riffle_cpu_devices has succeeded. */
extern riffle_cpu riffle_this_cpu;

static inline bool riffle_is_lane_width(size_t bytes)
{
    return bytes <= 8 && !(bytes & (bytes - 1));
}

static inline const riffle_cpu_kernels *riffle_kernels_for(size_t lane_bytes)
{
    return riffle_this_cpu.kernels[floor_log2(lane_bytes)];
}

static inline char *riffle_element(riffle_address column, size_t index, size_t bytes)
{
    return riffle_host_pointer(riffle_advance(column, index * bytes));
}

/* Leaves a fault on the queue, or returns it if the queue is null. */
riffle_status riffle_cpu_report(riffle_queue *queue, riffle_status fault);

extern const riffle_kernel riffle_cpu_copy, riffle_cpu_merge, riffle_cpu_sort, riffle_cpu_top_k,
    riffle_cpu_quantize, riffle_cpu_elementwise, riffle_cpu_reduce, riffle_cpu_scan,
    riffle_cpu_select, riffle_cpu_take, riffle_cpu_histogram;

#endif
