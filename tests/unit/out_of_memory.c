/* Fails the first allocation of a scenario, then the second, and so on until it succeeds. It does
 * so once with a single failure and once with all later ones failing too. The scenario must succeed
 * or report that memory ran out, and must leave nothing allocated. */
#include "unit.h"

#include "base/status.h"

#include <dlpack/dlpack.h>
#include <errno.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for wrapped functions */
void *__real_malloc(size_t bytes), *__wrap_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes), *__wrap_calloc(size_t count, size_t bytes);
void *__real_realloc(void *memory, size_t bytes), *__wrap_realloc(void *memory, size_t bytes);
int __real_posix_memalign(void **memory, size_t alignment, size_t bytes);
int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes);
void __real_free(void *memory), __wrap_free(void *memory);

static long until_failure = -1, live, failures;
static bool lasting;

static bool allowed(void)
{
    if (until_failure-- != 0) return true;
    until_failure = lasting ? 0 : -1;
    failures++;
    return false;
}

static void *counted(void *memory) { return live += memory != NULL, memory; }

void *__wrap_malloc(size_t bytes) { return allowed() ? counted(__real_malloc(bytes)) : NULL; }
void *__wrap_calloc(size_t count, size_t bytes)
{
    return allowed() ? counted(__real_calloc(count, bytes)) : NULL;
}
void *__wrap_realloc(void *memory, size_t bytes)
{
    return !memory ? __wrap_malloc(bytes) : allowed() ? __real_realloc(memory, bytes) : NULL;
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    int error = allowed() ? __real_posix_memalign(memory, alignment, bytes) : ENOMEM;
    live += !error;
    return error;
}

void __wrap_free(void *memory)
{
    live -= memory != NULL;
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

#define THEN(call) (status = status == RIFFLE_OK ? (call) : status)

enum { RUNS = 20, RUN_KEYS = 4 };

static riffle_status merge_and_sort_strided(riffle_stream *stream, riffle_view keys,
                                            riffle_view out)
{
    int32_t host[RUNS * RUN_KEYS * 2] = {0};
    riffle_view runs[RUNS];
    TRY(riffle_upload(RIFFLE_VIEW(host, keys.shape[0]), keys));
    keys.shape[0] = RUN_KEYS;
    keys.strides[0] *= 2;
    for (size_t r = 0; r < RUNS; r++)
        runs[r] = keys;
    TRY(riffle_merge_many(stream, runs, RUNS, out, NULL));
    TRY(riffle_sort_pairs(stream, keys, riffle_view_slice(out, 0, RUN_KEYS), keys,
                          riffle_view_slice(out, 0, RUN_KEYS), NULL));
    riffle_view every_other = RIFFLE_VIEW(host, out.shape[0]);
    every_other.strides[0] *= 2;
    return riffle_download(out, every_other);
}

static riffle_status work_on_a_stream(riffle_device *device)
{
    riffle_stream *stream = NULL;
    riffle_tensor *keys = NULL, *out = NULL;
    riffle_view like = riffle_view_1d(RIFFLE_I32, NULL, (size_t)RUNS * RUN_KEYS);
    riffle_status status = riffle_stream_create(device, &stream);
    THEN(riffle_tensor_create(device, like, &keys));
    THEN(riffle_tensor_create(device, like, &out));
    THEN(merge_and_sort_strided(stream, riffle_tensor_view(keys), riffle_tensor_view(out)));
    riffle_tensor_destroy(keys);
    riffle_stream_destroy(stream);
    riffle_tensor_destroy(out);
    return status;
}

static riffle_status quantize_in_a_group(riffle_device *device)
{
    float host[4] = {1, 2, 3, 4};
    riffle_view matrix = riffle_view_nd(RIFFLE_F32, host, 2, (size_t[]){2, 2});
    riffle_stream *stream = NULL;
    riffle_group *group = NULL;
    riffle_tensor *tensors[6] = {0};
    struct DLManagedTensorVersioned *exported = NULL;
    void *mapped;
    riffle_status status = riffle_stream_create(device, &stream);
    THEN(riffle_group_create(device, &group));
    THEN(riffle_tensor_describe(device, matrix, 0, &tensors[0]));
    THEN(riffle_tensor_describe(device, riffle_view_nd(RIFFLE_U8, NULL, 2, matrix.shape), 0,
                                &tensors[1]));
    THEN(riffle_tensor_set_quantization(tensors[1], 1, NULL, NULL, 2));
    THEN(riffle_group_add(group, tensors[0], 0, 2));
    THEN(riffle_group_add(group, tensors[1], 1, 3));
    THEN(riffle_group_acquire(group));
    THEN(riffle_upload(matrix, riffle_tensor_view(tensors[0])));
    THEN(riffle_calibrate(stream, riffle_tensor_view(tensors[0]), riffle_tensor_view(tensors[1]),
                          NULL));
    THEN(riffle_quantize(stream, riffle_tensor_view(tensors[0]), riffle_tensor_view(tensors[1]),
                         NULL));
    THEN(riffle_tensor_swap_axes(tensors[1], 0, 1, &tensors[2]));
    THEN(riffle_tensor_transfer(tensors[2], device, &tensors[3]));
    THEN(riffle_tensor_import(device, riffle_tensor_memory(tensors[0]), matrix, NULL, &tensors[5]));
    THEN(riffle_tensor_to_dlpack(tensors[3], &exported));
    THEN(riffle_tensor_from_dlpack(exported, &tensors[4]));
    if (exported && !tensors[4]) exported->deleter(exported);
    THEN(riffle_tensor_map(stream, tensors[4], &mapped));
    for (size_t i = COUNT_OF(tensors); i-- > 0;)
        riffle_tensor_destroy(tensors[i]);
    riffle_group_destroy(group);
    riffle_stream_destroy(stream);
    return status;
}

static riffle_status fill_an_arena(riffle_device *device)
{
    (void)device;
    riffle_arena *arena;
    TRY(riffle_arena_create(NULL, &arena));
    riffle_tlab *tlab = riffle_arena_attach(arena);
    bool allocated = tlab != NULL;
    for (size_t i = 0; allocated && i < 300; i++)
        allocated = riffle_tlab_alloc(tlab, 10 * i) != NULL;
    riffle_arena_destroy(arena);
    return allocated ? RIFFLE_OK : RIFFLE_ERROR_MEMORY;
}

UNIT_TEST(on_the_cpu)
{
    fail_each_allocation(work_on_a_stream, "cpu");
    fail_each_allocation(quantize_in_a_group, "cpu");
    fail_each_allocation(fill_an_arena, "cpu");
}

UNIT_TEST(on_opencl)
{
#ifdef __SANITIZE_THREAD__
    print_message("the OpenCL driver is not built with the thread sanitizer\n");
    skip();
#endif
    fail_each_allocation(work_on_a_stream, "opencl");
    fail_each_allocation(quantize_in_a_group, "opencl");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(on_the_cpu), cmocka_unit_test(on_opencl)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
