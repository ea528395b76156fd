/* What a job consists of, for those who keep it: queues that run it later, and graphs. */
#ifndef RIFFLE_BACKEND_LAYOUT_H
#define RIFFLE_BACKEND_LAYOUT_H

#include "backend/operation.h"

typedef struct riffle_visitor {
    void (*address)(struct riffle_visitor *self, riffle_address *address);
    /* For memory of the caller's that the job points to. Returns where it is from now on. */
    void *(*list)(struct riffle_visitor *self, const void *items, size_t bytes);
} riffle_visitor;

typedef struct riffle_layout {
    size_t bytes;
    /* Shows the visitor every address and list. It writes only to the job and to what `list` has
     * returned. */
    void (*visit)(void *job, riffle_visitor *visitor);
} riffle_layout;

extern const riffle_layout *const riffle_layouts[RIFFLE_OP_COUNT];

static inline void riffle_visit_all(riffle_visitor *visitor, riffle_address *const *addresses,
                                    size_t count)
{
    for (size_t i = 0; i < count; i++)
        visitor->address(visitor, addresses[i]);
}

#define VISIT_ADDRESSES(visitor, ...)                            \
    riffle_visit_all(visitor, (riffle_address *[]){__VA_ARGS__}, \
                     COUNT_OF(((riffle_address *[]){__VA_ARGS__})))

/* Graphs compare jobs by their bytes and build anew if those differ, so a visit clears the padding
 * from a field up to whatever is next. GCC 12's own __builtin_clear_padding also clears data. */
#define CLEAR_PADDING(field, next) \
    memset(&(field) + 1, 0, (size_t)((char *)(next) - (char *)(&(field) + 1)))

/* The room that a copy of an operation needs, for its job, the job's lists and its overrides; and
 * that copy. */
size_t riffle_operation_bytes(const riffle_operation *operation);
riffle_operation riffle_copy_operation(void *room, const riffle_operation *operation);

#endif
