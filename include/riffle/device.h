/* Devices and CPU threads. */
#ifndef RIFFLE_DEVICE_H
#define RIFFLE_DEVICE_H

#include <riffle/status.h>

#include <stddef.h>
#include <stdint.h>

/* Lives as long as the process; there is nothing to close. */
typedef struct riffle_device riffle_device;

typedef struct riffle_device_info {
    char name[24];         /* "cpu", "opencl:0", "cuda:1" */
    char model[128];       /* as its maker calls it */
    char architecture[64]; /* "zen5/avx512", "sm_90", "gfx90a"; empty if unknown */
    char driver[128];      /* the driver's version; for the CPU, the instruction set in use */
    uint64_t memory_bytes; /* for the CPU, what this process may use */
    size_t alignment;      /* of its allocations */
} riffle_device_info;

/* `name` is "cpu", "opencl", "cuda", or one with a number, as in "opencl:1". Loads the driver of
 * that kind alone; RIFFLE_ERROR_UNAVAILABLE says what is missing. */
RIFFLE_API riffle_status riffle_device_find(const char *name, riffle_device **device);

/* The devices that work here, the CPU first; null past the last. Loads every driver. */
RIFFLE_API riffle_device *riffle_device_at(size_t index);

RIFFLE_API const riffle_device_info *riffle_device_describe(const riffle_device *device);

#define RIFFLE_MAX_THREADS 1024

/* The most threads that one CPU operation uses, the caller included. 0 restores the default:
 * RIFFLE_THREADS, or else the number of processors that the process may run on. */
RIFFLE_API riffle_status riffle_set_threads(int threads);
RIFFLE_API int riffle_get_threads(void);

#endif
