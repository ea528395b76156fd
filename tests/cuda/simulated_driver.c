/* A CUDA driver with one pretend H100. It builds kernels for the host, trapping on misaligned
 * access, and refuses calls without a current context as the real one does. It shows that Riffle's
 * calls and the CUDA side of its kernels are right; it says nothing of speed or of races. */
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

enum { MOST_THREADS = 1024, STACK_BYTES = 64 << 10, MOST_ARGUMENTS = 128 };
#define MEMORY_BYTES ((size_t)16 << 30)

static char primary_context;
static _Thread_local int context_depth;

#define IN_CONTEXT(result) (context_depth > 0 ? (result) : CUDA_ERROR_INVALID_CONTEXT)
#define GIVE(pointer, value) (*(pointer) = (value), CUDA_SUCCESS)

/* The second caller is the real NVRTC, which must not take this for a real driver. */
CUresult cuInit(unsigned flags)
{
    static int calls;
    return flags || calls++ ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) { return GIVE(version, 11080); }
CUresult cuGetErrorString(CUresult error, const char **text)
{
    return GIVE(text, error ? "simulated failure" : "no error");
}
CUresult cuDeviceGetCount(int *count) { return GIVE(count, 1); }
CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    return ordinal ? CUDA_ERROR_INVALID_DEVICE : GIVE(device, 0);
}
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device)
{
    return (void)device, GIVE(bytes, MEMORY_BYTES);
}
CUresult cuDeviceGetName(char *name, int capacity, CUdevice device)
{
    return (void)device, snprintf(name, (size_t)capacity, "Simulated GPU"), CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    (void)device;
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return GIVE(value, 9);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return GIVE(value, 0);
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return GIVE(value, MOST_THREADS);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return GIVE(value, 48 << 10);
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    return (void)device, GIVE(context, (CUcontext)&primary_context);
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    /* A second push means that some call did not pop. */
    return context == (CUcontext)&primary_context && context_depth++ == 0
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    return context_depth-- > 0 ? GIVE(context, (CUcontext)&primary_context)
                               : CUDA_ERROR_INVALID_CONTEXT;
}

/* Precedes each piece of device memory. */
typedef struct allocation {
    _Alignas(256) struct allocation *next;
    size_t bytes;
} allocation;

static allocation *allocations;
static pthread_mutex_t allocations_mutex = PTHREAD_MUTEX_INITIALIZER;

CUresult cuMemAlloc(CUdeviceptr *pointer, size_t bytes)
{
    void *memory;
    if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
    if (bytes > MEMORY_BYTES || posix_memalign(&memory, 256, sizeof(allocation) + bytes))
        return CUDA_ERROR_OUT_OF_MEMORY;
    pthread_mutex_lock(&allocations_mutex);
    *(allocation *)memory = (allocation){allocations, bytes};
    allocations = memory;
    pthread_mutex_unlock(&allocations_mutex);
    return IN_CONTEXT(GIVE(pointer, (uintptr_t)memory + sizeof(allocation)));
}

static allocation *find_allocation(CUdeviceptr pointer, bool unlinking)
{
    pthread_mutex_lock(&allocations_mutex);
    allocation **link = &allocations;
    while (*link && pointer - (uintptr_t)(*link + 1) >= (*link)->bytes)
        link = &(*link)->next;
    allocation *found = *link;
    if (found && unlinking) *link = found->next;
    pthread_mutex_unlock(&allocations_mutex);
    return found;
}

CUresult cuMemFree(CUdeviceptr pointer)
{
    return IN_CONTEXT((free(find_allocation(pointer, true)), CUDA_SUCCESS));
}
CUresult cuMemHostAlloc(void **pointer, size_t bytes, unsigned flags)
{
    return (void)flags, IN_CONTEXT(GIVE(pointer, malloc(bytes)));
}
CUresult cuMemFreeHost(void *pointer) { return IN_CONTEXT((free(pointer), CUDA_SUCCESS)); }
CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    return (void)stream, IN_CONTEXT(GIVE(context, (CUcontext)&primary_context));
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr pointer)
{
    const allocation *found = find_allocation(pointer, false);
    if (!found) return CUDA_ERROR_INVALID_VALUE;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return GIVE((void **)data, &primary_context);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return GIVE((int *)data, 0);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return GIVE((CUdeviceptr *)data, (uintptr_t)(found + 1));
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return GIVE((size_t *)data, found->bytes);
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

static CUresult copy(void *to, const void *from, size_t bytes, CUstream stream)
{
    return IN_CONTEXT(stream ? (memcpy(to, from, bytes), CUDA_SUCCESS) : CUDA_ERROR_INVALID_HANDLE);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
{
    return copy((void *)to, from, bytes, stream);
}
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    return copy(to, (void *)from, bytes, stream);
}
CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    return (void)flags, IN_CONTEXT(GIVE(stream, malloc(1)));
}
CUresult cuStreamDestroy(CUstream stream) { return IN_CONTEXT((free(stream), CUDA_SUCCESS)); }
CUresult cuStreamSynchronize(CUstream stream) { return (void)stream, IN_CONTEXT(CUDA_SUCCESS); }

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    char path[] = "/tmp/simulated-cuda-XXXXXX", command[1024];
    close(mkstemp(path));
    snprintf(command, sizeof command,
             "c++ -x c++ -w -O1 -shared -fPIC -ffp-contract=off -fno-strict-aliasing "
             "-fsanitize=alignment,bounds "
             "-fsanitize-undefined-trap-on-error -include '%s' -o %s -",
             DIALECT, path);
    FILE *compiler = popen(command, "w");
    fputs(image, compiler);
    *module = pclose(compiler) == 0 ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    unlink(path);
    return IN_CONTEXT(*module ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE);
}

