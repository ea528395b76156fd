/* Where threads wait for a condition on atomics: they spin briefly, and then sleep. */
#ifndef RIFFLE_BASE_GATE_H
#define RIFFLE_BASE_GATE_H

#include "base/common.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct riffle_gate {
    pthread_mutex_t mutex;
    pthread_cond_t opened;
    atomic_size_t sleepers;
} riffle_gate;

#define RIFFLE_CLOSED_GATE                                     \
    {                                                          \
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0 \
    }

void riffle_wait_at(riffle_gate *gate, bool (*is_ready)(void *), void *subject);

/* After whatever may have made a condition true. */
void riffle_open_gate(riffle_gate *gate);

#endif
