/* What OpenCL and CUDA each provide. Everything above these calls is common to both. */
#ifndef RIFFLE_GPU_DRIVER_H
#define RIFFLE_GPU_DRIVER_H

#include "backend/backend.h"

#include <pthread.h>

typedef struct riffle_gpu riffle_gpu;

/* For free(). */
typedef struct riffle_binary {
    void *data;
    size_t bytes;
} riffle_binary;

/* OpenCL promises 1,024 bytes of them. */
#define RIFFLE_MAX_ARGUMENTS 127

/* A kernel takes only buffers, which may be null, and 64-bit integers. */
typedef struct riffle_arguments {
    size_t count;
    riffle_memory_kind kinds[RIFFLE_MAX_ARGUMENTS]; /* RIFFLE_MEMORY_NONE for a number or a null */
    uint64_t values[RIFFLE_MAX_ARGUMENTS];
} riffle_arguments;

/* All but `activate` need an active device. `compile` through `launch` are called under the
 * device's lock; the others from any thread. */
typedef struct riffle_driver {
    riffle_status (*activate)(riffle_gpu *gpu);

    /* As in riffle_backend, but that the queues are the driver's own. */
    riffle_status (*allocate)(riffle_gpu *gpu, riffle_memory *memory);
    void (*release)(riffle_gpu *gpu, const riffle_memory *memory);
    riffle_status (*adopt)(riffle_gpu *gpu, riffle_memory *memory, bool *read_only);
    void (*disown)(riffle_gpu *gpu, const riffle_memory *memory);
    riffle_status (*map)(riffle_gpu *gpu, void *queue, riffle_mapping *mapping);
    riffle_status (*unmap)(riffle_gpu *gpu, void *queue, riffle_mapping *mapping);
    void (*free_staging)(riffle_gpu *gpu, void *staging);
    riffle_status (*write)(riffle_gpu *gpu, riffle_address to, const void *from, size_t bytes);
    riffle_status (*read)(riffle_gpu *gpu, void *to, riffle_address from, size_t bytes);

    riffle_status (*create_queue)(riffle_gpu *gpu, void **queue);
    riffle_status (*adopt_queue)(riffle_gpu *gpu, void *queue);
    void (*destroy_queue)(riffle_gpu *gpu, void *queue, bool adopted);
    riffle_status (*finish)(riffle_gpu *gpu, void *queue);

    /* Gives a loaded module, and if it can, the bytes from which `load` makes the same. */
    riffle_status (*compile)(riffle_gpu *gpu, const char *source, void **module,
                             riffle_binary *binary);
    riffle_status (*load)(riffle_gpu *gpu, riffle_binary binary, void **module);
    riffle_status (*find_kernel)(riffle_gpu *gpu, void *module, const char *name, void **kernel);
    /* A shared queue may also have work of the user's. */
    riffle_status (*launch)(riffle_gpu *gpu, void *queue, bool is_shared, void *kernel,
                            size_t groups, size_t group_size, const riffle_arguments *arguments);
} riffle_driver;

/* A driver embeds this at the start of its own device, which is never freed. */
struct riffle_gpu {
    riffle_device device;
    const riffle_driver *driver;
    size_t max_group_size, local_bytes;
    bool lacks_doubles;
    char compiler[256]; /* with the device's description, all that a binary depends on */

    void *context, *transfers; /* the second is a queue; `activate` sets both */

    int process; /* drivers do not survive a fork */
    pthread_mutex_t mutex;
    bool active;
    struct riffle_module *programs;
};

static inline const riffle_memory *riffle_memory_of(riffle_address address)
{
    return address.memory;
}

/* For a kind whose handle is a pointer. */
static inline char *riffle_device_pointer(riffle_address address)
{
    return (char *)riffle_memory_of(address)->handle + address.offset;
}

/* Fails in the child of a fork, and otherwise makes sure that the device is active. */
riffle_status riffle_gpu_enter(riffle_gpu *gpu);

/* Completes a device whose description and limits the driver has set. */
void riffle_gpu_init(riffle_gpu *gpu, const riffle_driver *driver, const char *family);

typedef struct riffle_symbol {
    const char *name;
    void *pointer; /* to the function pointer that receives it */
    bool optional;
} riffle_symbol;

/* Opens the first of `libraries`, a null-terminated list, that exists, and keeps it open. */
riffle_status riffle_load_symbols(const char *const *libraries, const riffle_symbol *symbols,
                                  size_t count);

#endif
