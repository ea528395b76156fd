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

/* The bytes of a copy of the job with its lists, and that copy. */
size_t riffle_job_bytes(riffle_opcode code, const void *job);
void riffle_copy_job_to(void *room, riffle_opcode code, const void *job);

#endif
