/* Compiles only if Riffle's own declarations of CUDA agree with the toolkit's headers. */
#include "backend/gpu/cuda/nvrtc.h"

#include <cuda.h>
#include <nvrtc.h>

#define QUOTE(text) #text
#define EXPANDED(name) QUOTE(name)

/* The headers turn a name into that of its current version, which is the one to load. */
#define AGREES(function, name, suffix, parameters)                                             \
    _Static_assert(__builtin_types_compatible_p(__typeof__(function), cuda_result parameters), \
                   #name);                                                                     \
    _Static_assert(sizeof EXPANDED(function) == sizeof(name suffix), #name);
#define CUDA_AGREES(name, suffix, parameters) AGREES(cu##name, "cu" #name, suffix, parameters)
#define NVRTC_AGREES(name, suffix, parameters) \
    AGREES(nvrtc##name, "nvrtc" #name, suffix, parameters)

CUDA_FUNCTIONS(CUDA_AGREES)
NVRTC_FUNCTIONS(NVRTC_AGREES)

#define EQUAL(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #ours)
EQUAL(CUDA_POINTER_CONTEXT, CU_POINTER_ATTRIBUTE_CONTEXT);
EQUAL(CUDA_POINTER_DEVICE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
EQUAL(CUDA_POINTER_RANGE_START, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR);
EQUAL(CUDA_POINTER_RANGE_BYTES, CU_POINTER_ATTRIBUTE_RANGE_SIZE);
EQUAL(CUDA_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
EQUAL(CUDA_NON_BLOCKING_STREAM, CU_STREAM_NON_BLOCKING);
EQUAL(CUDA_THREADS_PER_BLOCK, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
EQUAL(CUDA_SHARED_BYTES_PER_BLOCK, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
EQUAL(CUDA_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
EQUAL(CUDA_CAPABILITY_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
