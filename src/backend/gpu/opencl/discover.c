/* Loads OpenCL and lists its devices: GPUs first, so that "opencl" is the one a user means. */
#include "backend/gpu/opencl/api.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* From cl_nv_device_attribute_query. */
enum { COMPUTE_CAPABILITY_MAJOR_NV = 0x4000, COMPUTE_CAPABILITY_MINOR_NV = 0x4001 };
/* From cl_amd_device_attribute_query. */
enum { BOARD_NAME_AMD = 0x4038 };
enum { VENDOR_AMD = 0x1002, VENDOR_NVIDIA = 0x10DE };
enum { MOST_PLATFORMS = 16, MOST_DEVICES = 64 };

riffle_opencl_api riffle_cl;

static riffle_opencl_device found[MOST_DEVICES];
static riffle_device *listed[MOST_DEVICES];
static size_t found_count;
static riffle_memory_kind memory_cap;
static riffle_error discovery_error;

#define QUERY(id, name, variable) \
    riffle_cl.GetDeviceInfo(id, name, sizeof(variable), &(variable), NULL)

static void query_text(cl_device_id id, cl_device_info name, char *text, int capacity)
{
    char whole[1024];
    if (QUERY(id, name, whole) == CL_SUCCESS && *whole)
        snprintf(text, (size_t)capacity, "%.*s", capacity - 1, whole);
}

static bool is_usable(cl_device_id id)
{
    cl_bool available = CL_FALSE, compiles = CL_FALSE, little_endian = CL_FALSE;
    char language[64] = "";
    QUERY(id, CL_DEVICE_AVAILABLE, available);
    QUERY(id, CL_DEVICE_COMPILER_AVAILABLE, compiles);
    QUERY(id, CL_DEVICE_ENDIAN_LITTLE, little_endian);
    query_text(id, CL_DEVICE_OPENCL_C_VERSION, language, sizeof language);
    return available && compiles && little_endian && strcmp(language, "OpenCL C 1.2") >= 0;
}

/* Sets the architecture where the driver reveals it, and returns the tuning family. */
static const char *identify(riffle_opencl_device *device, const char *platform)
{
    riffle_device_info *info = &device->gpu.device.info;
    cl_device_type type = 0;
    cl_uint vendor = 0, major, minor;
    QUERY(device->id, CL_DEVICE_TYPE, type);
    QUERY(device->id, CL_DEVICE_VENDOR_ID, vendor);
    if (!(type & CL_DEVICE_TYPE_GPU)) {
        if (strcmp(platform, "Portable Computing Language") == 0) {
            strcpy(info->architecture, "pocl");
            /* PoCL 3.1 may abort if a kernel runs twice at once, with different numbers of blocks.
             */
            device->takes_turns = true;
        }
        return type & CL_DEVICE_TYPE_CPU ? "opencl-cpu" : NULL;
    }
    if (vendor == VENDOR_NVIDIA &&
        QUERY(device->id, COMPUTE_CAPABILITY_MAJOR_NV, major) == CL_SUCCESS &&
        QUERY(device->id, COMPUTE_CAPABILITY_MINOR_NV, minor) == CL_SUCCESS)
        snprintf(info->architecture, sizeof info->architecture, "sm_%u%u", major, minor);
    if (vendor != VENDOR_AMD) return NULL;
    /* ROCm names a device by its target, as in "gfx90a:sramecc+:xnack-". */
    if (strncmp(info->model, "gfx", 3) == 0) sscanf(info->model, "%63[a-z0-9]", info->architecture);
    query_text(device->id, BOARD_NAME_AMD, info->model, sizeof info->model);
    return "gfx900";
}

static void describe_memory(riffle_opencl_device *device)
{
    cl_device_svm_capabilities svm = 0;
    cl_uint alignment_bits = 0;
    cl_bool unified = CL_FALSE;
    if (riffle_cl.SVMAlloc) QUERY(device->id, CL_DEVICE_SVM_CAPABILITIES, svm);
    QUERY(device->id, CL_DEVICE_MEM_BASE_ADDR_ALIGN, alignment_bits);
    QUERY(device->id, CL_DEVICE_HOST_UNIFIED_MEMORY, unified);
    riffle_device *base = &device->gpu.device;
    base->info.alignment = max_size(alignment_bits / 8, CACHE_LINE);
    base->memory_kinds =
        1U << RIFFLE_MEMORY_BUFFER |
        (svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER ? 1U << RIFFLE_MEMORY_SVM_FINE : 0) |
        (svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER ? 1U << RIFFLE_MEMORY_SVM_COARSE : 0);
    device->best_kind = memory_cap;
    device->shares_host_memory = unified;
}

