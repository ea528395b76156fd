/* Every piece of memory that holds data comes from here. */
#ifndef RIFFLE_BACKEND_ALLOCATOR_H
#define RIFFLE_BACKEND_ALLOCATOR_H

#include "backend/backend.h"

/* All zeros is no block. Addresses on a GPU point at it, so it must not move while they are used.
 */
typedef struct riffle_block {
    riffle_memory memory;
    riffle_allocator allocator;
} riffle_block;

/* From the allocator in force. No bytes give no block. */
riffle_status riffle_block_allocate(riffle_device *device, size_t bytes, riffle_block *block);

/* The same for an owner with a cache of its own: it skips Riffle's, but not a user's allocator. */
riffle_status riffle_block_allocate_uncached(riffle_device *device, size_t bytes,
                                             riffle_block *block);

/* No queued work uses it any more. */
void riffle_block_release(riffle_device *device, riffle_block *block);

static inline riffle_address riffle_block_address(const riffle_block *block)
{
    const riffle_memory *memory = &block->memory;
    return (riffle_address){memory->kind <= RIFFLE_MEMORY_HOST ? memory->handle : (void *)memory,
                            memory->offset};
}

/* For bookkeeping that a repeated call needs: as malloc and free, but out of the CPU's cache. */
void *riffle_cached_malloc(size_t bytes);
void riffle_cached_free(void *pointer, size_t bytes);

#endif
