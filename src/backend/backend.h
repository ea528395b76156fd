/* The one interface that a back end implements. The layers above it never ask which it is. */
#ifndef RIFFLE_BACKEND_BACKEND_H
#define RIFFLE_BACKEND_BACKEND_H

#include "backend/operation.h"

#include <riffle/device.h>

typedef struct riffle_queue riffle_queue;

typedef struct riffle_plan {
    size_t parameters[RIFFLE_MAX_FIELDS];
    size_t tiles; /* pieces that may run side by side */
    size_t scratch_bytes;
} riffle_plan;

typedef struct riffle_kernel {
    riffle_fields parameters; /* the tunable ones, each with its possible range */
    /* Completes a plan whose parameters are set, or refuses them. Touches no data. */
    riffle_status (*plan)(const riffle_device *device, const void *job, riffle_plan *plan);
    /* Queues the work, keeping no pointer to `job`. A fault in the data ends up in the queue's
     * `fault`; the CPU also takes a null queue, and then returns it. */
    riffle_status (*run)(riffle_queue *queue, const void *job, const riffle_plan *plan,
                         riffle_address scratch);
} riffle_kernel;

typedef struct riffle_backend {
    const riffle_kernel *kernels[RIFFLE_OP_COUNT];
    size_t queue_bytes;   /* of a struct that starts with riffle_queue */
    bool needs_alignment; /* kernels cannot read a number at an odd address */

    riffle_status (*allocate)(riffle_device *device, size_t bytes, void **memory);
    /* No queued work uses the memory any more. */
    void (*release)(riffle_device *device, void *memory);
    /* These two return when the copy is done, and are not ordered with any queue. */
    riffle_status (*write)(riffle_device *device, riffle_address to, const void *from,
                           size_t bytes);
    riffle_status (*read)(riffle_device *device, void *to, riffle_address from, size_t bytes);

    /* The queue arrives zeroed but for its device. One thread uses it at a time. */
    riffle_status (*open_queue)(riffle_queue *queue);
    void (*close_queue)(riffle_queue *queue);
    /* Waits for all queued work and returns its first fault. */
    riffle_status (*drain)(riffle_queue *queue);
} riffle_backend;

/* A back end may embed this at the start of a larger struct. */
struct riffle_device {
    const riffle_backend *backend;
    riffle_device_info info;
    riffle_target target;
};

typedef struct riffle_device_list {
    riffle_device **devices;
    size_t count;
} riffle_device_list;

/* Each looks once, and fails with the reason if it has no device. */
riffle_status riffle_cpu_devices(riffle_device_list *list);
riffle_status riffle_opencl_devices(riffle_device_list *list);
riffle_status riffle_cuda_devices(riffle_device_list *list);

extern const riffle_backend riffle_cpu_backend, riffle_gpu_backend;

/* The tuning row, the caller's overrides and the kernel's own plan. */
riffle_status riffle_plan_operation(const riffle_device *device, const riffle_operation *operation,
                                    riffle_plan *plan);

#endif
