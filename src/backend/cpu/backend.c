/* The CPU back end. Its queue runs work as it arrives and only holds back the faults. */
#include "backend/cpu/cpu.h"
#include "backend/queue.h"

#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)

static riffle_status allocate(riffle_device *device, size_t bytes, void **memory)
{
    (void)device;
    bool huge = bytes >= 2 * HUGE_PAGE;
    if (posix_memalign(memory, huge ? HUGE_PAGE : CACHE_LINE, bytes) != 0)
        return riffle_fail_memory(bytes);
    if (huge) madvise(*memory, bytes, MADV_HUGEPAGE);
    return RIFFLE_OK;
}

static void release(riffle_device *device, void *memory)
{
    (void)device;
    free(memory);
}

static riffle_status write_bytes(riffle_device *device, riffle_address to, const void *from,
                                 size_t bytes)
{
    (void)device;
    memmove(riffle_host_pointer(to), from, bytes);
    return RIFFLE_OK;
}

static riffle_status read_bytes(riffle_device *device, void *to, riffle_address from, size_t bytes)
{
    return write_bytes(device, (riffle_address){to, 0}, riffle_host_pointer(from), bytes);
}

static riffle_status succeed(riffle_queue *queue) { return (void)queue, RIFFLE_OK; }
static void close_queue(riffle_queue *queue) { (void)queue; }

riffle_status riffle_cpu_report(riffle_queue *queue, riffle_status fault)
{
    if (!queue) return fault;
    riffle_error_keep(&queue->fault, fault);
    return RIFFLE_OK;
}

const riffle_backend riffle_cpu_backend = {
    .kernels = {[RIFFLE_OP_COPY] = &riffle_cpu_copy, [RIFFLE_OP_MERGE] = &riffle_cpu_merge},
    .queue_bytes = sizeof(riffle_queue),
    .allocate = allocate,
    .release = release,
    .write = write_bytes,
    .read = read_bytes,
    .open_queue = succeed,
    .close_queue = close_queue,
    .drain = succeed,
};
