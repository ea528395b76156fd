/* The driver interface on CUDA. It uses each device's primary context, which the CUDA runtime and
 * so PyTorch share, and leaves the calling thread's current context as it was. */
#include "backend/gpu/cuda/nvrtc.h"

static riffle_cuda_device *own(riffle_gpu *gpu) { return (riffle_cuda_device *)gpu; }

riffle_status riffle_cuda_check(const char *device, const char *function, cuda_result result)
{
    if (result == 0) return RIFFLE_OK;
    const char *reason = NULL;
    riffle_cu.GetErrorString(result, &reason);
    return riffle_fail(result == CUDA_OUT_OF_MEMORY ? RIFFLE_ERROR_MEMORY : RIFFLE_ERROR_DEVICE,
                       "%s: cu%s failed with error %u: %s", device, function, result,
                       reason ? reason : "unknown");
}

static riffle_status push_context(riffle_gpu *gpu)
{
    return riffle_cuda_check(gpu->device.info.name, "CtxPushCurrent",
                             riffle_cu.CtxPushCurrent(own(gpu)->context));
}

static riffle_status pop_context(riffle_gpu *gpu, const char *function, cuda_result result)
{
    cuda_context popped;
    riffle_cu.CtxPopCurrent(&popped);
    return riffle_cuda_check(gpu->device.info.name, function, result);
}

/* Calls the driver with the device's context current. */
#define CALL(gpu, function, ...)                                                                   \
    (push_context(gpu) == RIFFLE_OK ? pop_context(gpu, #function, riffle_cu.function(__VA_ARGS__)) \
                                    : RIFFLE_ERROR_DEVICE)

static riffle_status create_queue(riffle_gpu *gpu, void **queue)
{
    cuda_stream stream;
    TRY(CALL(gpu, StreamCreate, &stream, CUDA_NON_BLOCKING_STREAM));
    *queue = stream;
    return RIFFLE_OK;
}

static void destroy_queue(riffle_gpu *gpu, void *queue) { (void)CALL(gpu, StreamDestroy, queue); }

static riffle_status finish(riffle_gpu *gpu, void *queue)
{
    return CALL(gpu, StreamSynchronize, queue);
}

static riffle_status activate(riffle_gpu *gpu)
{
    riffle_cuda_device *device = own(gpu);
    if (!device->context)
        TRY(riffle_cuda_check(gpu->device.info.name, "DevicePrimaryCtxRetain",
                              riffle_cu.DevicePrimaryCtxRetain(&device->context, device->handle)));
    return CALL(gpu, StreamCreate, &device->transfers, CUDA_NON_BLOCKING_STREAM);
}

static riffle_status allocate(riffle_gpu *gpu, size_t bytes, void **memory)
{
    cuda_pointer pointer;
    TRY(CALL(gpu, MemAlloc, &pointer, bytes));
    *memory = (void *)(uintptr_t)pointer;
    return RIFFLE_OK;
}

static void release(riffle_gpu *gpu, void *memory) { (void)CALL(gpu, MemFree, (uintptr_t)memory); }

static riffle_status write_bytes(riffle_gpu *gpu, riffle_address to, const void *from, size_t bytes)
{
    TRY(CALL(gpu, MemcpyHtoDAsync, (uintptr_t)to.memory + to.offset, from, bytes,
             own(gpu)->transfers));
    return finish(gpu, own(gpu)->transfers);
}

static riffle_status read_bytes(riffle_gpu *gpu, void *to, riffle_address from, size_t bytes)
{
    TRY(CALL(gpu, MemcpyDtoHAsync, to, (uintptr_t)from.memory + from.offset, bytes,
             own(gpu)->transfers));
    return finish(gpu, own(gpu)->transfers);
}

static riffle_status load(riffle_gpu *gpu, riffle_binary binary, void **module)
{
    cuda_module loaded;
    TRY(CALL(gpu, ModuleLoadData, &loaded, binary.data));
    *module = loaded;
    return RIFFLE_OK;
}

static riffle_status compile(riffle_gpu *gpu, const char *source, void **module,
                             riffle_binary *binary)
{
    TRY(riffle_nvrtc_compile(source, own(gpu)->capability, binary));
    return load(gpu, *binary, module);
}

static riffle_status find_kernel(riffle_gpu *gpu, void *module, const char *name, void **kernel)
{
    cuda_function function;
    TRY(CALL(gpu, ModuleGetFunction, &function, module, name));
    *kernel = function;
    return RIFFLE_OK;
}

static riffle_status launch(riffle_gpu *gpu, void *queue, void *kernel, size_t groups,
                            size_t group_size, const riffle_arguments *arguments)
{
    void *pointers[RIFFLE_MAX_ARGUMENTS] = {0};
    for (size_t i = 0; i < arguments->count; i++)
        pointers[i] = (void *)&arguments->values[i];
    return CALL(gpu, LaunchKernel, kernel, (unsigned)groups, 1, 1, (unsigned)group_size, 1, 1, 0,
                queue, pointers, NULL);
}

const riffle_driver riffle_cuda_driver = {
    .activate = activate,
    .allocate = allocate,
    .release = release,
    .write = write_bytes,
    .read = read_bytes,
    .create_queue = create_queue,
    .destroy_queue = destroy_queue,
    .finish = finish,
    .compile = compile,
    .load = load,
    .find_kernel = find_kernel,
    .launch = launch,
};
