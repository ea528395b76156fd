/* The job of a caller's own kernel. */
#ifndef RIFFLE_BACKEND_USER_H
#define RIFFLE_BACKEND_USER_H

#include "backend/operation.h"

#include <riffle/kernel.h>

typedef struct riffle_user_array {
    riffle_address address;
    size_t type;
} riffle_user_array;

typedef struct riffle_user_job {
    riffle_status (*function)(void *context, void *const *arrays, size_t begin, size_t end);
    void *context;
    size_t count, tile;
    const riffle_user_array *arrays; /* the reads, and then the writes */
    size_t array_count, read_count;
    const char *name, *source; /* neither is null */
    size_t kernel_class;
} riffle_user_job;

#endif
