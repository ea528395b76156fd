/* A tensor's memory, and the queues whose work may still use it. */
#ifndef RIFFLE_TENSOR_STORAGE_H
#define RIFFLE_TENSOR_STORAGE_H

#include "backend/queue.h"

struct riffle_storage {
    riffle_device *device;
    void *memory; /* null if `bytes` is 0 */
    size_t bytes;
    pthread_mutex_t mutex; /* guards the rest */
    riffle_queue **users;
    size_t user_count, user_capacity;
};

riffle_status riffle_storage_open(riffle_storage *storage, riffle_device *device, size_t bytes);

/* Waits for its users first. */
void riffle_storage_close(riffle_storage *storage);

/* Call before queueing work that uses the storage. */
riffle_status riffle_storage_add_user(riffle_storage *storage, riffle_queue *queue);

/* Waits for its users and reports the first fault among them. */
riffle_status riffle_storage_settle(riffle_storage *storage);

#endif
