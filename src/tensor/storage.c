#include "tensor/storage.h"

#include <stdlib.h>

riffle_status riffle_storage_open(riffle_storage *storage, riffle_device *device, size_t bytes)
{
    *storage = (riffle_storage){.device = device, .bytes = bytes};
    if (bytes) TRY(device->backend->allocate(device, bytes, &storage->memory));
    pthread_mutex_init(&storage->mutex, NULL);
    return RIFFLE_OK;
}

void riffle_storage_close(riffle_storage *storage)
{
    for (size_t i = 0; i < storage->user_count; i++) {
        riffle_queue_wait(storage->users[i]);
        riffle_queue_release(storage->users[i]);
    }
    free(storage->users);
    if (storage->memory) storage->device->backend->release(storage->device, storage->memory);
    pthread_mutex_destroy(&storage->mutex);
}

static riffle_status add_user(riffle_storage *storage, riffle_queue *queue)
{
    for (size_t i = 0; i < storage->user_count; i++)
        if (storage->users[i] == queue) return RIFFLE_OK;
    /* A long-lived tensor must not collect every stream that has come and gone. */
    for (size_t i = storage->user_count; i-- > 0;) {
        if (!riffle_queue_is_spent(storage->users[i])) continue;
        riffle_queue_release(storage->users[i]);
        storage->users[i] = storage->users[--storage->user_count];
    }
    if (storage->user_count == storage->user_capacity) {
        size_t capacity = 2 * storage->user_capacity + 2;
        riffle_queue **grown = realloc(storage->users, capacity * sizeof(riffle_queue *));
        if (!grown) return riffle_fail_memory(capacity * sizeof(riffle_queue *));
        storage->users = grown;
        storage->user_capacity = capacity;
    }
    riffle_queue_retain(queue);
    storage->users[storage->user_count++] = queue;
    return RIFFLE_OK;
}

riffle_status riffle_storage_add_user(riffle_storage *storage, riffle_queue *queue)
{
    pthread_mutex_lock(&storage->mutex);
    riffle_status status = add_user(storage, queue);
    pthread_mutex_unlock(&storage->mutex);
    return status;
}

riffle_status riffle_storage_settle(riffle_storage *storage)
{
    riffle_status status = RIFFLE_OK;
    pthread_mutex_lock(&storage->mutex);
    for (size_t i = 0; i < storage->user_count && status == RIFFLE_OK; i++)
        status = riffle_queue_finish(storage->users[i]);
    pthread_mutex_unlock(&storage->mutex);
    return status;
}
