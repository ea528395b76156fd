/* What only OpenCL has: kinds of memory to fall through, and a program's own context and queue. */
#include "unit.h"

#include "backend/gpu/opencl/api.h"

#include <math.h>

static riffle_opencl_device *device;
static riffle_opencl_api real;

static int find_device(void **state)
{
    (void)state;
    riffle_device *found;
    if (riffle_device_find("opencl", &found) != RIFFLE_OK) return -1;
    device = (riffle_opencl_device *)found;
    real = riffle_cl;
    return 0;
}

static cl_svm_mem_flags refused_flags;

static void *failing_shared(cl_context context, cl_svm_mem_flags flags, size_t bytes,
                            cl_uint alignment)
{
    return flags & refused_flags ? NULL : real.SVMAlloc(context, flags, bytes, alignment);
}

static cl_mem failing_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host,
                             cl_int *code)
{
    (void)context, (void)flags, (void)bytes, (void)host;
    *code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return NULL;
}

static riffle_tensor *tensor_of_kind(riffle_memory_kind kind, riffle_view host)
{
    riffle_tensor *tensor;
    assert_ok(riffle_tensor_create(&device->gpu.device, host, &tensor));
    assert_int_equal(riffle_tensor_memory(tensor).kind, kind);
    assert_ok(riffle_upload(host, riffle_tensor_view(tensor)));
    return tensor;
}

UNIT_TEST(failed_allocations_fall_through_and_the_kinds_mix)
{
    riffle_device *base = &device->gpu.device;
    int32_t host[] = {1, 3, 2, 4};
    riffle_cl.SVMAlloc = failing_shared;
    riffle_tensor *fine = tensor_of_kind(RIFFLE_MEMORY_SVM_FINE, RIFFLE_VIEW(host, 2)), *none;
    refused_flags = CL_MEM_SVM_FINE_GRAIN_BUFFER;
    riffle_tensor *coarse = tensor_of_kind(RIFFLE_MEMORY_SVM_COARSE, RIFFLE_VIEW(host + 2, 2));
    refused_flags = CL_MEM_READ_WRITE;
    riffle_tensor *buffer = tensor_of_kind(RIFFLE_MEMORY_BUFFER, RIFFLE_VIEW(host, 4));
    riffle_cl.CreateBuffer = failing_buffer;
    assert_fails(riffle_tensor_create(base, RIFFLE_VIEW(host, 4), &none), RIFFLE_ERROR_MEMORY,
                 "out of memory");
    riffle_cl = real;

    /* A kind that the device lacks is not tried. */
    base->memory_kinds ^= 1U << RIFFLE_MEMORY_SVM_FINE;
    riffle_tensor_destroy(tensor_of_kind(RIFFLE_MEMORY_SVM_COARSE, RIFFLE_VIEW(host, 4)));
    base->memory_kinds ^= 1U << RIFFLE_MEMORY_SVM_FINE;

    riffle_stream *stream;
    assert_ok(riffle_stream_create(base, &stream));
    assert_ok(riffle_merge(stream, riffle_tensor_view(fine), riffle_tensor_view(coarse),
                           riffle_tensor_view(buffer), NULL));
    assert_ok(riffle_download(riffle_tensor_view(buffer), RIFFLE_VIEW(host, 4)));
    assert_memory_equal(host, ((int32_t[]){1, 2, 3, 4}), sizeof host);
    riffle_stream_destroy(stream);
    riffle_tensor_destroy(fine);
    riffle_tensor_destroy(coarse);
    riffle_tensor_destroy(buffer);
}

static riffle_tensor *import(riffle_device *where, cl_mem buffer, riffle_view layout)
{
    riffle_tensor *tensor;
    riffle_memory memory = {RIFFLE_MEMORY_BUFFER, buffer, 0, layout.shape[0] * layout.item_bytes};
    return riffle_tensor_import(where, memory, layout, NULL, &tensor) == RIFFLE_OK ? tensor : NULL;
}

