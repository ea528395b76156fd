/* Fails the first allocation of a scenario, then the second, and so on until it succeeds. It does
 * so once with a single failure and once with all later ones failing too. The scenario must succeed
 * or report that memory ran out, and must leave nothing allocated. */
#ifndef RIFFLE_TESTS_FAILING_ALLOCATIONS_H
#define RIFFLE_TESTS_FAILING_ALLOCATIONS_H

#include "unit.h"

#include <errno.h>
#include <stdatomic.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for wrapped functions */
void *__real_malloc(size_t bytes), *__wrap_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes), *__wrap_calloc(size_t count, size_t bytes);
void *__real_realloc(void *memory, size_t bytes), *__wrap_realloc(void *memory, size_t bytes);
int __real_posix_memalign(void **memory, size_t alignment, size_t bytes);
int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes);
void __real_free(void *memory), __wrap_free(void *memory);

/* A stream allocates on other threads too. */
static _Atomic long until_failure = -1, live, failures;
static _Atomic bool lasting;

static bool allowed(void)
{
    if (until_failure-- != 0) return true;
    until_failure = lasting ? 0 : -1;
    failures++;
    return false;
}

/* By address, since some of what Riffle frees was allocated within libc. */
static void *_Atomic blocks[4096];

static bool replace_block(void *old, void *new)
{
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        if (blocks[i] == old && atomic_compare_exchange_strong(&blocks[i], &(void *){old}, new))
            return true;
    return false;
}

static void *counted(void *memory)
{
    if (!memory) return NULL;
    if (!replace_block(NULL, memory)) abort();
    live++;
    return memory;
}

static void uncount(void *memory)
{
    if (memory && replace_block(memory, NULL)) live--;
}

void *__wrap_malloc(size_t bytes) { return allowed() ? counted(__real_malloc(bytes)) : NULL; }
void *__wrap_calloc(size_t count, size_t bytes)
{
    return allowed() ? counted(__real_calloc(count, bytes)) : NULL;
}
void *__wrap_realloc(void *memory, size_t bytes)
{
    if (!allowed()) return NULL;
    uncount(memory);
    return counted(__real_realloc(memory, bytes));
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    int error = allowed() ? __real_posix_memalign(memory, alignment, bytes) : ENOMEM;
    if (!error) counted(*memory);
    return error;
}

void __wrap_free(void *memory)
{
    uncount(memory);
    __real_free(memory);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void empty_caches(riffle_device *device)
{
    riffle_empty_cache(device);
    riffle_empty_cache(riffle_device_at(0));
}

static void fail_each_allocation(riffle_status (*scenario)(riffle_device *),
                                 const char *device_name)
{
    riffle_device *device;
    assert_ok(riffle_device_find(device_name, &device));
    /* Tables and compiled kernels stay for good. */
    assert_ok(scenario(device));
    empty_caches(device);
    long before = live, refusals = 0;
    size_t used = riffle_device_memory_usage(device).used_bytes;
    for (long step = 0; step == 0 || failures; step++) {
        until_failure = step / 2;
        lasting = step % 2;
        failures = 0;
        riffle_status status = scenario(device);
        until_failure = -1;
        empty_caches(device);
        assert_int_equal(live, before);
        assert_int_equal(riffle_device_memory_usage(device).used_bytes, used);
        assert_true(status == RIFFLE_OK || (status == RIFFLE_ERROR_MEMORY && failures));
        refusals += status != RIFFLE_OK;
    }
    assert_true(refusals > 0);
}

#endif
