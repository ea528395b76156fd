/* The thread pool. */
#ifndef RIFFLE_BASE_POOL_H
#define RIFFLE_BASE_POOL_H

#include "base/status.h"

/* Reports a bad RIFFLE_THREADS. */
riffle_status riffle_pool_check_settings(void);

typedef void riffle_task(void *context, size_t index);

/* Runs task(context, 0..count) and returns when all are done. The caller takes part, and does
 * everything if the pool is busy or its threads cannot start, so tasks must not wait for each
 * other. */
void riffle_parallel(riffle_task *task, void *context, size_t count);

/* How many threads to use so that each has at least `share` of `work`. */
size_t riffle_threads_for(size_t work, size_t share);

#endif
