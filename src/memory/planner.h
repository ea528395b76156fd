/* What the planner's two algorithms share. Time is cut into sections, one for each greatest set of
 * buffers that are live together, so two buffers conflict exactly if they share a section. */
#ifndef RIFFLE_MEMORY_PLANNER_H
#define RIFFLE_MEMORY_PLANNER_H

#include "base/status.h"

typedef struct riffle_span {
    uint32_t first, end; /* sections */
    size_t bytes;        /* not 0 */
    size_t alignment;    /* a power of two */
    size_t index;        /* among the caller's buffers */
} riffle_span;

typedef struct riffle_packing {
    const riffle_span *spans; /* in order of `first` */
    size_t count, sections;
    const size_t *loads; /* live bytes per section */
    size_t peak;         /* the greatest of them, which no plan can beat */

    size_t *offsets; /* the best plan so far, by span */
    size_t total;
} riffle_packing;

static inline size_t riffle_align(size_t offset, size_t alignment)
{
    return (offset + alignment - 1) & ~(alignment - 1);
}

/* Each replaces the plan by a smaller one, if it finds one. */
riffle_status riffle_pack_greedily(riffle_packing *packing);

/* Stops after `steps` elementary steps, unless that is before `deadline`, in monotonic_ns(). */
riffle_status riffle_pack_by_search(riffle_packing *packing, size_t steps, int64_t deadline);

#endif
