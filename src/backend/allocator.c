/* The system and caching allocators, and the choice between them and a user's.
 *
 * The cache keeps a list per size class. Memory reaches it only after the queues that used it have
 * drained, so any stream may take it. One lock guards everything, and is never held during a call
 * to a driver or to the user. */
#include "backend/allocator.h"

#include "base/poison.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct riffle_cached_memory {
    struct riffle_cached_memory *next;
    riffle_memory memory;
} cached_memory;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static riffle_allocator global_allocator;

static void take_mutex(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }
static void hold_across_fork(void) { pthread_atfork(take_mutex, unlock, unlock); }

static riffle_device_memory *lock(riffle_device *device)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, hold_across_fork);
    take_mutex();
    if (!device) return NULL;
    riffle_device_memory *state = &device->memory;
    if (!state->has_limit) state->usage.cache_limit = device->info.memory_bytes / 16;
    state->has_limit = true;
    return state;
}

const char *riffle_memory_kind_name(riffle_memory_kind kind)
{
    static const char *const names[] = {"none", "host", "svm-fine", "svm-coarse", "buffer", "cuda"};
    return names[(unsigned)kind < COUNT_OF(names) ? kind : 0];
}

static void note_use(riffle_device_memory *state, size_t bytes)
{
    state->usage.used_bytes += bytes;
    state->peak_bytes = max_size(state->peak_bytes, state->usage.used_bytes);
}

static riffle_status system_allocate(void *context, riffle_device *device, size_t bytes,
                                     riffle_memory *memory)
{
    (void)context;
    *memory = (riffle_memory){.bytes = bytes};
    if (bytes > device->info.memory_bytes * 16) return riffle_fail_memory(bytes);
    TRY(device->backend->allocate(device, memory));
    riffle_device_memory *state = lock(device);
    note_use(state, bytes);
    state->usage.system_allocations++;
    unlock();
    return RIFFLE_OK;
}

static void give_back(riffle_device *device, riffle_memory memory)
{
    if (memory.kind == RIFFLE_MEMORY_HOST) unpoison(memory.handle, memory.bytes);
    device->backend->release(device, &memory);
}

static void system_release(void *context, riffle_device *device, riffle_memory memory)
{
    (void)context;
    lock(device)->usage.used_bytes -= memory.bytes;
    unlock();
    give_back(device, memory);
}

/* Eight sizes to each doubling, so at most an eighth is lost. */
static size_t class_bytes(size_t bytes)
{
    return round_up(bytes, max_size((size_t)1 << floor_log2(bytes / 8), CACHE_LINE));
}

static size_t class_of(size_t rounded)
{
    size_t shift = floor_log2(rounded) - 3;
    return 8 * shift + (rounded >> shift) % 8;
}

static void push(cached_memory **list, cached_memory *entry)
{
    entry->next = *list;
    *list = entry;
}

static cached_memory *pop(cached_memory **list)
{
    cached_memory *entry = *list;
    if (entry) *list = entry->next;
    return entry;
}

/* Unlinks the largest blocks until at most `bytes` are cached. */
static cached_memory *evict(riffle_device_memory *state, size_t bytes)
{
    cached_memory *evicted = NULL;
    for (size_t size_class = RIFFLE_SIZE_CLASSES - 1; state->usage.cached_bytes > bytes;) {
        cached_memory *entry = pop(&state->cached[size_class]);
        if (!entry) {
            size_class--;
            continue;
        }
        state->usage.cached_bytes -= entry->memory.bytes;
        push(&evicted, entry);
    }
    return evicted;
}

static void discard(riffle_device *device, cached_memory *list)
{
    for (cached_memory *entry; (entry = pop(&list)); free(entry))
        if (entry->memory.handle) give_back(device, entry->memory);
}

void riffle_empty_cache(riffle_device *device)
{
    if (!device) return;
    riffle_device_memory *state = lock(device);
    cached_memory *evicted = evict(state, 0), *spare = state->spare_entries;
    state->spare_entries = NULL;
    unlock();
    discard(device, evicted);
    discard(device, spare);
}

static bool take_cached(riffle_device *device, size_t rounded, riffle_memory *memory)
{
    riffle_device_memory *state = lock(device);
    cached_memory *entry = pop(&state->cached[class_of(rounded)]);
    if (entry) {
        *memory = entry->memory;
        entry->memory.handle = NULL;
        push(&state->spare_entries, entry);
        state->usage.cached_bytes -= rounded;
        note_use(state, rounded);
    }
    unlock();
    return entry;
}

static riffle_status allocate_or_make_room(void *context, riffle_device *device, size_t bytes,
                                           riffle_memory *memory)
{
    riffle_status status = system_allocate(context, device, bytes, memory);
    if (status != RIFFLE_ERROR_MEMORY) return status;
    riffle_empty_cache(device);
    return system_allocate(context, device, bytes, memory);
}

/* Blocks of sizes that never come again would pile up to the limit, in each of many processes. So
 * the cache starts afresh rather than hold far more than was ever in use at once. */
static bool would_hoard(riffle_device *device, size_t bytes)
{
    enum { SLACK_BYTES = 64 << 20 };
    riffle_device_memory *state = lock(device);
    size_t used = state->usage.used_bytes + bytes;
    bool would =
        used + state->usage.cached_bytes > 2 * max_size(state->peak_bytes, used) + SLACK_BYTES;
    unlock();
    return would;
}

