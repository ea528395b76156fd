/* Buffers that share memory because they are needed at different times. */
#ifndef RIFFLE_GROUP_H
#define RIFFLE_GROUP_H

#include <riffle/tensor.h>

/* Live from `begin` up to but not including `end`, in any unit of time. */
typedef struct riffle_lifetime {
    int64_t begin, end;
    size_t bytes;
    size_t alignment; /* a power of two; 0 means 1 */
} riffle_lifetime;

#define RIFFLE_MAX_PLANNED ((size_t)1 << 22)

/* Gives each buffer an offset so that no two that are live together overlap, and reports the size
 * of the whole. With `seconds` of 0 it is quick and always gives the same plan. Otherwise it goes
 * on to search for a smaller one for that long, or until it knows that none exists. */
RIFFLE_API riffle_status riffle_plan_memory(const riffle_lifetime *buffers, size_t count,
                                            double seconds, size_t *offsets, size_t *total_bytes);

/* Tensors that live in one block. The order of calls is: create, add each tensor, perhaps plan, and
 * then acquire and release around each run. One thread uses a group at a time. */
typedef struct riffle_group riffle_group;

RIFFLE_API riffle_status riffle_group_create(riffle_device *device, riffle_group **group);

/* The tensor is described but not allocated. It stays a member for as long as it exists. */
RIFFLE_API riffle_status riffle_group_add(riffle_group *group, riffle_tensor *tensor, int64_t begin,
                                          int64_t end);

/* As riffle_plan_memory. `bytes` may be null. */
RIFFLE_API riffle_status riffle_group_plan(riffle_group *group, double seconds, size_t *bytes);

/* Gives all members memory, with unspecified contents, after a quick plan if there is none. */
RIFFLE_API riffle_status riffle_group_acquire(riffle_group *group);

/* Waits for the work queued on the members and gives the block back. */
RIFFLE_API riffle_status riffle_group_release(riffle_group *group);

/* A block that is still acquired lasts as long as any member. Null is ignored. */
RIFFLE_API void riffle_group_destroy(riffle_group *group);

#endif
