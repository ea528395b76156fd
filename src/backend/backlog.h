/* Work that a queue cannot hand to its device yet: anything long on the CPU, and whatever follows a
 * wait or a call. A thread of the queue's own runs it in order, unless somebody who is waiting for
 * it gets there first. In the child of a fork it is dropped, and that is a fault. */
#ifndef RIFFLE_BACKEND_BACKLOG_H
#define RIFFLE_BACKEND_BACKLOG_H

#include "backend/backend.h"

#include <pthread.h>
#include <stdatomic.h>

/* Says that some work is done, and how it went. */
typedef struct riffle_signal {
    atomic_size_t references;
    bool fired;
    riffle_error fault;
} riffle_signal;

/* The start of a block from riffle_cached_malloc, which the backlog frees. */
typedef struct riffle_chore {
    riffle_status (*run)(riffle_queue *queue, struct riffle_chore *chore);
    size_t bytes;
    riffle_signal *signal; /* if any, a reference: fired afterwards, or with `awaits`, awaited */
    bool awaits;
    struct riffle_chore *next;
} riffle_chore;

typedef struct riffle_backlog {
    atomic_size_t pending;
    /* One lock guards the rest of every backlog, and all signals. */
    riffle_chore *first, *last;
    size_t finished;
    bool running, has_thread, closing;
    pthread_cond_t filled;
    riffle_queue *next_with_thread;
} riffle_backlog;

/* Null if there is no memory. */
riffle_chore *riffle_chore_create(size_t bytes,
                                  riffle_status (*run)(riffle_queue *, riffle_chore *));

void riffle_backlog_add(riffle_queue *queue, riffle_chore *chore);
/* Returns when the chores so far are done. */
void riffle_backlog_flush(riffle_queue *queue);
void riffle_backlog_close(riffle_queue *queue);

riffle_signal *riffle_signal_create(bool fired);
void riffle_signal_release(riffle_signal *signal);
/* Returns its fault. */
riffle_status riffle_signal_await(riffle_signal *signal);
/* Reads or replaces a pointer that threads share, each time with a reference of its own. */
riffle_signal *riffle_signal_load(riffle_signal *const *place);
void riffle_signal_store(riffle_signal **place, riffle_signal *signal);

#endif