static riffle_status caching_allocate(void *context, riffle_device *device, size_t bytes,
                                      riffle_memory *memory)
{
    /* A block that is a large part of the device cannot afford to be rounded up. */
    bool rounds = bytes <= device->info.memory_bytes / 8;
    size_t rounded = rounds ? class_bytes(max_size(bytes, 1)) : bytes;
    if (!(rounds && take_cached(device, rounded, memory))) {
        if (would_hoard(device, rounded)) riffle_empty_cache(device);
        TRY(allocate_or_make_room(context, device, rounded, memory));
    }
    if (memory->kind == RIFFLE_MEMORY_HOST) {
        poison(memory->handle, rounded);
        unpoison(memory->handle, bytes);
    }
    return RIFFLE_OK;
}

static void caching_release(void *context, riffle_device *device, riffle_memory memory)
{
    if (memory.kind == RIFFLE_MEMORY_HOST) poison(memory.handle, memory.bytes);
    riffle_device_memory *state = lock(device);
    bool fits =
        memory.bytes <= state->usage.cache_limit && memory.bytes == class_bytes(memory.bytes);
    cached_memory *entry = fits ? pop(&state->spare_entries) : NULL, *evicted = NULL;
    if (fits && !entry) entry = malloc(sizeof *entry);
    if (entry) {
        evicted = evict(state, state->usage.cache_limit - memory.bytes);
        entry->memory = memory;
        push(&state->cached[class_of(memory.bytes)], entry);
        state->usage.used_bytes -= memory.bytes;
        state->usage.cached_bytes += memory.bytes;
    }
    unlock();
    if (!entry) system_release(context, device, memory);
    discard(device, evicted);
}

const riffle_allocator *riffle_system_allocator(void)
{
    static const riffle_allocator allocator = {system_allocate, system_release, NULL};
    return &allocator;
}

const riffle_allocator *riffle_caching_allocator(void)
{
    static const riffle_allocator allocator = {caching_allocate, caching_release, NULL};
    return &allocator;
}

riffle_status riffle_set_cache_limit(riffle_device *device, size_t bytes)
{
    if (!device) return riffle_fail(RIFFLE_ERROR_ARGUMENT, "set_cache_limit: device is null");
    riffle_device_memory *state = lock(device);
    state->usage.cache_limit = bytes;
    cached_memory *evicted = evict(state, bytes);
    unlock();
    discard(device, evicted);
    return RIFFLE_OK;
}

riffle_memory_usage riffle_device_memory_usage(riffle_device *device)
{
    if (!device) return (riffle_memory_usage){0};
    riffle_memory_usage usage = lock(device)->usage;
    unlock();
    return usage;
}

riffle_status riffle_set_allocator(riffle_device *device, const riffle_allocator *allocator)
{
    if (allocator && (!allocator->allocate || !allocator->release))
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "set_allocator: the allocator lacks a function");
    riffle_device_memory *state = lock(device);
    *(state ? &state->allocator : &global_allocator) =
        allocator ? *allocator : (riffle_allocator){0};
    unlock();
    return RIFFLE_OK;
}

static riffle_status allocate_from_user(riffle_device *device, size_t bytes, riffle_block *block)
{
    riffle_memory *memory = &block->memory;
    memory->bytes = bytes;
    riffle_status status =
        block->allocator.allocate(block->allocator.context, device, bytes, memory);
    if (status != RIFFLE_OK)
        return riffle_fail(status, "%s: the allocator of %s refused %zu bytes",
                           status == RIFFLE_ERROR_MEMORY ? "out of memory" : "no memory",
                           device->info.name, bytes);
    if (memory->handle && memory->bytes >= bytes && riffle_device_has_kind(device, memory->kind) &&
        (riffle_memory_position(memory) | memory->offset) % device->info.alignment == 0)
        return RIFFLE_OK;
    block->allocator.release(block->allocator.context, device, *memory);
    return riffle_fail(
        RIFFLE_ERROR_ARGUMENT,
        "the allocator of %s must give %zu bytes of one of its memory kinds, aligned to %zu",
        device->info.name, bytes, device->info.alignment);
}

static riffle_status allocate_block(riffle_device *device, size_t bytes, riffle_allocator usual,
                                    riffle_block *block)
{
    *block = (riffle_block){0};
    if (bytes == 0) return RIFFLE_OK;
    const riffle_device_memory *state = lock(device);
    riffle_allocator users = state->allocator.allocate ? state->allocator : global_allocator;
    unlock();
    block->allocator = users.allocate ? users : usual;
    riffle_status status = users.allocate ? allocate_from_user(device, bytes, block)
                                          : usual.allocate(NULL, device, bytes, &block->memory);
    if (status != RIFFLE_OK) *block = (riffle_block){0};
    return status;
}

riffle_status riffle_block_allocate(riffle_device *device, size_t bytes, riffle_block *block)
{
    return allocate_block(device, bytes, *riffle_caching_allocator(), block);
}

riffle_status riffle_block_allocate_uncached(riffle_device *device, size_t bytes,
                                             riffle_block *block)
{
    return allocate_block(device, bytes,
                          (riffle_allocator){allocate_or_make_room, system_release, NULL}, block);
}

void riffle_block_release(riffle_device *device, riffle_block *block)
{
    if (!block->allocator.release) return;
    block->allocator.release(block->allocator.context, device, block->memory);
    *block = (riffle_block){0};
}

void *riffle_cached_malloc(size_t bytes)
{
    riffle_memory memory;
    return caching_allocate(NULL, riffle_cpu_device(), class_bytes(bytes), &memory) == RIFFLE_OK
               ? memory.handle
               : NULL;
}

void riffle_cached_free(void *pointer, size_t bytes)
{
    caching_release(NULL, riffle_cpu_device(),
                    (riffle_memory){RIFFLE_MEMORY_HOST, pointer, 0, class_bytes(bytes)});
}
