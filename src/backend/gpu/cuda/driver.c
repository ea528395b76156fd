/* The driver interface on CUDA. It uses each device's primary context, which the CUDA runtime and
 * so PyTorch share. */
#include "backend/gpu/cuda/nvrtc.h"

riffle_status riffle_cuda_check(const char *device, const char *function, cuda_result result)
{
    if (result == 0) return RIFFLE_OK;
    const char *reason = NULL;
    riffle_cu.GetErrorString(result, &reason);
    return riffle_fail(result == CUDA_OUT_OF_MEMORY ? RIFFLE_ERROR_MEMORY : RIFFLE_ERROR_DEVICE,
                       "%s: cu%s failed with error %u: %s", device, function, result,
                       reason ? reason : "unknown");
}

riffle_status riffle_cuda_push(riffle_gpu *gpu)
{
    return riffle_cuda_check(gpu->device.info.name, "CtxPushCurrent",
                             riffle_cu.CtxPushCurrent(gpu->context));
}

riffle_status riffle_cuda_pop(riffle_gpu *gpu, const char *function, cuda_result result)
{
    cuda_context popped;
    riffle_cu.CtxPopCurrent(&popped);
    return riffle_cuda_check(gpu->device.info.name, function, result);
}

static riffle_status create_queue(riffle_gpu *gpu, void **queue)
{
    cuda_stream stream;
    TRY(CALL(gpu, StreamCreate, &stream, CUDA_NON_BLOCKING_STREAM));
    *queue = stream;
    return RIFFLE_OK;
}

static riffle_status adopt_queue(riffle_gpu *gpu, void *queue)
{
    cuda_context context;
    TRY(CALL(gpu, StreamGetCtx, queue, &context));
    if (context == gpu->context) return RIFFLE_OK;
    return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                       "the stream is from another context than the primary one of %s",
                       gpu->device.info.name);
}

static void destroy_queue(riffle_gpu *gpu, void *queue, bool adopted)
{
    if (!adopted) (void)CALL(gpu, StreamDestroy, queue);
}

static riffle_status finish(riffle_gpu *gpu, void *queue)
{
    return CALL(gpu, StreamSynchronize, queue);
}

static riffle_status activate(riffle_gpu *gpu)
{
    cuda_context context = gpu->context;
    if (!context)
        TRY(riffle_cuda_check(gpu->device.info.name, "DevicePrimaryCtxRetain",
                              riffle_cu.DevicePrimaryCtxRetain(&context, own(gpu)->handle)));
    gpu->context = context;
    return create_queue(gpu, &gpu->transfers);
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

static riffle_status launch(riffle_gpu *gpu, void *queue, bool is_shared, void *kernel,
                            size_t groups, size_t group_size, const riffle_arguments *arguments)
{
    (void)is_shared;
    void *pointers[RIFFLE_MAX_ARGUMENTS + 1] = {0};
    for (size_t i = 0; i < arguments->count; i++)
        pointers[i] = (void *)&arguments->values[i];
    return CALL(gpu, LaunchKernel, kernel, (unsigned)groups, 1, 1, (unsigned)group_size, 1, 1, 0,
                queue, pointers, NULL);
}

const riffle_driver riffle_cuda_driver = {
    .activate = activate,
    .allocate = riffle_cuda_allocate,
    .release = riffle_cuda_release,
    .adopt = riffle_cuda_adopt,
    .disown = riffle_cuda_disown,
    .map = riffle_cuda_map,
    .unmap = riffle_cuda_unmap,
    .free_staging = riffle_cuda_free_staging,
    .write = riffle_cuda_write,
    .read = riffle_cuda_read,
    .create_queue = create_queue,
    .adopt_queue = adopt_queue,
    .destroy_queue = destroy_queue,
    .finish = finish,
    .compile = compile,
    .load = load,
    .find_kernel = find_kernel,
    .launch = launch,
};
