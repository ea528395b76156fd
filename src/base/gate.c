#include "base/gate.h"

#include <sched.h>

/* About the cost of sleeping and being woken. */
enum { SPIN_NS = 100000, SPINS_PER_YIELD = 64 };

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

void riffle_wait_at(riffle_gate *gate, bool (*is_ready)(void *), void *subject)
{
    int64_t deadline = 0;
    do {
        for (int spin = 0; spin < SPINS_PER_YIELD; spin++) {
            if (is_ready(subject)) return;
            relax();
        }
        /* With more threads than processors, the one awaited may need this processor. */
        sched_yield();
        if (!deadline) deadline = monotonic_ns() + SPIN_NS;
    } while (monotonic_ns() < deadline);

    pthread_mutex_lock(&gate->mutex);
    atomic_fetch_add(&gate->sleepers, 1);
    while (!is_ready(subject))
        pthread_cond_wait(&gate->opened, &gate->mutex);
    atomic_fetch_sub(&gate->sleepers, 1);
    pthread_mutex_unlock(&gate->mutex);
}

void riffle_open_gate(riffle_gate *gate)
{
    if (atomic_load(&gate->sleepers) == 0) return;
    /* Passing through the mutex ensures that a sleeper which missed the news is already waiting. */
    pthread_mutex_lock(&gate->mutex);
    pthread_mutex_unlock(&gate->mutex);
    pthread_cond_broadcast(&gate->opened);
}