bool riffle_opencl_describe(riffle_opencl_device *device, cl_device_id id)
{
    cl_platform_id platform;
    if (!is_usable(id) || riffle_cl.GetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id),
                                                  &platform, NULL) != CL_SUCCESS)
        return false;
    riffle_gpu *gpu = &device->gpu;
    riffle_device_info *info = &gpu->device.info;
    device->platform = platform;
    device->id = id;
    describe_memory(device);
    cl_device_fp_config arithmetic = 0;
    QUERY(id, CL_DEVICE_SINGLE_FP_CONFIG, arithmetic);
    device->divides_exactly = arithmetic & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    cl_device_fp_config doubles = 0;
    QUERY(id, CL_DEVICE_DOUBLE_FP_CONFIG, doubles);
    gpu->lacks_doubles = !doubles;
    query_text(id, CL_DEVICE_NAME, info->model, sizeof info->model);
    query_text(id, CL_DRIVER_VERSION, info->driver, sizeof info->driver);
    QUERY(id, CL_DEVICE_GLOBAL_MEM_SIZE, info->memory_bytes);
    QUERY(id, CL_DEVICE_LOCAL_MEM_SIZE, gpu->local_bytes);
    QUERY(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, gpu->max_group_size);
    char platform_name[256] = "";
    riffle_cl.GetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name,
                              NULL);
    riffle_cl.GetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof gpu->compiler, gpu->compiler,
                              NULL);
    riffle_gpu_init(gpu, &riffle_opencl_driver, identify(device, platform_name));
    return true;
}

static void add_device(cl_device_id id)
{
    for (size_t i = 0; i < found_count; i++)
        if (found[i].id == id) return;
    if (found_count == MOST_DEVICES || !riffle_opencl_describe(&found[found_count], id)) return;
    riffle_device *device = &found[found_count].gpu.device;
    snprintf(device->info.name, sizeof device->info.name, "opencl:%u", (unsigned)found_count);
    listed[found_count++] = device;
}

static riffle_status read_memory_cap(void)
{
    const char *cap = getenv("RIFFLE_OPENCL_MEMORY");
    for (memory_cap = RIFFLE_MEMORY_SVM_FINE; memory_cap <= RIFFLE_MEMORY_BUFFER; memory_cap++)
        if (!cap || !*cap || strcasecmp(cap, riffle_memory_kind_name(memory_cap)) == 0)
            return RIFFLE_OK;
    return riffle_fail(RIFFLE_ERROR_SETTING,
                       "RIFFLE_OPENCL_MEMORY is '%s'; it must be svm-fine, svm-coarse or buffer",
                       cap);
}

#define OPENCL_SYMBOL(name) {"cl" #name, &riffle_cl.name},
#define OPTIONAL_SYMBOL(name) {"cl" #name, &riffle_cl.name, true},

static riffle_status discover(void)
{
    static const char *const libraries[] = {"libOpenCL.so.1", "libOpenCL.so", NULL};
    static const riffle_symbol symbols[] = {OPENCL_FUNCTIONS(OPENCL_SYMBOL)
                                                OPENCL_SVM_FUNCTIONS(OPTIONAL_SYMBOL)};
    TRY(read_memory_cap());
    if (riffle_load_symbols(libraries, symbols, COUNT_OF(symbols)) != RIFFLE_OK)
        return riffle_fail(RIFFLE_ERROR_UNAVAILABLE, "cannot load OpenCL: %s", riffle_last_error());
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    if (riffle_cl.GetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != CL_SUCCESS ||
        platform_count == 0)
        return riffle_fail(RIFFLE_ERROR_UNAVAILABLE, "no OpenCL driver is installed");
    static const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        for (size_t p = 0; p < min_size(platform_count, MOST_PLATFORMS); p++) {
            cl_device_id ids[MOST_DEVICES];
            cl_uint count = 0;
            if (riffle_cl.GetDeviceIDs(platforms[p], types[t], MOST_DEVICES, ids, &count) !=
                CL_SUCCESS)
                continue;
            for (size_t d = 0; d < min_size(count, MOST_DEVICES); d++)
                add_device(ids[d]);
        }
    }
    if (found_count) return RIFFLE_OK;
    return riffle_fail(RIFFLE_ERROR_UNAVAILABLE,
                       "no OpenCL driver has a device that compiles OpenCL C 1.2");
}

static void discover_once(void) { riffle_error_keep(&discovery_error, discover()); }

riffle_status riffle_opencl_devices(riffle_device_list *list)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, discover_once);
    *list = (riffle_device_list){listed, found_count};
    return riffle_error_raise(&discovery_error);
}
