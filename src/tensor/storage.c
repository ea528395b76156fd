#include "tensor/storage.h"

riffle_status riffle_storage_create(riffle_device *device, size_t bytes, size_t alignment,
                                    riffle_storage **storage)
{
    riffle_storage *created = *storage = riffle_cached_malloc(sizeof *created);
    if (!created) return RIFFLE_ERROR_MEMORY;
    *created = (riffle_storage){.device = device,
                                .references = 1,
                                .bytes = bytes,
                                .alignment = max_size(alignment, device->info.alignment),
                                .owner = created};
    riffle_lock_init(&created->lock);
    return RIFFLE_OK;
}

riffle_status riffle_storage_create_allocated(riffle_device *device, size_t bytes,
                                              riffle_storage **storage)
{
    TRY(riffle_storage_create(device, bytes, 0, storage));
    riffle_status status = riffle_storage_allocate(*storage);
    if (status == RIFFLE_OK) return RIFFLE_OK;
    riffle_storage_release(*storage);
    *storage = NULL;
    return status;
}

riffle_storage *riffle_storage_retain(riffle_storage *storage)
{
    if (storage) atomic_fetch_add(&storage->references, 1);
    return storage;
}

static void free_users(riffle_queue **users, size_t capacity)
{
    if (users) riffle_cached_free(users, capacity * sizeof(riffle_queue *));
}

void riffle_storage_release(riffle_storage *storage)
{
    if (!storage || atomic_fetch_sub(&storage->references, 1) != 1) return;
    riffle_device *device = storage->device;
    if (storage->mapped) riffle_storage_unmap(storage, NULL);
    if (storage->owner == storage || storage->mapping.staging) riffle_storage_wait(storage);
    if (storage->mapping.staging) device->backend->free_staging(device, &storage->mapping);
    if (storage->owner != storage) riffle_storage_release(storage->owner);
    for (size_t i = 0; i < storage->user_count; i++)
        riffle_queue_release(storage->users[i]);
    free_users(storage->users, storage->user_capacity);
    if (!storage->graph) riffle_block_release(device, &storage->block);
    if (storage->imported && storage->block.memory.handle)
        device->backend->disown(device, &storage->block.memory);
    if (storage->import.release) storage->import.release(storage->import.context);
    riffle_lock_destroy(&storage->lock);
    riffle_cached_free(storage, sizeof *storage);
}

riffle_status riffle_storage_allocate(riffle_storage *storage)
{
    size_t slack = storage->bytes ? storage->alignment - storage->device->info.alignment : 0;
    TRY(riffle_block_allocate(storage->device, storage->bytes + slack, &storage->block));
    storage->padding = -riffle_memory_position(&storage->block.memory) % storage->alignment;
    storage->allocated = true;
    return RIFFLE_OK;
}

riffle_status riffle_storage_free(riffle_storage *storage)
{
    if (atomic_load(&storage->mappings))
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "is mapped; unmap it");
    if (atomic_load(&storage->exports))
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "is still in use through DLPack");
    riffle_storage_wait(storage);
    riffle_block_release(storage->device, &storage->block);
    storage->allocated = false;
    return RIFFLE_OK;
}

/* A fork may have caught one of them listed twice. */
static void lock_users(riffle_storage *owner)
{
    if (!riffle_lock_take(&owner->lock)) return;
    for (size_t i = 0; i < owner->user_count; i++)
        riffle_queue_retain(owner->users[i]);
}

/* Keeps the stores on either side in order, so that a fork finds a usable list at any point. */
static void in_order(void) { atomic_signal_fence(memory_order_seq_cst); }

static riffle_status add_user(riffle_storage *storage, riffle_queue *queue)
{
    for (size_t i = 0; i < storage->user_count; i++)
        if (storage->users[i] == queue) return RIFFLE_OK;
    /* A long-lived tensor must not collect every stream that has come and gone. */
    for (size_t i = storage->user_count; i-- > 0;) {
        if (!riffle_queue_is_spent(storage->users[i])) continue;
        riffle_queue *spent = storage->users[i];
        storage->users[i] = storage->users[storage->user_count - 1];
        in_order();
        storage->user_count--;
        riffle_queue_release(spent);
    }
    if (storage->user_count == storage->user_capacity) {
        size_t capacity = max_size(2 * storage->user_capacity, 8);
        riffle_queue **grown = riffle_cached_malloc(capacity * sizeof(riffle_queue *));
        if (!grown) return RIFFLE_ERROR_MEMORY;
        for (size_t i = 0; i < storage->user_count; i++)
            grown[i] = storage->users[i];
        riffle_queue **old = storage->users;
        in_order();
        storage->users = grown;
        in_order();
        storage->user_capacity = capacity;
        free_users(old, storage->user_count);
    }
    riffle_queue_retain(queue);
    storage->users[storage->user_count] = queue;
    in_order();
    storage->user_count++;
    return RIFFLE_OK;
}

riffle_status riffle_storage_add_user(riffle_storage *storage, riffle_queue *queue)
{
    riffle_storage *owner = storage->owner;
    lock_users(owner);
    riffle_status status = add_user(owner, queue);
    riffle_lock_drop(&owner->lock);
    return status;
}

void riffle_storage_wait(riffle_storage *storage)
{
    riffle_storage *owner = storage->owner;
    lock_users(owner);
    for (size_t i = 0; i < owner->user_count; i++)
        riffle_queue_wait(owner->users[i]);
    riffle_lock_drop(&owner->lock);
}

riffle_status riffle_storage_settle(riffle_storage *storage)
{
    riffle_storage *owner = storage->owner;
    riffle_status status = RIFFLE_OK;
    lock_users(owner);
    for (size_t i = 0; i < owner->user_count && status == RIFFLE_OK; i++)
        status = riffle_queue_finish(owner->users[i]);
    riffle_lock_drop(&owner->lock);
    return status;
}

static riffle_status set_mapped(riffle_storage *storage, riffle_queue *queue, bool mapped)
{
    const riffle_backend *backend = storage->device->backend;
    storage->mapping.address = riffle_storage_address(storage);
    storage->mapping.bytes = storage->bytes;
    storage->mapping.read_only = storage->import.read_only;
    if (queue) TRY(riffle_storage_add_user(storage, queue));
    riffle_queue_enter(queue);
    riffle_status status =
        !storage->bytes
            ? RIFFLE_OK
            : (mapped ? backend->map : backend->unmap)(storage->device, queue, &storage->mapping);
    riffle_queue_leave(queue);
    /* A failed unmap cannot be tried again, so the tensor counts as unmapped. */
    if (status != RIFFLE_OK && mapped) return status;
    storage->mapped = mapped;
    atomic_fetch_add(&storage->owner->mappings, mapped ? 1 : SIZE_MAX);
    return status;
}

riffle_status riffle_storage_map(riffle_storage *storage, riffle_queue *queue)
{
    if (!queue) TRY(riffle_storage_settle(storage));
    return set_mapped(storage, queue, true);
}

riffle_status riffle_storage_unmap(riffle_storage *storage, riffle_queue *queue)
{
    /* The map may itself still be queued. */
    if (!queue) riffle_storage_wait(storage);
    return set_mapped(storage, queue, false);
}
