/* The memory that tensors share, and the queues whose work may still use it.
 *
 * A storage has a block of its own, from an allocator or an import, or else lies in the block of a
 * group. Either way, `owner` is the storage that has the block and knows its users. */
#ifndef RIFFLE_TENSOR_STORAGE_H
#define RIFFLE_TENSOR_STORAGE_H

#include "backend/queue.h"

#include <riffle/interop.h>

struct riffle_storage {
    riffle_device *device;
    atomic_size_t references;
    size_t bytes, alignment;
    riffle_storage *owner;
    size_t offset; /* within the owner */
    riffle_mapping mapping;
    bool mapped;
    /* If it is a variable, its graph's identity; its block then has only an address. */
    uint64_t graph;
    size_t variable; /* its number there */

    /* The rest counts only in an owner. */
    bool allocated, imported;
    riffle_import_options import;
    riffle_block block;
    size_t padding;         /* before the first byte, for alignment */
    atomic_size_t mappings; /* its own and its members' */
    atomic_size_t exports;  /* which forbid freeing */
    riffle_lock lock;       /* guards the users */
    riffle_queue **users;
    size_t user_count, user_capacity;
};

/* Without memory yet. */
riffle_status riffle_storage_create(riffle_device *device, size_t bytes, size_t alignment,
                                    riffle_storage **storage);
riffle_status riffle_storage_create_allocated(riffle_device *device, size_t bytes,
                                              riffle_storage **storage);
riffle_storage *riffle_storage_retain(riffle_storage *storage);
/* The last reference unmaps it, waits for its users and frees it. Null is ignored. */
void riffle_storage_release(riffle_storage *storage);

/* For an owner. Messages continue a sentence such as "the tensor ". */
riffle_status riffle_storage_allocate(riffle_storage *storage);
riffle_status riffle_storage_free(riffle_storage *storage);

static inline riffle_address riffle_storage_address(const riffle_storage *storage)
{
    return riffle_advance(riffle_block_address(&storage->owner->block),
                          storage->owner->padding + storage->offset);
}

/* Null if operations may use it; otherwise why not. */
static inline const char *riffle_storage_obstacle(const riffle_storage *storage)
{
    const riffle_storage *owner = storage->owner;
    if (storage->graph) return "is a variable of a graph, and has data only within that";
    if (!owner->allocated)
        return owner == storage ? "has no memory; allocate it" : "has no memory; acquire its group";
    if (atomic_load(&owner->mappings))
        return storage->mapped ? "is mapped; unmap it"
                               : "shares its group's memory with a mapped tensor";
    return NULL;
}

/* Call before queueing work that uses the storage. */
riffle_status riffle_storage_add_user(riffle_storage *storage, riffle_queue *queue);

/* Both wait for its users. The second also reports the first fault among them. */
void riffle_storage_wait(riffle_storage *storage);
riffle_status riffle_storage_settle(riffle_storage *storage);

/* With a null queue these return when they are done. */
riffle_status riffle_storage_map(riffle_storage *storage, riffle_queue *queue);
riffle_status riffle_storage_unmap(riffle_storage *storage, riffle_queue *queue);

#endif
