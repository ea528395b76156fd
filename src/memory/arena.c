/* The arena carves buffers and large objects out of chunks, under a lock. A reset rewinds the
 * chunks and gives back those that recent epochs have not needed.
 *
 * Under AddressSanitizer the inline path is kept closed, and the slow path lays objects out with
 * poisoned gaps in a buffer of twice the size. The accounts are the same either way. */
#include "backend/allocator.h"
#include "base/poison.h"
#include "base/view.h"
#include "memory/tlab_size.h"

#include <pthread.h>
#include <stdlib.h>

enum { LEAST_CHUNK_BYTES = 65536, GAP = RIFFLE_ARENA_ALIGNMENT };

typedef struct arena_chunk {
    struct arena_chunk *next;
    riffle_block block;
    size_t bytes, used;
} arena_chunk;

typedef struct thread_buffer {
    riffle_tlab tlab;
    struct thread_buffer *next;
    riffle_arena *arena;
    pthread_t thread;
    size_t capacity;
    size_t guarded_room; /* under the sanitizer, what `tlab` would show */
    riffle_tlab_size policy;
    riffle_arena_statistics counts; /* without the current buffer */
} thread_buffer;

struct riffle_arena {
    riffle_arena_options options;
    pthread_mutex_t mutex; /* guards the rest */
    arena_chunk *chunks;
    size_t reserved, carved;
    riffle_history needs;
    thread_buffer *buffers;
};

riffle_status riffle_arena_create(const riffle_arena_options *options, riffle_arena **arena)
{
    if (!arena) return riffle_fail(RIFFLE_ERROR_ARGUMENT, "arena_create: arena is null");
    *arena = NULL;
    riffle_arena_options complete = options ? *options : (riffle_arena_options){0};
    TRY(riffle_arena_options_complete(&complete));
    *arena = calloc(1, sizeof **arena);
    if (!*arena) return riffle_fail_memory(sizeof **arena);
    (*arena)->options = complete;
    pthread_mutex_init(&(*arena)->mutex, NULL);
    return RIFFLE_OK;
}

static char *start_of(const arena_chunk *chunk)
{
    return riffle_host_pointer(riffle_block_address(&chunk->block));
}

/* Each is half as large as all before it, so there are few. */
static arena_chunk *add_chunk(riffle_arena *arena, arena_chunk **link, size_t bytes)
{
    arena_chunk *chunk = calloc(1, sizeof *chunk);
    if (!chunk) return (void)riffle_fail_memory(bytes), NULL;
    chunk->bytes = max_size(max_size(bytes, arena->reserved / 2), LEAST_CHUNK_BYTES);
    if (riffle_block_allocate_uncached(riffle_cpu_device(), chunk->bytes, &chunk->block) !=
        RIFFLE_OK) {
        free(chunk);
        return NULL;
    }
    poison(start_of(chunk), chunk->bytes);
    arena->reserved += chunk->bytes;
    return *link = chunk;
}

static void remove_chunk(riffle_arena *arena, arena_chunk **link)
{
    arena_chunk *chunk = *link;
    *link = chunk->next;
    arena->reserved -= chunk->bytes;
    unpoison(start_of(chunk), chunk->bytes);
    riffle_block_release(riffle_cpu_device(), &chunk->block);
    free(chunk);
}

/* Whole cache lines, so that two threads never share one. */
static char *carve(riffle_arena *arena, size_t bytes)
{
    bytes = round_up(bytes, CACHE_LINE);
    pthread_mutex_lock(&arena->mutex);
    arena_chunk **link = &arena->chunks;
    while (*link && (*link)->bytes - (*link)->used < bytes)
        link = &(*link)->next;
    arena_chunk *chunk = *link ? *link : add_chunk(arena, link, bytes);
    char *piece = NULL;
    if (chunk) {
        piece = start_of(chunk) + chunk->used;
        chunk->used += bytes;
        arena->carved += bytes;
    }
    pthread_mutex_unlock(&arena->mutex);
    return piece;
}

static void rewind_chunks(riffle_arena *arena)
{
    riffle_history_add(&arena->needs, arena->carved);
    size_t need = 0;
    for (size_t age = 0; age < RIFFLE_REMEMBERED_EPOCHS; age++)
        need = max_size(need, arena->needs.values[age]);
    size_t allowance = need ? 2 * need + LEAST_CHUNK_BYTES : 0;
    arena->carved = 0;
    for (arena_chunk **link = &arena->chunks; *link;) {
        arena_chunk *chunk = *link;
        if (chunk->bytes > allowance && chunk->used < chunk->bytes / 4) {
            remove_chunk(arena, link);
            continue;
        }
        allowance -= min_size(allowance, chunk->bytes);
        poison(start_of(chunk), chunk->used);
        chunk->used = 0;
        link = &chunk->next;
    }
}

riffle_tlab *riffle_arena_attach(riffle_arena *arena)
{
    if (!arena) return riffle_set_error("arena_attach: arena is null"), NULL;
    pthread_mutex_lock(&arena->mutex);
    thread_buffer *buffer = arena->buffers;
    while (buffer && !pthread_equal(buffer->thread, pthread_self()))
        buffer = buffer->next;
    void *memory;
    if (!buffer && posix_memalign(&memory, CACHE_LINE, round_up(sizeof *buffer, CACHE_LINE)) == 0) {
        buffer = memory;
        *buffer = (thread_buffer){.next = arena->buffers,
                                  .arena = arena,
                                  .thread = pthread_self(),
                                  .policy = riffle_tlab_size_start(&arena->options)};
        arena->buffers = buffer;
    }
    pthread_mutex_unlock(&arena->mutex);
    return buffer ? &buffer->tlab : ((void)riffle_fail_memory(sizeof *buffer), NULL);
}

