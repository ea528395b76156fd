/* Stands in for NVRTC. It has the real one compile each program for sm_80 and sm_90, failing on
 * any error or warning, and then gives out the source as the "binary" for the simulated driver. */
#include <dlfcn.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(name) *)dlsym(dlopen(REAL_NVRTC, RTLD_NOW | RTLD_LOCAL), #name))

static char *source_of(nvrtcProgram program) { return (char *)program; }

nvrtcResult nvrtcVersion(int *major, int *minor) { return REAL(nvrtcVersion)(major, minor); }
nvrtcResult nvrtcGetNumSupportedArchs(int *count) { return REAL(nvrtcGetNumSupportedArchs)(count); }
nvrtcResult nvrtcGetSupportedArchs(int *list) { return REAL(nvrtcGetSupportedArchs)(list); }

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name,
                               int count, const char *const *headers, const char *const *names)
{
    (void)name, (void)count, (void)headers, (void)names;
    *program = (nvrtcProgram)strdup(source);
    return *program ? NVRTC_SUCCESS : NVRTC_ERROR_OUT_OF_MEMORY;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program)
{
    free(*program);
    return NVRTC_SUCCESS;
}

static nvrtcResult really_compile(const char *source, int count, const char *const *options)
{
    nvrtcProgram program;
    size_t bytes = 0;
    REAL(nvrtcCreateProgram)(&program, source, "riffle.cu", 0, NULL, NULL);
    nvrtcResult result = REAL(nvrtcCompileProgram)(program, count, options);
    REAL(nvrtcGetProgramLogSize)(program, &bytes);
    char *log = calloc(1, bytes + 1);
    REAL(nvrtcGetProgramLog)(program, log);
    if (*log) result = NVRTC_ERROR_COMPILATION, fputs(log, stderr);
    free(log);
    REAL(nvrtcDestroyProgram)(&program);
    return result;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options)
{
    const char *older[16] = {"--gpu-architecture=sm_80"};
    if (count > 16 || strcmp(options[0], "--gpu-architecture=sm_90") != 0)
        return NVRTC_ERROR_INVALID_OPTION;
    memcpy(older + 1, options + 1, (size_t)(count - 1) * sizeof *options);
    nvrtcResult result = really_compile(source_of(program), count, options);
    return result == NVRTC_SUCCESS ? really_compile(source_of(program), count, older) : result;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *bytes)
{
    *bytes = strlen(source_of(program)) + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *binary)
{
    memcpy(binary, source_of(program), strlen(source_of(program)) + 1);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t *bytes)
{
    return nvrtcGetCUBINSize(program, bytes);
}
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char *text) { return nvrtcGetCUBIN(program, text); }
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *bytes)
{
    return nvrtcGetCUBINSize(program, bytes);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log)
{
    return nvrtcGetCUBIN(program, log);
}
