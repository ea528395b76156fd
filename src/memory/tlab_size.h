/* The policies that size a thread's allocation buffer. docs/memory.md gives their rules. */
#ifndef RIFFLE_MEMORY_TLAB_SIZE_H
#define RIFFLE_MEMORY_TLAB_SIZE_H

#include "base/status.h"

#include <riffle/arena.h>

#define RIFFLE_REMEMBERED_EPOCHS 5

/* A value for each recent epoch, the latest first. */
typedef struct riffle_history {
    size_t values[RIFFLE_REMEMBERED_EPOCHS];
    bool started;
} riffle_history;

void riffle_history_add(riffle_history *history, size_t value);

typedef struct riffle_tlab_size {
    const riffle_arena_options *options; /* with the defaults filled in */
    float size;
    float average_fill;
    bool has_sample;
    riffle_history volumes;
    size_t first_size; /* of an epoch's first buffer, if that is larger */
} riffle_tlab_size;

riffle_status riffle_arena_options_complete(riffle_arena_options *options);

riffle_tlab_size riffle_tlab_size_start(const riffle_arena_options *options);

/* The size of the next buffer, given what the thread has allocated in this epoch. */
size_t riffle_tlab_size_read(const riffle_tlab_size *policy, size_t volume);

/* Whether a buffer may be retired, if that brings the epoch's waste to `waste`. */
bool riffle_tlab_may_waste(const riffle_tlab_size *policy, size_t waste, size_t volume);

void riffle_tlab_size_sample(riffle_tlab_size *policy, size_t used, size_t capacity);
void riffle_tlab_size_end_epoch(riffle_tlab_size *policy, size_t volume);

#endif
