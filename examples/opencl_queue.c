/* A program with an OpenCL queue of its own has Riffle sort a buffer between its own commands, with
 * no copy and no wait. */
#include "example.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

enum { COUNT = 1000000 };

static uint32_t keys[COUNT], sorted[COUNT], expected[COUNT];
static cl_command_queue queue;
static cl_mem unsorted, buffer;
static riffle_stream *stream;
static riffle_tensor *tensor;

static void succeed(cl_int code) { require(code == CL_SUCCESS, "an OpenCL call failed"); }

/* These two stand for the program's own work before and after the sort. */
static void produce(void)
{
    succeed(clEnqueueCopyBuffer(queue, unsorted, buffer, 0, 0, sizeof keys, 0, NULL, NULL));
}
static void read_into(uint32_t *host)
{
    succeed(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof keys, host, 0, NULL, NULL));
}

static void sort_on_the_queue(void)
{
    produce();
    check(riffle_sort(stream, riffle_tensor_view(tensor), riffle_tensor_view(tensor), NULL));
    read_into(sorted);
}

static int compare_keys(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

static void sort_on_the_host(void)
{
    produce();
    read_into(expected);
    qsort(expected, COUNT, sizeof *expected, compare_keys);
}

int main(void)
{
    for (size_t i = 0; i < COUNT; i++)
        keys[i] = random_bits();
    cl_platform_id platform;
    cl_device_id id;
    succeed(clGetPlatformIDs(1, &platform, NULL));
    succeed(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL));
    cl_context context = clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, id, 0, NULL);
    unsorted = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof keys, keys, NULL);
    buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof keys, NULL, NULL);
    require(queue && unsorted && buffer, "an OpenCL call failed");

    riffle_device *device;
    check(riffle_device_wrap_opencl(context, id, &device));
    check(riffle_stream_wrap(device, queue, &stream));
    check(riffle_tensor_import(device,
                               (riffle_memory){RIFFLE_MEMORY_BUFFER, buffer, 0, sizeof keys},
                               RIFFLE_VIEW(keys, COUNT), NULL, &tensor));
    compare(sort_on_the_queue, "qsort on the host", sort_on_the_host);
    check(riffle_stream_synchronize(stream));
    require(memcmp(sorted, expected, sizeof sorted) == 0, "the results differ");

    riffle_tensor_destroy(tensor);
    riffle_stream_destroy(stream);
    clReleaseMemObject(unsorted);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return EXIT_SUCCESS;
}
