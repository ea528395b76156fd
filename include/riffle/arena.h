/* Arenas: host memory for many small objects that all end together.
 *
 * Each thread allocates from its own buffer (a thread-local allocation buffer, or TLAB), inline and
 * without a lock, and refills it from the shared arena. A reset frees everything and ends an epoch;
 * each buffer's size is then estimated anew. */
#ifndef RIFFLE_ARENA_H
#define RIFFLE_ARENA_H

#include <riffle/status.h>

#include <stddef.h>

typedef struct riffle_arena riffle_arena;

/* Objects are aligned to this, and their sizes are rounded up to it. */
#define RIFFLE_ARENA_ALIGNMENT 16

typedef enum riffle_arena_policy {
    RIFFLE_ARENA_VOLUME, /* sizes buffers by how much a thread allocates in an epoch */
    RIFFLE_ARENA_FILL    /* sizes them by how full they were */
} riffle_arena_policy;

/* A null pointer, or 0 in any field, means the default. */
typedef struct riffle_arena_options {
    riffle_arena_policy policy;
    size_t initial_bytes; /* 4096; for FILL, also the floor */
    size_t ceiling_bytes; /* 1 GiB; for FILL, 16384 */
    double growth_limit;  /* for FILL: 2 */
    double weight;        /* for FILL: 0.5 */
    double desired_fill;  /* for FILL: 0.9 */
} riffle_arena_options;

/* The fields are private. Only the thread that attached it may use it. */
typedef struct riffle_tlab {
    char *cursor, *limit;
} riffle_tlab;

RIFFLE_API riffle_status riffle_arena_create(const riffle_arena_options *options,
                                             riffle_arena **arena);

/* This thread's buffer, the same on every call. Null if memory ran out. */
RIFFLE_API riffle_tlab *riffle_arena_attach(riffle_arena *arena);

/* For a thread that is done with the arena. Its objects live until the next reset. */
RIFFLE_API void riffle_tlab_detach(riffle_tlab *tlab);

/* What riffle_tlab_alloc calls when the buffer has no room. */
RIFFLE_API void *riffle_tlab_alloc_slowly(riffle_tlab *tlab, size_t bytes);

/* Uninitialized memory. Null, with riffle_last_error() set, if there is none left. */
static inline void *riffle_tlab_alloc(riffle_tlab *tlab, size_t bytes)
{
    char *object = tlab->cursor;
    /* A size of 0 wraps around, and so takes the slow path. */
    if (__builtin_expect(bytes - 1 >= (size_t)(tlab->limit - object), 0))
        return riffle_tlab_alloc_slowly(tlab, bytes);
    tlab->cursor =
        object + ((bytes + RIFFLE_ARENA_ALIGNMENT - 1) & ~(size_t)(RIFFLE_ARENA_ALIGNMENT - 1));
    return object;
}

/* No thread may be allocating during these three. Buffers stay valid across a reset. */
RIFFLE_API void riffle_arena_reset(riffle_arena *arena);
RIFFLE_API void riffle_arena_destroy(riffle_arena *arena);

/* Of the current epoch, as if it ended now. */
typedef struct riffle_arena_statistics {
    size_t buffer_bytes; /* the size of the next refill */
    size_t refills;
    size_t bypasses;        /* objects that went past the buffer, straight to the arena */
    size_t allocated_bytes; /* in objects, bypasses included */
    size_t wasted_bytes;    /* left unused in buffers */
    size_t reserved_bytes;  /* what the whole arena holds */
} riffle_arena_statistics;

/* Sums over the attached threads. */
RIFFLE_API riffle_arena_statistics riffle_arena_measure(riffle_arena *arena);

/* One thread's, at any time. */
RIFFLE_API riffle_arena_statistics riffle_tlab_measure(const riffle_tlab *tlab);

#endif
