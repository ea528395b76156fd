#include "backend/queue.h"
#include "base/pool.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static riffle_queue *queues_with_threads;

static void take_lock(void) { pthread_mutex_lock(&lock); }
static void drop_lock(void) { pthread_mutex_unlock(&lock); }

/* Chores are left unfreed, since the allocator's own handler may not have run yet. */
static void drop_backlogs_in_child(void)
{
    while (queues_with_threads) {
        riffle_queue *queue = queues_with_threads;
        queues_with_threads = queue->backlog.next_with_thread;
        if (queue->backlog.first) queue->fault = riffle_lost_in_fork;
        for (riffle_chore *chore = queue->backlog.first; chore; chore = chore->next) {
            if (!chore->signal || chore->awaits) continue;
            chore->signal->fired = true;
            chore->signal->fault = riffle_lost_in_fork;
        }
        queue->backlog = (riffle_backlog){0};
    }
    pthread_cond_init(&progress, NULL);
    drop_lock();
}

static void prepare_for_forks(void)
{
    pthread_atfork(take_lock, drop_lock, drop_backlogs_in_child);
}

static void enter(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_for_forks);
    take_lock();
}

riffle_signal *riffle_signal_create(bool fired)
{
    riffle_signal *signal = riffle_cached_malloc(sizeof *signal);
    if (!signal) return NULL;
    atomic_init(&signal->references, 1);
    signal->fired = fired;
    signal->fault.status = RIFFLE_OK;
    return signal;
}

void riffle_signal_release(riffle_signal *signal)
{
    if (signal && atomic_fetch_sub(&signal->references, 1) == 1)
        riffle_cached_free(signal, sizeof *signal);
}

riffle_status riffle_signal_await(riffle_signal *signal)
{
    enter();
    while (!signal->fired)
        pthread_cond_wait(&progress, &lock);
    drop_lock();
    return riffle_error_raise(&signal->fault);
}

riffle_signal *riffle_signal_load(riffle_signal *const *place)
{
    enter();
    riffle_signal *signal = *place;
    if (signal) atomic_fetch_add(&signal->references, 1);
    drop_lock();
    return signal;
}

void riffle_signal_store(riffle_signal **place, riffle_signal *signal)
{
    if (signal) atomic_fetch_add(&signal->references, 1);
    enter();
    riffle_signal *old = *place;
    *place = signal;
    drop_lock();
    riffle_signal_release(old);
}

riffle_chore *riffle_chore_create(size_t bytes,
                                  riffle_status (*run)(riffle_queue *, riffle_chore *))
{
    riffle_chore *chore = riffle_cached_malloc(bytes);
    if (chore) *chore = (riffle_chore){run, bytes};
    return chore;
}

static void run_chore(riffle_queue *queue, riffle_chore *chore)
{
    riffle_status status = chore->awaits ? riffle_signal_await(chore->signal) : RIFFLE_OK;
    riffle_queue_lock(queue);
    riffle_error_keep(&queue->fault, chore->run ? chore->run(queue, chore) : status);
    if (chore->signal && !chore->awaits) {
        riffle_queue_drain(queue);
        chore->signal->fault = queue->fault;
    }
    riffle_lock_drop(&queue->lock);
}

/* With the lock. The chore stays listed until it is done, for a fork to find. */
static void run_first(riffle_queue *queue)
{
    riffle_backlog *backlog = &queue->backlog;
    riffle_chore *chore = backlog->first;
    backlog->running = true;
    drop_lock();
    run_chore(queue, chore);
    take_lock();
    if (chore->signal && !chore->awaits) chore->signal->fired = true;
    backlog->first = chore->next;
    backlog->finished++;
    atomic_fetch_sub(&backlog->pending, 1);
    pthread_cond_broadcast(&progress);
    drop_lock();
    riffle_signal_release(chore->signal);
    riffle_cached_free(chore, chore->bytes);
    take_lock();
    backlog->running = false;
    pthread_cond_broadcast(&progress);
}

static void *serve(void *argument)
{
    riffle_queue *queue = argument;
    riffle_backlog *backlog = &queue->backlog;
    take_lock();
    while (!backlog->closing) {
        if (backlog->first && !backlog->running)
            run_first(queue);
        else
            pthread_cond_wait(&backlog->filled, &lock);
    }
    riffle_queue **link = &queues_with_threads;
    while (*link != queue)
        link = &(*link)->backlog.next_with_thread;
    *link = backlog->next_with_thread;
    pthread_cond_destroy(&backlog->filled);
    backlog->has_thread = false;
    pthread_cond_broadcast(&progress);
    drop_lock();
    return NULL;
}

static bool start_thread(riffle_queue *queue)
{
    riffle_backlog *backlog = &queue->backlog;
    pthread_cond_init(&backlog->filled, NULL);
    if (!riffle_start_thread(serve, queue)) return false;
    backlog->next_with_thread = queues_with_threads;
    queues_with_threads = queue;
    return backlog->has_thread = true;
}

static void flush(riffle_queue *queue)
{
    riffle_backlog *backlog = &queue->backlog;
    for (size_t wanted = backlog->finished + atomic_load(&backlog->pending);
         backlog->finished < wanted;) {
        if (backlog->running)
            pthread_cond_wait(&progress, &lock);
        else
            run_first(queue);
    }
    if (backlog->first && backlog->has_thread) pthread_cond_signal(&backlog->filled);
}

void riffle_backlog_add(riffle_queue *queue, riffle_chore *chore)
{
    riffle_backlog *backlog = &queue->backlog;
    enter();
    *(backlog->first ? &backlog->last->next : &backlog->first) = chore;
    backlog->last = chore;
    atomic_fetch_add(&backlog->pending, 1);
    /* Whoever has the handle expects the work to be on it when the call returns. */
    if (atomic_load(&queue->shared) || !(backlog->has_thread || start_thread(queue)))
        flush(queue);
    else
        pthread_cond_signal(&backlog->filled);
    drop_lock();
}

void riffle_backlog_flush(riffle_queue *queue)
{
    if (!atomic_load(&queue->backlog.pending)) return;
    take_lock();
    flush(queue);
    drop_lock();
}

void riffle_backlog_close(riffle_queue *queue)
{
    riffle_backlog *backlog = &queue->backlog;
    enter();
    flush(queue);
    backlog->closing = true;
    if (backlog->has_thread) pthread_cond_signal(&backlog->filled);
    while (backlog->has_thread || backlog->running)
        pthread_cond_wait(&progress, &lock);
    drop_lock();
}
