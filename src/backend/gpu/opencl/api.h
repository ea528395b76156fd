/* OpenCL's entry points, found at run time, and Riffle's OpenCL device. */
#ifndef RIFFLE_OPENCL_API_H
#define RIFFLE_OPENCL_API_H

#include "backend/gpu/driver.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#define OPENCL_FUNCTIONS(F)    \
    F(GetPlatformIDs)          \
    F(GetPlatformInfo)         \
    F(GetDeviceIDs)            \
    F(GetDeviceInfo)           \
    F(CreateContext)           \
    F(ReleaseContext)          \
    F(CreateCommandQueue)      \
    F(ReleaseCommandQueue)     \
    F(Flush)                   \
    F(Finish)                  \
    F(CreateBuffer)            \
    F(ReleaseMemObject)        \
    F(EnqueueReadBuffer)       \
    F(EnqueueWriteBuffer)      \
    F(CreateProgramWithSource) \
    F(CreateProgramWithBinary) \
    F(BuildProgram)            \
    F(GetProgramInfo)          \
    F(GetProgramBuildInfo)     \
    F(ReleaseProgram)          \
    F(CreateKernel)            \
    F(SetKernelArg)            \
    F(EnqueueNDRangeKernel)

#define OPENCL_POINTER(name) __typeof__(cl##name) *(name);
typedef struct riffle_opencl_api {
    OPENCL_FUNCTIONS(OPENCL_POINTER)
} riffle_opencl_api;

extern riffle_opencl_api riffle_cl;

typedef struct riffle_opencl_device {
    riffle_gpu gpu;
    cl_platform_id platform;
    cl_device_id id;
    cl_context context;
    cl_command_queue transfers;
} riffle_opencl_device;

extern const riffle_driver riffle_opencl_driver;

#endif
