/* OpenCL's entry points, found at run time, and Riffle's OpenCL device. */
#ifndef RIFFLE_OPENCL_API_H
#define RIFFLE_OPENCL_API_H

#include "backend/gpu/driver.h"

#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#define OPENCL_FUNCTIONS(F)    \
    F(GetPlatformIDs)          \
    F(GetPlatformInfo)         \
    F(GetDeviceIDs)            \
    F(GetDeviceInfo)           \
    F(CreateContext)           \
    F(GetContextInfo)          \
    F(RetainContext)           \
    F(ReleaseContext)          \
    F(CreateCommandQueue)      \
    F(GetCommandQueueInfo)     \
    F(RetainCommandQueue)      \
    F(ReleaseCommandQueue)     \
    F(ReleaseEvent)            \
    F(Flush)                   \
    F(Finish)                  \
    F(CreateBuffer)            \
    F(GetMemObjectInfo)        \
    F(RetainMemObject)         \
    F(ReleaseMemObject)        \
    F(EnqueueReadBuffer)       \
    F(EnqueueWriteBuffer)      \
    F(EnqueueMapBuffer)        \
    F(EnqueueUnmapMemObject)   \
    F(CreateProgramWithSource) \
    F(CreateProgramWithBinary) \
    F(BuildProgram)            \
    F(GetProgramInfo)          \
    F(GetProgramBuildInfo)     \
    F(ReleaseProgram)          \
    F(CreateKernel)            \
    F(SetKernelArg)            \
    F(EnqueueNDRangeKernel)

/* These came with OpenCL 2.0, and are null under an older loader. */
#define OPENCL_SVM_FUNCTIONS(F) \
    F(SVMAlloc)                 \
    F(SVMFree)                  \
    F(EnqueueSVMMemcpy)         \
    F(EnqueueSVMMap)            \
    F(EnqueueSVMUnmap)          \
    F(SetKernelArgSVMPointer)

#define OPENCL_POINTER(name) __typeof__(cl##name) *(name);
typedef struct riffle_opencl_api {
    OPENCL_FUNCTIONS(OPENCL_POINTER)
    OPENCL_SVM_FUNCTIONS(OPENCL_POINTER)
} riffle_opencl_api;

extern riffle_opencl_api riffle_cl;

typedef struct riffle_opencl_device {
    riffle_gpu gpu;
    cl_platform_id platform;
    cl_device_id id;
    riffle_memory_kind best_kind; /* to allocate; those after it are tried in turn */
    bool shares_host_memory, divides_exactly;
    bool takes_turns;     /* its kernels must not overlap */
    cl_event latest_turn; /* or null */
    struct riffle_opencl_device *next_wrapped;
} riffle_opencl_device;

extern const riffle_driver riffle_opencl_driver;

static inline riffle_opencl_device *own(riffle_gpu *gpu) { return (riffle_opencl_device *)gpu; }

riffle_status riffle_opencl_check(const riffle_gpu *gpu, const char *function, cl_int code);

#define CALL(gpu, function, ...) \
    riffle_opencl_check(gpu, #function, riffle_cl.function(__VA_ARGS__))

/* Fills in all but the name. False if Riffle cannot use the device. */
bool riffle_opencl_describe(riffle_opencl_device *device, cl_device_id id);

/* The memory functions of the driver. */
riffle_status riffle_opencl_allocate(riffle_gpu *gpu, riffle_memory *memory);
void riffle_opencl_release(riffle_gpu *gpu, const riffle_memory *memory);
riffle_status riffle_opencl_adopt(riffle_gpu *gpu, riffle_memory *memory, bool *read_only);
void riffle_opencl_disown(riffle_gpu *gpu, const riffle_memory *memory);
riffle_status riffle_opencl_map(riffle_gpu *gpu, void *queue, riffle_mapping *mapping);
riffle_status riffle_opencl_unmap(riffle_gpu *gpu, void *queue, riffle_mapping *mapping);
riffle_status riffle_opencl_write(riffle_gpu *gpu, riffle_address to, const void *from,
                                  size_t bytes);
riffle_status riffle_opencl_read(riffle_gpu *gpu, void *to, riffle_address from, size_t bytes);

#endif
