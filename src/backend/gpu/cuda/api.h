/* The part of the CUDA driver API that Riffle calls, declared here so that building needs no
 * toolkit. A test compares it with the toolkit's headers wherever they exist. */
#ifndef RIFFLE_CUDA_API_H
#define RIFFLE_CUDA_API_H

#include "backend/gpu/driver.h"

typedef unsigned cuda_result;
typedef unsigned long long cuda_pointer;
typedef struct CUctx_st *cuda_context;
typedef struct CUstream_st *cuda_stream;
typedef struct CUmod_st *cuda_module;
typedef struct CUfunc_st *cuda_function;

enum {
    CUDA_OUT_OF_MEMORY = 2,
    CUDA_NON_BLOCKING_STREAM = 1,
    CUDA_THREADS_PER_BLOCK = 1,
    CUDA_SHARED_BYTES_PER_BLOCK = 8,
    CUDA_CAPABILITY_MAJOR = 75,
    CUDA_CAPABILITY_MINOR = 76,
    CUDA_POINTER_CONTEXT = 1,
    CUDA_POINTER_DEVICE = 9,
    CUDA_POINTER_RANGE_START = 11,
    CUDA_POINTER_RANGE_BYTES = 12,
};

/* The name, the suffix of its current version, and the parameters. */
#define CUDA_FUNCTIONS(F)                                                                   \
    F(Init, "", (unsigned))                                                                 \
    F(DriverGetVersion, "", (int *))                                                        \
    F(GetErrorString, "", (cuda_result, const char **))                                     \
    F(DeviceGetCount, "", (int *))                                                          \
    F(DeviceGet, "", (int *, int))                                                          \
    F(DeviceGetName, "", (char *, int, int))                                                \
    F(DeviceGetAttribute, "", (int *, unsigned, int))                                       \
    F(DeviceTotalMem, "_v2", (size_t *, int))                                               \
    F(DevicePrimaryCtxRetain, "", (cuda_context *, int))                                    \
    F(CtxPushCurrent, "_v2", (cuda_context))                                                \
    F(CtxPopCurrent, "_v2", (cuda_context *))                                               \
    F(MemAlloc, "_v2", (cuda_pointer *, size_t))                                            \
    F(MemHostAlloc, "", (void **, size_t, unsigned))                                        \
    F(MemFreeHost, "", (void *))                                                            \
    F(PointerGetAttribute, "", (void *, unsigned, cuda_pointer))                            \
    F(StreamGetCtx, "", (cuda_stream, cuda_context *))                                      \
    F(MemFree, "_v2", (cuda_pointer))                                                       \
    F(MemcpyHtoDAsync, "_v2", (cuda_pointer, const void *, size_t, cuda_stream))            \
    F(MemcpyDtoHAsync, "_v2", (void *, cuda_pointer, size_t, cuda_stream))                  \
    F(StreamCreate, "", (cuda_stream *, unsigned))                                          \
    F(StreamDestroy, "_v2", (cuda_stream))                                                  \
    F(StreamSynchronize, "", (cuda_stream))                                                 \
    F(ModuleLoadData, "", (cuda_module *, const void *))                                    \
    F(ModuleGetFunction, "", (cuda_function *, cuda_module, const char *))                  \
    F(LaunchKernel, "",                                                                     \
      (cuda_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
       cuda_stream, void **, void **))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a parameter list */
#define CUDA_POINTER(name, suffix, parameters) cuda_result(*name) parameters;
typedef struct riffle_cuda_api {
    CUDA_FUNCTIONS(CUDA_POINTER)
} riffle_cuda_api;

extern riffle_cuda_api riffle_cu;

typedef struct riffle_cuda_device {
    riffle_gpu gpu;
    int handle;
    int capability; /* 90 for sm_90 */
    int ordinal;
    /* Two halves of pinned memory, each with a stream, through which transfers pass in turn. */
    pthread_mutex_t staging_mutex;
    char *staging;
    cuda_stream staging_streams[2];
} riffle_cuda_device;

extern const riffle_driver riffle_cuda_driver;

/* Turns a result into a status, with the driver's own words. */
riffle_status riffle_cuda_check(const char *device, const char *function, cuda_result result);

static inline riffle_cuda_device *own(riffle_gpu *gpu) { return (riffle_cuda_device *)gpu; }

riffle_status riffle_cuda_push(riffle_gpu *gpu);
riffle_status riffle_cuda_pop(riffle_gpu *gpu, const char *function, cuda_result result);

/* Calls the driver with the device's context current, and leaves the thread's own as it was. */
#define CALL(gpu, function, ...)                                            \
    (riffle_cuda_push(gpu) == RIFFLE_OK                                     \
         ? riffle_cuda_pop(gpu, #function, riffle_cu.function(__VA_ARGS__)) \
         : RIFFLE_ERROR_DEVICE)

/* The memory functions of the driver. */
riffle_status riffle_cuda_allocate(riffle_gpu *gpu, riffle_memory *memory);
void riffle_cuda_release(riffle_gpu *gpu, const riffle_memory *memory);
riffle_status riffle_cuda_adopt(riffle_gpu *gpu, riffle_memory *memory, bool *read_only);
void riffle_cuda_disown(riffle_gpu *gpu, const riffle_memory *memory);
riffle_status riffle_cuda_map(riffle_gpu *gpu, void *queue, riffle_mapping *mapping);
riffle_status riffle_cuda_unmap(riffle_gpu *gpu, void *queue, riffle_mapping *mapping);
void riffle_cuda_free_staging(riffle_gpu *gpu, void *staging);
riffle_status riffle_cuda_write(riffle_gpu *gpu, riffle_address to, const void *from, size_t bytes);
riffle_status riffle_cuda_read(riffle_gpu *gpu, void *to, riffle_address from, size_t bytes);

#endif
