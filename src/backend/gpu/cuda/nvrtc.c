#include "backend/gpu/cuda/nvrtc.h"

#include <stdio.h>
#include <stdlib.h>

static struct {
    NVRTC_FUNCTIONS(CUDA_POINTER)
} nvrtc;

#define NVRTC_SYMBOL(name, suffix, parameters) {"nvrtc" #name, &nvrtc.name},

riffle_status riffle_nvrtc_load(int driver_version, char *description, size_t capacity)
{
    static const char *const libraries[] = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2",
                                            "libnvrtc.so", NULL};
    static const riffle_symbol symbols[] = {NVRTC_FUNCTIONS(NVRTC_SYMBOL)};
    size_t too_new = driver_version >= 13000 ? 0 : driver_version >= 12000 ? 1 : 2;
    if (riffle_load_symbols(libraries + too_new, symbols, COUNT_OF(symbols)) != RIFFLE_OK)
        return riffle_fail(RIFFLE_ERROR_UNAVAILABLE,
                           "cannot load NVRTC, the CUDA toolkit's compiler library: %s",
                           riffle_last_error());
    int major = 0, minor = 0;
    nvrtc.Version(&major, &minor);
    snprintf(description, capacity, "NVRTC %d.%d", major, minor);
    return RIFFLE_OK;
}

/* The newest architecture that the compiler knows and the GPU can run; 0 if there is none. */
static int nearest_architecture(int capability)
{
    int known[256], count = 0, nearest = 0;
    if (nvrtc.GetNumSupportedArchs(&count) || count > (int)COUNT_OF(known) ||
        nvrtc.GetSupportedArchs(known))
        return 0;
    for (int i = 0; i < count; i++)
        if (known[i] <= capability && known[i] > nearest) nearest = known[i];
    return nearest;
}

static riffle_status fetch(nvrtc_program program, cuda_result (*get_size)(nvrtc_program, size_t *),
                           cuda_result (*get)(nvrtc_program, char *), riffle_binary *result)
{
    cuda_result code = get_size(program, &result->bytes);
    if (code == 0 && !(result->data = calloc(1, result->bytes + 1)))
        return riffle_fail_memory(result->bytes);
    if (code == 0) code = get(program, result->data);
    return code ? riffle_fail(RIFFLE_ERROR_DEVICE, "NVRTC gave no output: error %u", code)
                : RIFFLE_OK;
}

static riffle_status build(nvrtc_program program, int architecture, bool exact,
                           riffle_binary *binary)
{
    char target[48];
    snprintf(target, sizeof target, "--gpu-architecture=%s_%d", exact ? "sm" : "compute",
             architecture);
    const char *options[] = {target, "--fmad=false"};
    cuda_result code = nvrtc.CompileProgram(program, COUNT_OF(options), options);
    if (code == 0)
        return exact ? fetch(program, nvrtc.GetCUBINSize, nvrtc.GetCUBIN, binary)
                     : fetch(program, nvrtc.GetPTXSize, nvrtc.GetPTX, binary);
    riffle_binary log = {0};
    bool has_log = fetch(program, nvrtc.GetProgramLogSize, nvrtc.GetProgramLog, &log) == RIFFLE_OK;
    riffle_set_error("NVRTC failed with error %u: %s", code,
                     has_log ? (const char *)log.data : "no log");
    free(log.data);
    return RIFFLE_ERROR_DEVICE;
}

riffle_status riffle_nvrtc_compile(const char *source, int capability, riffle_binary *binary)
{
    int architecture = nearest_architecture(capability);
    if (!architecture)
        return riffle_fail(RIFFLE_ERROR_UNAVAILABLE, "this NVRTC is too new to compile for sm_%d",
                           capability);
    nvrtc_program program;
    cuda_result code = nvrtc.CreateProgram(&program, source, "riffle.cu", 0, NULL, NULL);
    if (code)
        return riffle_fail(RIFFLE_ERROR_DEVICE, "nvrtcCreateProgram failed with error %u", code);
    riffle_status status = build(program, architecture, architecture == capability, binary);
    nvrtc.DestroyProgram(&program);
    return status;
}
