/* Laying out a kernel's scratch. The same function both measures it, from a null address, and
 * divides it. */
#ifndef RIFFLE_BACKEND_SCRATCH_H
#define RIFFLE_BACKEND_SCRATCH_H

#include "backend/operation.h"

static inline riffle_address riffle_carve(riffle_address *rest, size_t bytes)
{
    riffle_address piece = *rest;
    rest->offset += round_up(bytes, CACHE_LINE);
    return piece;
}

static inline void *riffle_carve_host(riffle_address *rest, size_t bytes)
{
    return riffle_host_pointer(riffle_carve(rest, bytes));
}

#endif
