/* Results, error messages and the version. */
#ifndef RIFFLE_STATUS_H
#define RIFFLE_STATUS_H

#define RIFFLE_VERSION "0.1.0"

#ifdef __cplusplus
#define RIFFLE_API extern "C" __attribute__((visibility("default")))
#else
#define RIFFLE_API __attribute__((visibility("default")))
#endif

typedef enum riffle_status {
    RIFFLE_OK = 0,
    RIFFLE_ERROR_ARGUMENT,    /* a bad pointer, shape, overlap, device or parameter */
    RIFFLE_ERROR_TYPE,        /* types differ, or the operation does not take this one */
    RIFFLE_ERROR_UNSORTED,    /* an input that must be sorted is not */
    RIFFLE_ERROR_MEMORY,      /* the host or the device has no memory left */
    RIFFLE_ERROR_UNAVAILABLE, /* no such device, or its driver is missing */
    RIFFLE_ERROR_DEVICE,      /* a driver call failed */
    RIFFLE_ERROR_SETTING      /* a bad environment variable or tuning table */
} riffle_status;

/* The cause of this thread's latest failure. Valid until its next failure; never null. */
RIFFLE_API const char *riffle_last_error(void);

/* The version of the linked library, which may be newer than RIFFLE_VERSION. */
RIFFLE_API const char *riffle_version(void);

#endif
