/* One thread's two-way merge, of any length. */
#ifndef RIFFLE_CPU_MERGE_SPAN_H
#define RIFFLE_CPU_MERGE_SPAN_H

#include "backend/cpu/cpu.h"

typedef struct riffle_merge_style {
    riffle_order order;
    size_t value_bytes; /* 0 without values */
    bool indices;       /* positions take the place of values, and keys are not written */
    bool verify;        /* if false, disorder may go unnoticed */
    size_t tile_keys;
    riffle_traffic traffic;
} riffle_merge_style;

/* Writes positions begin..end of the merge of one row; a run's capacity is its length. Returns
 * false, with the output unfinished, on meeting disorder. Spans that together cover the merge
 * notice all of it. */
bool riffle_merge_span(const riffle_merge_style *style, const riffle_run *a, const riffle_run *b,
                       const riffle_run *out, size_t begin, size_t end);

/* Elements begin..end of a run. */
static inline riffle_run riffle_run_part(const riffle_merge_style *style, const riffle_run *run,
                                         size_t begin, size_t end)
{
    return (riffle_run){.keys = riffle_advance(run->keys, begin * style->order.bytes),
                        .values = riffle_advance(run->values, begin * style->value_bytes),
                        .capacity = end - begin};
}

/* Whether the key at `index` may follow the one before it. */
static inline bool riffle_joins_in_order(const riffle_order *order, const char *keys, size_t index)
{
    return index == 0 || riffle_rank(order, keys, index - 1) <= riffle_rank(order, keys, index);
}

#endif
