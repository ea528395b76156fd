/* A mutex for an object that threads share. In the child of a fork, its holder may be gone. */
#ifndef RIFFLE_BASE_LOCK_H
#define RIFFLE_BASE_LOCK_H

#include "base/common.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct riffle_lock {
    pthread_mutex_t mutex;
    atomic_size_t forks; /* how many lay behind the process when it was last used */
} riffle_lock;

void riffle_lock_init(riffle_lock *lock);

/* True, once, if a fork left it held. What it guards is then as the holder had it at some point. */
bool riffle_lock_take(riffle_lock *lock);

static inline void riffle_lock_drop(riffle_lock *lock) { pthread_mutex_unlock(&lock->mutex); }
static inline void riffle_lock_destroy(riffle_lock *lock) { pthread_mutex_destroy(&lock->mutex); }

#endif