void riffle_tlab_detach(riffle_tlab *tlab)
{
    thread_buffer *buffer = (thread_buffer *)tlab;
    if (!buffer) return;
    pthread_mutex_lock(&buffer->arena->mutex);
    thread_buffer **link = &buffer->arena->buffers;
    while (*link != buffer)
        link = &(*link)->next;
    *link = buffer->next;
    pthread_mutex_unlock(&buffer->arena->mutex);
    free(buffer);
}

static size_t room_in(const thread_buffer *buffer)
{
    return (size_t)(buffer->tlab.limit - buffer->tlab.cursor) + buffer->guarded_room;
}

static riffle_arena_statistics counts_so_far(const thread_buffer *buffer)
{
    riffle_arena_statistics counts = buffer->counts;
    counts.allocated_bytes += buffer->capacity - room_in(buffer);
    counts.wasted_bytes += room_in(buffer);
    counts.buffer_bytes = riffle_tlab_size_read(&buffer->policy, counts.allocated_bytes);
    return counts;
}

static void retire(thread_buffer *buffer)
{
    riffle_tlab_size_sample(&buffer->policy, buffer->capacity - room_in(buffer), buffer->capacity);
    buffer->counts = counts_so_far(buffer);
    buffer->tlab = (riffle_tlab){0};
    buffer->capacity = buffer->guarded_room = 0;
}

static bool refill(thread_buffer *buffer, size_t capacity)
{
    bool guarded = under_address_sanitizer();
    char *start = carve(buffer->arena, guarded ? 2 * capacity : capacity);
    if (!start) return false;
    retire(buffer);
    buffer->tlab = (riffle_tlab){start, guarded ? start : start + capacity};
    buffer->guarded_room = guarded ? capacity : 0;
    buffer->capacity = capacity;
    buffer->counts.refills++;
    return true;
}

static char *take_from_buffer(thread_buffer *buffer, size_t size)
{
    char *object = buffer->tlab.cursor;
    buffer->tlab.cursor += size;
    if (under_address_sanitizer()) {
        buffer->tlab.limit = buffer->tlab.cursor += GAP;
        buffer->guarded_room -= size;
    }
    return object;
}

static char *take_from_arena(thread_buffer *buffer, size_t size)
{
    char *object = carve(buffer->arena, size + (under_address_sanitizer() ? GAP : 0));
    buffer->counts.bypasses += object != NULL;
    buffer->counts.allocated_bytes += object ? size : 0;
    return object;
}

static char *take(thread_buffer *buffer, size_t size)
{
    if (size <= room_in(buffer)) return take_from_buffer(buffer, size);
    riffle_arena_statistics counts = counts_so_far(buffer);
    size_t capacity = counts.buffer_bytes / RIFFLE_ARENA_ALIGNMENT * RIFFLE_ARENA_ALIGNMENT;
    if (size > capacity ||
        !riffle_tlab_may_waste(&buffer->policy, counts.wasted_bytes, counts.allocated_bytes))
        return take_from_arena(buffer, size);
    return refill(buffer, capacity) ? take_from_buffer(buffer, size) : NULL;
}

void *riffle_tlab_alloc_slowly(riffle_tlab *tlab, size_t bytes)
{
    if (bytes > RIFFLE_MAX_BYTES) return (void)riffle_fail_memory(bytes), NULL;
    char *object =
        take((thread_buffer *)tlab, round_up(max_size(bytes, 1), RIFFLE_ARENA_ALIGNMENT));
    if (object) unpoison(object, bytes);
    return object;
}

void riffle_arena_reset(riffle_arena *arena)
{
    if (!arena) return;
    pthread_mutex_lock(&arena->mutex);
    for (thread_buffer *buffer = arena->buffers; buffer; buffer = buffer->next) {
        retire(buffer);
        riffle_tlab_size_end_epoch(&buffer->policy, buffer->counts.allocated_bytes);
        buffer->counts = (riffle_arena_statistics){0};
    }
    rewind_chunks(arena);
    pthread_mutex_unlock(&arena->mutex);
}

void riffle_arena_destroy(riffle_arena *arena)
{
    if (!arena) return;
    for (thread_buffer *buffer = arena->buffers, *next; buffer; buffer = next) {
        next = buffer->next;
        free(buffer);
    }
    while (arena->chunks)
        remove_chunk(arena, &arena->chunks);
    pthread_mutex_destroy(&arena->mutex);
    free(arena);
}

riffle_arena_statistics riffle_tlab_measure(const riffle_tlab *tlab)
{
    const thread_buffer *buffer = (const thread_buffer *)tlab;
    if (!buffer) return (riffle_arena_statistics){0};
    riffle_arena_statistics counts = counts_so_far(buffer);
    pthread_mutex_lock(&buffer->arena->mutex);
    counts.reserved_bytes = buffer->arena->reserved;
    pthread_mutex_unlock(&buffer->arena->mutex);
    return counts;
}

riffle_arena_statistics riffle_arena_measure(riffle_arena *arena)
{
    riffle_arena_statistics sum = {0};
    if (!arena) return sum;
    pthread_mutex_lock(&arena->mutex);
    sum.reserved_bytes = arena->reserved;
    for (const thread_buffer *buffer = arena->buffers; buffer; buffer = buffer->next) {
        riffle_arena_statistics counts = counts_so_far(buffer);
        sum.buffer_bytes += counts.buffer_bytes;
        sum.refills += counts.refills;
        sum.bypasses += counts.bypasses;
        sum.allocated_bytes += counts.allocated_bytes;
        sum.wasted_bytes += counts.wasted_bytes;
    }
    pthread_mutex_unlock(&arena->mutex);
    return sum;
}
