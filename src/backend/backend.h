/* The one interface that a back end implements. The layers above it never ask which it is. */
#ifndef RIFFLE_BACKEND_BACKEND_H
#define RIFFLE_BACKEND_BACKEND_H

#include "backend/operation.h"

#include <riffle/memory.h>

typedef struct riffle_queue riffle_queue;
struct riffle_program;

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

typedef struct riffle_mapping {
    riffle_address address;
    size_t bytes;
    bool read_only;
    void *pointer;
    void *staging; /* host memory that the back end keeps from one mapping to the next */
} riffle_mapping;

typedef struct riffle_backend {
    const riffle_kernel *kernels[RIFFLE_OP_COUNT];
    size_t queue_bytes;   /* of a struct that starts with riffle_queue */
    bool needs_alignment; /* kernels cannot read a number at an odd address */
    /* For one that compiles programs: how many of RIFFLE_PROGRAM_ARGUMENTS a program needs. */
    size_t (*arguments_of)(const struct riffle_program *program);

    /* Sets the kind and the handle, for memory->bytes. Only the allocators call these two. */
    riffle_status (*allocate)(riffle_device *device, riffle_memory *memory);
    void (*release)(riffle_device *device, const riffle_memory *memory);
    /* Checks and retains a user's memory. It may describe the same bytes from another handle. */
    riffle_status (*adopt)(riffle_device *device, riffle_memory *memory, bool *read_only);
    void (*disown)(riffle_device *device, const riffle_memory *memory);
    /* Queued, or with a null queue, done on return. */
    riffle_status (*map)(riffle_device *device, riffle_queue *queue, riffle_mapping *mapping);
    riffle_status (*unmap)(riffle_device *device, riffle_queue *queue, riffle_mapping *mapping);
    void (*free_staging)(riffle_device *device, riffle_mapping *mapping);
    riffle_status (*context)(riffle_device *device, void **context);
    /* These two return when the copy is done, and are not ordered with any queue. */
    riffle_status (*write)(riffle_device *device, riffle_address to, const void *from,
                           size_t bytes);
    riffle_status (*read)(riffle_device *device, void *to, riffle_address from, size_t bytes);

    /* The queue arrives zeroed but for its device and a borrowed handle. One thread uses it at a
     * time. */
    riffle_status (*open_queue)(riffle_queue *queue);
    void (*close_queue)(riffle_queue *queue);
    /* Waits for all queued work and returns its first fault. */
    riffle_status (*drain)(riffle_queue *queue);
} riffle_backend;

#define RIFFLE_SIZE_CLASSES 512

/* The allocators' state; see allocator.c. */
typedef struct riffle_device_memory {
    riffle_allocator allocator;
    riffle_memory_usage usage;
    size_t peak_bytes; /* in use at once */
    bool has_limit;
    struct riffle_cached_memory *cached[RIFFLE_SIZE_CLASSES], *spare_entries;
} riffle_device_memory;

/* A back end may embed this at the start of a larger struct. */
struct riffle_device {
    const riffle_backend *backend;
    riffle_device_info info;
    riffle_target target;
    unsigned memory_kinds; /* a bit for each that it can use */
    riffle_device_memory memory;
};

static inline bool riffle_device_has_kind(const riffle_device *device, riffle_memory_kind kind)
{
    return (unsigned)kind <= RIFFLE_MEMORY_CUDA && device->memory_kinds >> kind & 1;
}

static inline riffle_memory_kind riffle_first_kind(const riffle_device *device)
{
    return (riffle_memory_kind)__builtin_ctz(device->memory_kinds);
}

/* The address of the first byte. A cl_mem has none, and counts as starting at 0. */
static inline size_t riffle_memory_position(const riffle_memory *memory)
{
    return (memory->kind == RIFFLE_MEMORY_BUFFER ? 0 : (uintptr_t)memory->handle) + memory->offset;
}

typedef struct riffle_device_list {
    riffle_device **devices;
    size_t count;
} riffle_device_list;

/* Each looks once, and fails with the reason if it has no device. */
riffle_status riffle_cpu_devices(riffle_device_list *list);
riffle_status riffle_opencl_devices(riffle_device_list *list);
riffle_status riffle_cuda_devices(riffle_device_list *list);

/* Usable even if a setting in the environment is bad. */
riffle_device *riffle_cpu_device(void);

/* For DLPack: the device in whose context a cl_mem is, and a cl_mem over shared virtual memory,
 * which the caller disowns. */
riffle_status riffle_opencl_device_of(void *buffer, riffle_device **device);
riffle_status riffle_opencl_alias(riffle_device *device, const riffle_memory *shared,
                                  riffle_memory *buffer);

extern const riffle_backend riffle_cpu_backend, riffle_gpu_backend;

/* The tuning row, the caller's overrides and the kernel's own plan. */
riffle_status riffle_plan_operation(const riffle_device *device, const riffle_operation *operation,
                                    riffle_plan *plan);

#endif
