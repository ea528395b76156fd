/* Compiling for CUDA with NVRTC, which needs neither a driver nor a GPU. */
#ifndef RIFFLE_CUDA_NVRTC_H
#define RIFFLE_CUDA_NVRTC_H

#include "backend/gpu/cuda/api.h"

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the toolkit's own tag */
typedef struct _nvrtcProgram *nvrtc_program;

#define NVRTC_FUNCTIONS(F)                                                    \
    F(Version, "", (int *, int *))                                            \
    F(GetNumSupportedArchs, "", (int *))                                      \
    F(GetSupportedArchs, "", (int *))                                         \
    F(CreateProgram, "",                                                      \
      (nvrtc_program *, const char *, const char *, int, const char *const *, \
       const char *const *))                                                  \
    F(CompileProgram, "", (nvrtc_program, int, const char *const *))          \
    F(GetProgramLogSize, "", (nvrtc_program, size_t *))                       \
    F(GetProgramLog, "", (nvrtc_program, char *))                             \
    F(GetCUBINSize, "", (nvrtc_program, size_t *))                            \
    F(GetCUBIN, "", (nvrtc_program, char *))                                  \
    F(GetPTXSize, "", (nvrtc_program, size_t *))                              \
    F(GetPTX, "", (nvrtc_program, char *))                                    \
    F(DestroyProgram, "", (nvrtc_program *))

/* Loads NVRTC, preferring one no newer than the driver, whose version is as CUDA writes it: 12040.
 * Call it before compiling, and not from two threads at once. */
riffle_status riffle_nvrtc_load(int driver_version, char *description, size_t capacity);

/* Machine code, or PTX for a GPU that is newer than the compiler. */
riffle_status riffle_nvrtc_compile(const char *source, int capability, riffle_binary *binary);

#endif
