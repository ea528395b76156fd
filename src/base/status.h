/* Setting and keeping error messages. */
#ifndef RIFFLE_BASE_STATUS_H
#define RIFFLE_BASE_STATUS_H

#include "base/common.h"

#include <riffle/status.h>

#define RIFFLE_MESSAGE_BYTES 1024

/* The arguments may include riffle_last_error(), to add context to it. */
__attribute__((cold)) PRINTF_LIKE(1, 2) void riffle_set_error(const char *format, ...);

/* Sets this thread's message and yields `status`. A macro, so that analysers see the result. */
#define riffle_fail(status, ...) (riffle_set_error(__VA_ARGS__), (status))

#define riffle_fail_memory(bytes) \
    riffle_fail(RIFFLE_ERROR_MEMORY, "out of memory: %zu more bytes are needed", (size_t)(bytes))

/* Returns a failure to the caller. */
#define TRY(call)                                       \
    do {                                                \
        riffle_status try_status = (call);              \
        if (try_status != RIFFLE_OK) return try_status; \
    } while (0)

/* A failure kept for later or for other threads. */
typedef struct riffle_error {
    riffle_status status;
    char message[RIFFLE_MESSAGE_BYTES];
} riffle_error;

/* Keeps `status` with this thread's message, unless `error` already holds a failure. */
void riffle_error_keep(riffle_error *error, riffle_status status);

/* Makes a kept failure this thread's latest. */
static inline riffle_status riffle_error_raise(const riffle_error *error)
{
    return error->status == RIFFLE_OK ? RIFFLE_OK
                                      : riffle_fail(error->status, "%s", error->message);
}

/* The same, and forgets it. */
static inline riffle_status riffle_error_take(riffle_error *error)
{
    riffle_status status = riffle_error_raise(error);
    error->status = RIFFLE_OK;
    return status;
}

#endif
