/* Loads the CUDA driver and NVRTC, and lists the devices without creating a context on any. */
#include "backend/gpu/cuda/nvrtc.h"

#include <stdio.h>

enum { MOST_DEVICES = 64 };

riffle_cuda_api riffle_cu;

static riffle_cuda_device found[MOST_DEVICES];
static riffle_device *listed[MOST_DEVICES];
static size_t found_count;
static riffle_error discovery_error;

#define ASK(function, ...) riffle_cuda_check("cuda", #function, riffle_cu.function(__VA_ARGS__))

static riffle_status describe(riffle_cuda_device *device, uint8_t ordinal)
{
    riffle_device_info *info = &device->gpu.device.info;
    int major, minor, threads, shared_bytes;
    size_t memory_bytes;
    TRY(ASK(DeviceGet, &device->handle, ordinal));
    TRY(ASK(DeviceGetName, info->model, sizeof info->model, device->handle));
    TRY(ASK(DeviceTotalMem, &memory_bytes, device->handle));
    TRY(ASK(DeviceGetAttribute, &major, CUDA_CAPABILITY_MAJOR, device->handle));
    TRY(ASK(DeviceGetAttribute, &minor, CUDA_CAPABILITY_MINOR, device->handle));
    TRY(ASK(DeviceGetAttribute, &threads, CUDA_THREADS_PER_BLOCK, device->handle));
    TRY(ASK(DeviceGetAttribute, &shared_bytes, CUDA_SHARED_BYTES_PER_BLOCK, device->handle));
    device->ordinal = ordinal;
    pthread_mutex_init(&device->staging_mutex, NULL);
    device->gpu.device.memory_kinds = 1U << RIFFLE_MEMORY_CUDA;
    info->alignment = 256;
    device->capability = 10 * major + minor;
    device->gpu.max_group_size = (size_t)threads;
    device->gpu.local_bytes = (size_t)shared_bytes;
    info->memory_bytes = memory_bytes;
    snprintf(info->name, sizeof info->name, "cuda:%u", ordinal);
    snprintf(info->architecture, sizeof info->architecture, "sm_%d", device->capability);
    return RIFFLE_OK;
}

#define CUDA_SYMBOL(name, suffix, parameters) {"cu" #name suffix, &riffle_cu.name},

static riffle_status discover(void)
{
    static const char *const libraries[] = {"libcuda.so.1", NULL};
    static const riffle_symbol symbols[] = {CUDA_FUNCTIONS(CUDA_SYMBOL)};
    if (riffle_load_symbols(libraries, symbols, COUNT_OF(symbols)) != RIFFLE_OK)
        return riffle_fail(RIFFLE_ERROR_UNAVAILABLE, "cannot load the NVIDIA driver: %s",
                           riffle_last_error());
    int count, version;
    char compiler[sizeof found->gpu.compiler];
    TRY(ASK(Init, 0));
    TRY(ASK(DeviceGetCount, &count));
    TRY(ASK(DriverGetVersion, &version));
    if (count == 0) return riffle_fail(RIFFLE_ERROR_UNAVAILABLE, "the NVIDIA driver has no device");
    TRY(riffle_nvrtc_load(version, compiler, sizeof compiler));
    for (; found_count < min_size((size_t)count, MOST_DEVICES); found_count++) {
        riffle_gpu *gpu = &found[found_count].gpu;
        TRY(describe(&found[found_count], (uint8_t)found_count));
        snprintf(gpu->device.info.driver, sizeof gpu->device.info.driver, "CUDA %d.%d",
                 version / 1000, version % 1000 / 10);
        memcpy(gpu->compiler, compiler, sizeof compiler);
        riffle_gpu_init(gpu, &riffle_cuda_driver, NULL);
        listed[found_count] = &gpu->device;
    }
    return RIFFLE_OK;
}

static void discover_once(void)
{
    if (discover() != RIFFLE_OK) riffle_error_keep(&discovery_error, RIFFLE_ERROR_UNAVAILABLE);
}

riffle_status riffle_cuda_devices(riffle_device_list *list)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, discover_once);
    *list = (riffle_device_list){listed, found_count};
    return riffle_error_raise(&discovery_error);
}
