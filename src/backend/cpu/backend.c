/* The CPU back end. Its queue has only the backlog, and holds back the faults. */
#include "backend/cpu/cpu.h"
#include "backend/cpu/matmul.h"
#include "backend/queue.h"
#include "backend/sorted.h"

#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)

/* A block of a huge page or more is mapped by itself: it gets huge pages, and goes back to the
 * system when it is released. */
static void *map_huge(size_t bytes)
{
    char *mapping =
        mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return NULL;
    size_t before = -(uintptr_t)mapping % HUGE_PAGE;
    if (before) munmap(mapping, before);
    munmap(mapping + before + bytes, HUGE_PAGE - before);
    madvise(mapping + before, bytes, MADV_HUGEPAGE);
    return mapping + before;
}

/* A multiple of every page size in use. */
static size_t mapped_bytes(const riffle_memory *memory) { return round_up(memory->bytes, 65536); }

static riffle_status allocate(riffle_device *device, riffle_memory *memory)
{
    (void)device;
    memory->kind = RIFFLE_MEMORY_HOST;
    if (memory->bytes >= HUGE_PAGE)
        memory->handle = map_huge(mapped_bytes(memory));
    else if (posix_memalign(&memory->handle, CACHE_LINE, memory->bytes) != 0)
        memory->handle = NULL;
    return memory->handle ? RIFFLE_OK : riffle_fail_memory(memory->bytes);
}

static void release(riffle_device *device, const riffle_memory *memory)
{
    (void)device;
    if (memory->bytes >= HUGE_PAGE)
        munmap(memory->handle, mapped_bytes(memory));
    else
        free(memory->handle);
}

static riffle_status adopt(riffle_device *device, riffle_memory *memory, bool *read_only)
{
    return (void)device, (void)memory, (void)read_only, RIFFLE_OK;
}

static void disown(riffle_device *device, const riffle_memory *memory)
{
    (void)device, (void)memory;
}

static riffle_status map(riffle_device *device, riffle_queue *queue, riffle_mapping *mapping)
{
    (void)device, (void)queue;
    mapping->pointer = riffle_host_pointer(mapping->address);
    return RIFFLE_OK;
}

static riffle_status no_context(riffle_device *device, void **context)
{
    return (void)device, *context = NULL, RIFFLE_OK;
}

static riffle_status open_queue(riffle_queue *queue)
{
    return queue->borrowed ? riffle_fail(RIFFLE_ERROR_ARGUMENT, "the CPU has no queues to share")
                           : RIFFLE_OK;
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

extern const riffle_kernel riffle_cpu_user, riffle_cpu_fused;

const riffle_backend riffle_cpu_backend = {
    .kernels = {[RIFFLE_OP_COPY] = &riffle_cpu_copy,
                [RIFFLE_OP_MATMUL] = &riffle_cpu_matmul,
                [RIFFLE_OP_MERGE] = &riffle_cpu_merge,
                [RIFFLE_OP_SORT] = &riffle_cpu_sort,
                [RIFFLE_OP_TOP_K] = &riffle_cpu_top_k,
                [RIFFLE_OP_SEARCH] = &riffle_cpu_search,
                [RIFFLE_OP_SETS] = &riffle_cpu_sets,
                [RIFFLE_OP_JOIN] = &riffle_cpu_join,
                [RIFFLE_OP_RUNS] = &riffle_cpu_runs,
                [RIFFLE_OP_COMPARE_SORT] = &riffle_cpu_compare_sort,
                [RIFFLE_OP_CALIBRATE] = &riffle_cpu_quantize,
                [RIFFLE_OP_QUANTIZE] = &riffle_cpu_quantize,
                [RIFFLE_OP_DEQUANTIZE] = &riffle_cpu_quantize,
                [RIFFLE_OP_ELEMENTWISE] = &riffle_cpu_elementwise,
                [RIFFLE_OP_REDUCE] = &riffle_cpu_reduce,
                [RIFFLE_OP_SCAN] = &riffle_cpu_scan,
                [RIFFLE_OP_SELECT] = &riffle_cpu_select,
                [RIFFLE_OP_TAKE] = &riffle_cpu_take,
                [RIFFLE_OP_HISTOGRAM] = &riffle_cpu_histogram,
                [RIFFLE_OP_USER] = &riffle_cpu_user,
                [RIFFLE_OP_FUSED] = &riffle_cpu_fused},
    .queue_bytes = sizeof(riffle_queue),
    .allocate = allocate,
    .release = release,
    .adopt = adopt,
    .disown = disown,
    .map = map,
    .unmap = map,
    .context = no_context,
    .write = write_bytes,
    .read = read_bytes,
    .open_queue = open_queue,
    .close_queue = close_queue,
    .drain = succeed,
};