UNIT_TEST(a_program_lends_its_context_queue_and_buffers)
{
    cl_context context = real.CreateContext(NULL, 1, &device->id, NULL, NULL, NULL);
    cl_command_queue queue = real.CreateCommandQueue(context, device->id, 0, NULL);
    cl_command_queue unordered =
        real.CreateCommandQueue(context, device->id, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_mem keys = real.CreateBuffer(context, CL_MEM_READ_ONLY, 8, NULL, NULL),
           out = real.CreateBuffer(context, CL_MEM_READ_WRITE, 16, NULL, NULL);
    riffle_device *ours, *again;
    riffle_stream *stream;
    int32_t host[4] = {1, 2};
    assert_ok(riffle_device_wrap_opencl(context, device->id, &ours));
    assert_ok(riffle_device_wrap_opencl(context, device->id, &again));
    assert_ptr_equal(ours, again);
    assert_fails(riffle_stream_wrap(&device->gpu.device, queue, &stream), RIFFLE_ERROR_ARGUMENT,
                 "another context");
    assert_fails(riffle_stream_wrap(ours, unordered, &stream), RIFFLE_ERROR_ARGUMENT,
                 "out-of-order");
    assert_null(import(&device->gpu.device, keys, RIFFLE_VIEW(host, 2)));
    assert_non_null(strstr(riffle_last_error(), "another context"));

    assert_ok(riffle_stream_wrap(ours, queue, &stream));
    riffle_tensor *input = import(ours, keys, RIFFLE_VIEW(host, 2)),
                  *output = import(ours, out, RIFFLE_VIEW(host, 4));
    assert_true(riffle_tensor_is_read_only(input) && !riffle_tensor_is_read_only(output));
    real.EnqueueWriteBuffer(queue, keys, CL_FALSE, 0, 8, host, 0, NULL, NULL);
    real.ReleaseMemObject(keys);
    assert_ok(riffle_merge(stream, riffle_tensor_view(input), riffle_tensor_view(input),
                           riffle_tensor_view(output), NULL));
    real.EnqueueReadBuffer(queue, out, CL_TRUE, 0, 16, host, 0, NULL, NULL);
    assert_memory_equal(host, ((int32_t[]){1, 1, 2, 2}), sizeof host);

    riffle_tensor_destroy(input);
    riffle_tensor_destroy(output);
    riffle_stream_destroy(stream);
    assert_int_equal(real.ReleaseMemObject(out), CL_SUCCESS);
    assert_int_equal(real.ReleaseCommandQueue(queue), CL_SUCCESS);
    real.ReleaseCommandQueue(unordered);
    real.ReleaseContext(context);
}

static cl_int build_with_sloppy_division(cl_program program, cl_uint count, const cl_device_id *ids,
                                         const char *options, void (*notify)(cl_program, void *),
                                         void *data)
{
    (void)options;
    return real.BuildProgram(program, count, ids,
                             "-DINEXACT_DIVISION -DNATIVE_DIVIDE(a,b)=((a)*(1.0f/(b))*1.0000001f)",
                             notify, data);
}

UNIT_TEST(division_is_corrected_on_a_device_that_rounds_it_badly)
{
    enum { COUNT = 20000 };
    static float x[COUNT], scales[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        x[i] = ldexpf((float)(i * 2654435761U % (1 << 24) + 1), (int)(i % 60) - 40);
    riffle_device *base = &device->gpu.device;
    riffle_tensor *numbers, *q;
    riffle_stream *stream;
    assert_ok(riffle_tensor_create(base, RIFFLE_VIEW(x, COUNT), &numbers));
    assert_ok(riffle_tensor_create(base, riffle_view_1d(RIFFLE_I8, NULL, COUNT), &q));
    assert_ok(riffle_tensor_set_quantization(q, 0, NULL, NULL, COUNT));
    assert_ok(riffle_stream_create(base, &stream));
    assert_ok(riffle_upload(RIFFLE_VIEW(x, COUNT), riffle_tensor_view(numbers)));
    setenv("RIFFLE_CACHE_DIR", "/dev/null", 1);
    riffle_cl.BuildProgram = build_with_sloppy_division;
    assert_ok(riffle_calibrate(stream, riffle_tensor_view(numbers), riffle_tensor_view(q), NULL));
    riffle_cl = real;
    assert_ok(
        riffle_download(riffle_tensor_view(q).quantization->scales, RIFFLE_VIEW(scales, COUNT)));
    for (size_t i = 0; i < COUNT; i++)
        assert_true(scales[i] == x[i] / 127);
    riffle_stream_destroy(stream);
    riffle_tensor_destroy(numbers);
    riffle_tensor_destroy(q);
}

int main(void)
{
#ifdef __SANITIZE_THREAD__
    puts("skipped: the OpenCL driver is not built with the thread sanitizer");
    return 77;
#endif
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(failed_allocations_fall_through_and_the_kinds_mix),
        cmocka_unit_test(a_program_lends_its_context_queue_and_buffers),
        cmocka_unit_test(division_is_corrected_on_a_device_that_rounds_it_badly),
    };
    return cmocka_run_group_tests(tests, find_device, NULL);
}
