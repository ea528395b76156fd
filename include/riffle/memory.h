/* Memory on a device, and who allocates it. */
#ifndef RIFFLE_MEMORY_H
#define RIFFLE_MEMORY_H

#include <riffle/device.h>

typedef enum riffle_memory_kind {
    RIFFLE_MEMORY_NONE,
    RIFFLE_MEMORY_HOST,       /* a pointer, on the CPU */
    RIFFLE_MEMORY_SVM_FINE,   /* a pointer to OpenCL's fine-grained shared virtual memory */
    RIFFLE_MEMORY_SVM_COARSE, /* the same, coarse-grained */
    RIFFLE_MEMORY_BUFFER,     /* a cl_mem */
    RIFFLE_MEMORY_CUDA        /* a CUDA device pointer */
} riffle_memory_kind;

/* "none", "host", "svm-fine", "svm-coarse", "buffer" or "cuda". */
RIFFLE_API const char *riffle_memory_kind_name(riffle_memory_kind kind);

/* `bytes` bytes, starting `offset` bytes into `handle`. */
typedef struct riffle_memory {
    riffle_memory_kind kind;
    void *handle;
    size_t offset, bytes;
} riffle_memory;

/* Any thread may call these functions. They may call the two allocators below, and nothing else
 * of Riffle that allocates. */
typedef struct riffle_allocator {
    /* Gives at least `bytes` > 0, aligned to the device's `alignment`, or RIFFLE_ERROR_MEMORY. */
    riffle_status (*allocate)(void *context, riffle_device *device, size_t bytes,
                              riffle_memory *memory);
    /* Gets what `allocate` gave, once no queued work uses it. */
    void (*release)(void *context, riffle_device *device, riffle_memory memory);
    void *context;
} riffle_allocator;

/* Sets the allocator of one device, or with a null device, of all that have none of their own. A
 * null allocator removes it again. It sees every allocation for tensors, groups, scratch and
 * arenas. Memory goes back to the allocator that gave it, so its context must last that long. */
RIFFLE_API riffle_status riffle_set_allocator(riffle_device *device,
                                              const riffle_allocator *allocator);

/* Asks the system or the driver every time. */
RIFFLE_API const riffle_allocator *riffle_system_allocator(void);

/* The default. It keeps released memory for reuse, up to a limit per device, and drops all of that
 * before it reports that there is none. */
RIFFLE_API const riffle_allocator *riffle_caching_allocator(void);

/* Initially a sixteenth of the device's memory. Lowering it frees at once. */
RIFFLE_API riffle_status riffle_set_cache_limit(riffle_device *device, size_t bytes);
RIFFLE_API void riffle_empty_cache(riffle_device *device);

/* Of the two allocators above. */
typedef struct riffle_memory_usage {
    size_t used_bytes, cached_bytes, cache_limit;
    size_t system_allocations; /* since the process began */
} riffle_memory_usage;

RIFFLE_API riffle_memory_usage riffle_device_memory_usage(riffle_device *device);

#endif
