#include "base/lock.h"

static size_t forks;
static pthread_mutex_t renewing = PTHREAD_MUTEX_INITIALIZER;

static void count_fork(void)
{
    forks++;
    pthread_mutex_init(&renewing, NULL);
}

static void watch_forks(void) { pthread_atfork(NULL, NULL, count_fork); }

void riffle_lock_init(riffle_lock *lock)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_init(&lock->mutex, NULL);
    atomic_init(&lock->forks, forks);
}

bool riffle_lock_take(riffle_lock *lock)
{
    if (atomic_load(&lock->forks) == forks) return pthread_mutex_lock(&lock->mutex), false;
    pthread_mutex_lock(&renewing);
    if (atomic_load(&lock->forks) == forks) {
        pthread_mutex_unlock(&renewing);
        return pthread_mutex_lock(&lock->mutex), false;
    }
    bool abandoned = pthread_mutex_trylock(&lock->mutex) != 0;
    if (abandoned) {
        pthread_mutex_init(&lock->mutex, NULL);
        (void)pthread_mutex_trylock(&lock->mutex);
    }
    atomic_store(&lock->forks, forks);
    pthread_mutex_unlock(&renewing);
    return abandoned;
}
