/* What sort and top-k share on the CPU. */
#ifndef RIFFLE_CPU_SORT_H
#define RIFFLE_CPU_SORT_H

#include "backend/cpu/quicksort.h"

typedef struct riffle_sort_tuning {
    size_t block_bytes;
    size_t counting_keys; /* from which narrow keys are counted */
    size_t threads;
    size_t *counts; /* riffle_counting_bytes for each thread, if `counting_keys` can be reached */
} riffle_sort_tuning;

/* The width of what is sorted: slots, or the keys themselves if they carry nothing. */
static inline size_t riffle_sorted_bytes(const riffle_sort_job *job)
{
    return job->indices.memory || job->value_bytes ? sizeof(uint64_t) : job->columns->order.bytes;
}

/* sort_keys.c */

riffle_survey riffle_survey_keys(const riffle_order *order, const char *keys, size_t count,
                                 size_t threads);

/* Of keys without specials. It notices those that are in reverse, or begin in order. */
void riffle_sort_plain_keys(const riffle_sort_tuning *tuning, const riffle_key_range *range);

/* At least one, stably. For floats, `scratch` has room for the keys and a vector. */
void riffle_sort_keys(const riffle_sort_tuning *tuning, const riffle_order *order, const char *from,
                      char *to, size_t count, char *scratch);

/* The same for each of several rows of up to RIFFLE_SHORT_ROW. */
void riffle_sort_short_rows(const riffle_sort_tuning *tuning, const riffle_order *order,
                            const char *from, char *to, size_t rows, size_t length, char *scratch);

/* sorted_head.c */

#define RIFFLE_LEAST_CHECKED_FOR_ORDER 256

/* How many of the first keys are in order, or 0 if those are under a third. */
size_t riffle_sorted_head(const riffle_order *order, const char *keys, size_t count);

/* Whether they never rise, and do fall. It may miss those that start with NaNs. */
bool riffle_is_reversed(const riffle_order *order, const char *keys, size_t count);

/* Gives keys begin..end, in `room` or elsewhere. */
typedef const char *riffle_head_reader(const void *source, size_t begin, size_t end, char *room);

/* Merges `head` keys with those that lie sorted in `to`, from there up to `count`. */
void riffle_merge_head(const riffle_order *order, riffle_head_reader *read, const void *source,
                       size_t head, char *to, size_t count);

/* counting.c, for keys of one or two bytes */

static inline size_t riffle_counting_bytes(size_t key_bytes)
{
    return sizeof(size_t) << 8 * key_bytes;
}

static inline bool riffle_is_counted(const riffle_sort_tuning *tuning, const riffle_order *order,
                                     size_t count)
{
    return order->bytes <= 2 && count >= tuning->counting_keys;
}

/* Of keys without specials. */
void riffle_count_keys(const riffle_sort_tuning *tuning, const riffle_key_range *range);

/* Writes the indices of the stably sorted keys, as slots without key bits. */
void riffle_count_indices(const riffle_sort_tuning *tuning, const riffle_order *order,
                          const char *keys, size_t count, char *slots);

/* arrange.c */

/* Elements first.. of some columns: several short rows, or one of any length. */
typedef struct riffle_arrangement {
    const riffle_sort_column *columns;
    size_t column_count, first, rows, length;
    char *slots; /* one per element; it needs no alignment */

    riffle_slot_format format; /* set by riffle_arrange */
    bool holds_keys;           /* the slots determine the first column's bits */
} riffle_arrangement;

/* Fills the slots so that their indices, which count from `first`, sort each row stably. */
void riffle_arrange(const riffle_sort_tuning *tuning, riffle_arrangement *arrangement);

/* to[i * to_stride] = items[index of slots[i]]. `to` may be the slots, with their stride. */
void riffle_gather(const char *slots, unsigned index_bits, size_t count, const char *items,
                   size_t item_bytes, char *to, size_t to_stride, size_t threads);

/* segments.c */

/* Several short rows, or one row or segment. */
typedef struct riffle_batch {
    size_t segment, first, rows, length;
    size_t worker;       /* below the number of threads; no other runs at once with the same */
    size_t worker_first; /* the elements from here to the batch's end are this worker's */
    size_t threads;      /* that the batch may use */
} riffle_batch;

/* The most slots in a batch of short rows. */
#define RIFFLE_BATCH_KEYS 2048

/* Checks the offsets, and then visits every element once. */
riffle_status riffle_for_each_batch(const riffle_sort_job *job, size_t threads, size_t thread_bytes,
                                    void (*visit)(void *context, const riffle_batch *batch),
                                    void *context);

#endif
