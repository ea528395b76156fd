/* The thread pool. */
#ifndef RIFFLE_BASE_POOL_H
#define RIFFLE_BASE_POOL_H

#include "base/status.h"

/* Reports a bad RIFFLE_THREADS. */
riffle_status riffle_pool_check_settings(void);

/* Detached, and deaf to signals, which it leaves to the program's own threads. */
bool riffle_start_thread(void *(*function)(void *), void *argument);

typedef void riffle_task(void *context, size_t index);

/* Runs task(context, 0..count) and returns when all are done. The caller takes part, and does
 * everything if no other thread is free, so tasks must not wait for each other. */
void riffle_parallel(riffle_task *task, void *context, size_t count);

typedef void riffle_share_task(void *context, size_t share, size_t begin, size_t end);

/* Deals 0..count into that many nearly equal shares, and runs a task for each. */
void riffle_parallel_shares(riffle_share_task *task, void *context, size_t count, size_t shares);

/* How many threads to use so that each has at least `share` of `work`. */
size_t riffle_threads_for(size_t work, size_t share);

#endif
