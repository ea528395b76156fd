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
    cuda_context context;
    cuda_stream transfers;
} riffle_cuda_device;

extern const riffle_driver riffle_cuda_driver;

/* Turns a result into a status, with the driver's own words. */
riffle_status riffle_cuda_check(const char *device, const char *function, cuda_result result);

#endif