/* Every parameter is 64 bits wide, and the calling convention ignores surplus ones. */
#define FOUR(EACH, n) EACH(n), EACH((n) + 1), EACH((n) + 2), EACH((n) + 3)
#define SIXTEEN(EACH, n) \
    FOUR(EACH, n), FOUR(EACH, (n) + 4), FOUR(EACH, (n) + 8), FOUR(EACH, (n) + 12)
#define SIXTY_FOUR(EACH, n) \
    SIXTEEN(EACH, n), SIXTEEN(EACH, (n) + 16), SIXTEEN(EACH, (n) + 32), SIXTEEN(EACH, (n) + 48)
#define PARAMETER(n) uint64_t
#define ARGUMENT(n) launch.arguments[n]
struct CUfunc_st {
    void (*code)(SIXTY_FOUR(PARAMETER, 0), SIXTY_FOUR(PARAMETER, 64));
    unsigned *block_index, *thread_index;
};

static struct {
    pthread_mutex_t mutex;
    CUfunction function;
    uint64_t arguments[MOST_ARGUMENTS];
    ucontext_t scheduler, threads[MOST_THREADS];
    char stacks[MOST_THREADS][STACK_BYTES];
    unsigned waiting;
} launch;

static void barrier(void)
{
    launch.waiting++;
    swapcontext(&launch.threads[*launch.function->thread_index], &launch.scheduler);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    *function = malloc(sizeof **function);
    **function = (struct CUfunc_st){dlsym(module, name), dlsym(module, "blockIdx"),
                                    dlsym(module, "threadIdx")};
    *(void (**)(void))dlsym(module, "simulated_barrier") = barrier;
    return IN_CONTEXT((*function)->code ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND);
}

static void run_thread(void)
{
    launch.function->code(SIXTY_FOUR(ARGUMENT, 0), SIXTY_FOUR(ARGUMENT, 64));
}

static void prepare_thread(unsigned thread)
{
    getcontext(&launch.threads[thread]);
    launch.threads[thread].uc_stack =
        (stack_t){.ss_sp = launch.stacks[thread], .ss_size = STACK_BYTES};
    launch.threads[thread].uc_link = &launch.scheduler;
    makecontext(&launch.threads[thread], run_thread, 0);
}

/* False if only some threads reach a barrier. */
static bool run_block(unsigned threads)
{
    for (unsigned thread = 0; thread < threads; thread++)
        prepare_thread(thread);
    do {
        launch.waiting = 0;
        for (unsigned *thread = memset(launch.function->thread_index, 0, sizeof *thread);
             *thread < threads; ++*thread)
            swapcontext(&launch.scheduler, &launch.threads[*thread]);
    } while (launch.waiting == threads);
    return launch.waiting == 0;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads, unsigned threads_y, unsigned threads_z,
                        unsigned shared_bytes, CUstream stream, void **parameters, void **extra)
{
    if (!blocks || !threads || threads > MOST_THREADS ||
        blocks_y * blocks_z * threads_y * threads_z != 1 || shared_bytes || extra || !stream)
        return CUDA_ERROR_INVALID_VALUE;
    pthread_mutex_lock(&launch.mutex);
    launch.function = function;
    for (size_t i = 0; i < MOST_ARGUMENTS && parameters[i]; i++)
        memcpy(&launch.arguments[i], parameters[i], sizeof(uint64_t));
    bool converged = true;
    for (*function->block_index = 0; *function->block_index < blocks && converged;
         ++*function->block_index)
        converged = run_block(threads);
    pthread_mutex_unlock(&launch.mutex);
    return IN_CONTEXT(converged ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_FAILED);
}
