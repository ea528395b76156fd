/* One job runs at a time. Its owner publishes a number of unclaimed tasks, and whoever lowers that
 * number owns a task, so a worker that wakes late delays nobody. Workers start on first need, spin
 * briefly between jobs and then sleep. The child of a fork starts with an empty pool. */
#include "base/pool.h"

#include "base/team.h"
#include "base/text.h"

#include <riffle/device.h>

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct pool_state {
    _Alignas(CACHE_LINE) atomic_size_t unclaimed;
    atomic_size_t unfinished;
    atomic_size_t wanted_workers;
    riffle_task *task;
    void *context;
    size_t count;
    _Alignas(CACHE_LINE) atomic_bool owned;
    size_t workers;
    riffle_gate work, done;
} pool_state;

#define EMPTY_POOL                                             \
    {                                                          \
        .work = RIFFLE_CLOSED_GATE, .done = RIFFLE_CLOSED_GATE \
    }

static pool_state pool = EMPTY_POOL;
static pthread_once_t settings_once = PTHREAD_ONCE_INIT;
static riffle_error settings_error;
static int default_threads = 1;
static atomic_int chosen_threads;

static void empty_pool_in_child(void) { pool = (pool_state)EMPTY_POOL; }

static void read_settings(void)
{
    if (pthread_atfork(NULL, NULL, empty_pool_in_child) != 0)
        riffle_error_keep(&settings_error, riffle_fail_memory(sizeof pool));
    cpu_set_t allowed;
    size_t threads = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                         ? (size_t)CPU_COUNT(&allowed)
                         : min_size((size_t)sysconf(_SC_NPROCESSORS_ONLN), RIFFLE_MAX_THREADS);
    const char *setting = getenv("RIFFLE_THREADS");
    if (setting && *setting &&
        (!riffle_parse_size(setting, &threads) || threads < 1 || threads > RIFFLE_MAX_THREADS)) {
        riffle_error_keep(&settings_error,
                          riffle_fail(RIFFLE_ERROR_SETTING,
                                      "RIFFLE_THREADS is '%s'; it must be a number from 1 to %d",
                                      setting, RIFFLE_MAX_THREADS));
        return;
    }
    default_threads = (int)threads;
}

riffle_status riffle_pool_check_settings(void)
{
    pthread_once(&settings_once, read_settings);
    return riffle_error_raise(&settings_error);
}

riffle_status riffle_set_threads(int threads)
{
    if (threads < 0 || threads > RIFFLE_MAX_THREADS)
        return riffle_fail(
            RIFFLE_ERROR_ARGUMENT,
            "set_threads: threads is %d; it must be from 1 to %d, or 0 for the default", threads,
            RIFFLE_MAX_THREADS);
    atomic_store(&chosen_threads, threads);
    return RIFFLE_OK;
}

int riffle_get_threads(void)
{
    pthread_once(&settings_once, read_settings);
    int threads = atomic_load(&chosen_threads);
    return threads ? threads : default_threads;
}

size_t riffle_threads_for(size_t work, size_t share)
{
    return work / 2 < share ? 1 : min_size(work / share, (size_t)riffle_get_threads());
}

static bool has_work(void *worker)
{
    return atomic_load(&pool.unclaimed) > 0 && (size_t)worker < atomic_load(&pool.wanted_workers);
}

static bool is_finished(void *nothing)
{
    (void)nothing;
    return atomic_load(&pool.unfinished) == 0;
}

static void run_tasks(void *worker)
{
    while (has_work(worker)) {
        size_t left = atomic_load(&pool.unclaimed);
        if (left == 0 || !atomic_compare_exchange_weak(&pool.unclaimed, &left, left - 1)) continue;
        /* The job cannot end, and so its fields cannot change, while this task is unfinished. */
        pool.task(pool.context, pool.count - left);
        if (atomic_fetch_sub(&pool.unfinished, 1) == 1) riffle_open_gate(&pool.done);
    }
}

static void *work_forever(void *number)
{
    for (;;) {
        riffle_wait_at(&pool.work, has_work, number);
        run_tasks(number);
    }
    return NULL;
}

bool riffle_start_thread(void *(*function)(void *), void *argument)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, function, argument) == 0;
    if (started) pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return started;
}

void riffle_parallel(riffle_task *task, void *context, size_t count)
{
    size_t threads = riffle_threads_for(count, 1);
    if (threads > 1 && riffle_own_team) {
        riffle_offer_tasks(riffle_own_team, task, context, count);
        return;
    }
    if (threads == 1 || atomic_exchange(&pool.owned, true)) {
        for (size_t index = 0; index < count; index++)
            task(context, index);
        return;
    }
    while (pool.workers < threads - 1 && riffle_start_thread(work_forever, (void *)pool.workers))
        pool.workers++;
    pool.task = task;
    pool.context = context;
    pool.count = count;
    atomic_store_explicit(&pool.wanted_workers, threads - 1, memory_order_relaxed);
    atomic_store_explicit(&pool.unfinished, count, memory_order_relaxed);
    atomic_store(&pool.unclaimed, count);
    riffle_open_gate(&pool.work);
    run_tasks(NULL);
    riffle_wait_at(&pool.done, is_finished, NULL);
    atomic_store_explicit(&pool.owned, false, memory_order_release);
}

typedef struct dealt_work {
    riffle_share_task *task;
    void *context;
    size_t count, shares;
} dealt_work;

static void run_share(void *context, size_t share)
{
    const dealt_work *work = context;
    work->task(work->context, share, share_start(work->count, work->shares, share),
               share_start(work->count, work->shares, share + 1));
}

void riffle_parallel_shares(riffle_share_task *task, void *context, size_t count, size_t shares)
{
    if (shares == 1)
        task(context, 0, 0, count);
    else
        riffle_parallel(run_share, &(dealt_work){task, context, count, shares}, shares);
}
