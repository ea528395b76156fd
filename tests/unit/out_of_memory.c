/* Fails the first allocation of a scenario, then the second, and so on until it succeeds. Every
 * failure must be reported as one, and must leave nothing allocated. */
#include "unit.h"

#include "base/status.h"

#include <errno.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for wrapped functions */
void *__real_malloc(size_t bytes), *__wrap_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes), *__wrap_calloc(size_t count, size_t bytes);
void *__real_realloc(void *memory, size_t bytes), *__wrap_realloc(void *memory, size_t bytes);
int __real_posix_memalign(void **memory, size_t alignment, size_t bytes);
int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes);
void __real_free(void *memory), __wrap_free(void *memory);

static long until_failure = -1, live;

static bool allowed(void) { return until_failure-- != 0; }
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

static void fail_each_allocation(riffle_status (*scenario)(riffle_device *),
                                 const char *device_name)
{
    riffle_device *device;
    assert_ok(riffle_device_find(device_name, &device));
    /* Tables and compiled kernels stay for good. */
    assert_ok(scenario(device));
    for (long spared = 0;; spared++) {
        long before = live;
        until_failure = spared;
        riffle_status status = scenario(device);
        bool failed_one = until_failure < 0;
        until_failure = -1;
        assert_int_equal(live, before);
        assert_int_equal(status, failed_one ? RIFFLE_ERROR_MEMORY : RIFFLE_OK);
        if (failed_one) continue;
        assert_true(spared > 0);
        return;
    }
}

enum { RUNS = 20, RUN_KEYS = 4 };

static riffle_status merge_strided_runs(riffle_stream *stream, riffle_view keys, riffle_view out)
{
    int32_t host[RUNS * RUN_KEYS * 2] = {0};
    riffle_view runs[RUNS];
    TRY(riffle_upload(RIFFLE_VIEW(host, keys.shape[0]), keys));
    keys.shape[0] = RUN_KEYS;
    keys.strides[0] *= 2;
    for (size_t r = 0; r < RUNS; r++)
        runs[r] = keys;
    TRY(riffle_merge_many(stream, runs, RUNS, out, NULL));
    riffle_view every_other = RIFFLE_VIEW(host, out.shape[0]);
    every_other.strides[0] *= 2;
    return riffle_download(out, every_other);
}

static riffle_status merge_on_a_stream(riffle_device *device)
{
    riffle_stream *stream = NULL;
    riffle_tensor *keys = NULL, *out = NULL;
    riffle_view like = riffle_view_1d(RIFFLE_I32, NULL, (size_t)RUNS * RUN_KEYS);
    riffle_status status = riffle_stream_create(device, &stream);
    if (status == RIFFLE_OK) status = riffle_tensor_create(device, like, &keys);
    if (status == RIFFLE_OK) status = riffle_tensor_create(device, like, &out);
    if (status == RIFFLE_OK)
        status = merge_strided_runs(stream, riffle_tensor_view(keys), riffle_tensor_view(out));
    riffle_tensor_destroy(keys);
    riffle_stream_destroy(stream);
    riffle_tensor_destroy(out);
    return status;
}

UNIT_TEST(merging_on_the_cpu) { fail_each_allocation(merge_on_a_stream, "cpu"); }

UNIT_TEST(merging_on_opencl)
{
#ifdef __SANITIZE_THREAD__
    print_message("the OpenCL driver is not built with the thread sanitizer\n");
    skip();
#endif
    fail_each_allocation(merge_on_a_stream, "opencl");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(merging_on_the_cpu),
                                       cmocka_unit_test(merging_on_opencl)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
