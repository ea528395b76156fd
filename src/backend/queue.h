/* A device's in-order queue, with what every back end's has in common: a lock, scratch memory, and
 * the first fault. It is shared by its stream and the tensors that it has used. */
#ifndef RIFFLE_BACKEND_QUEUE_H
#define RIFFLE_BACKEND_QUEUE_H

#include "backend/allocator.h"
#include "backend/backlog.h"
#include "base/lock.h"

struct riffle_queue {
    riffle_device *device;
    void *handle;  /* the driver's */
    bool borrowed; /* the handle is the user's, who may queue work of their own */
    atomic_size_t references;
    atomic_bool shared; /* the user has the handle, so nothing may stay in the backlog */
    riffle_backlog backlog;
    atomic_bool spent; /* retired, and with no fault left to report */
    riffle_lock lock;  /* guards the rest */
    bool busy;         /* work was queued since the last drain */
    bool retired;
    /* Operations run in order, so they can all use the same. An idle queue holds none. */
    riffle_block scratch;
    size_t scratch_bytes;
    riffle_error fault;
};

/* With a null `borrowed`, the back end makes a handle of its own. */
riffle_status riffle_queue_create(riffle_device *device, void *const *borrowed,
                                  riffle_queue **queue);
void riffle_queue_retain(riffle_queue *queue);
void riffle_queue_release(riffle_queue *queue);

/* Plans the operation, finds it scratch, and queues it. A null queue runs it now, on the CPU, and
 * so does an idle one there. The second is for work that is worth leaving to another thread. */
riffle_status riffle_queue_submit(riffle_queue *queue, riffle_device *device,
                                  const riffle_operation *operation);
riffle_status riffle_queue_submit_long(riffle_queue *queue, const riffle_operation *operation);

void riffle_queue_lock(riffle_queue *queue);

/* The fault of a queue whose work a fork has cut off. */
extern const riffle_error riffle_lost_in_fork;

/* Around other calls to the back end that may queue work. The first waits for the backlog. Both
 * ignore a null queue. */
void riffle_queue_enter(riffle_queue *queue);
void riffle_queue_leave(riffle_queue *queue);

/* Both wait for all queued work. The second also reports the first fault, once. */
void riffle_queue_wait(riffle_queue *queue);
riffle_status riffle_queue_finish(riffle_queue *queue);

/* Waits, and gives up the handle and the stream's reference. Nothing more may be queued. */
void riffle_queue_retire(riffle_queue *queue);
static inline bool riffle_queue_is_spent(riffle_queue *queue) { return atomic_load(&queue->spent); }

/* For a back end that must wait in the middle of a submission, while the lock is held. */
void riffle_queue_drain(riffle_queue *queue);

#endif
