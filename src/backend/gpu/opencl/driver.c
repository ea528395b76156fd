/* The driver interface on OpenCL 1.2. */
#include "backend/gpu/opencl/api.h"

#include <stdlib.h>

static riffle_opencl_device *own(riffle_gpu *gpu) { return (riffle_opencl_device *)gpu; }

static riffle_status check(const riffle_gpu *gpu, const char *function, cl_int code)
{
    if (code == CL_SUCCESS) return RIFFLE_OK;
    bool memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY ||
                  code == CL_INVALID_BUFFER_SIZE;
    return riffle_fail(memory ? RIFFLE_ERROR_MEMORY : RIFFLE_ERROR_DEVICE,
                       "%s: cl%s failed with OpenCL error %d", gpu->device.info.name, function,
                       code);
}

#define CALL(gpu, function, ...) check(gpu, #function, riffle_cl.function(__VA_ARGS__))

static riffle_status create_queue(riffle_gpu *gpu, void **queue)
{
    cl_int code;
    *queue = riffle_cl.CreateCommandQueue(own(gpu)->context, own(gpu)->id, 0, &code);
    return check(gpu, "CreateCommandQueue", code);
}

static void destroy_queue(riffle_gpu *gpu, void *queue)
{
    (void)gpu;
    riffle_cl.ReleaseCommandQueue(queue);
}

static riffle_status finish(riffle_gpu *gpu, void *queue) { return CALL(gpu, Finish, queue); }

static riffle_status activate(riffle_gpu *gpu)
{
    riffle_opencl_device *device = own(gpu);
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                          (cl_context_properties)device->platform, 0};
    cl_int code;
    device->context = riffle_cl.CreateContext(properties, 1, &device->id, NULL, NULL, &code);
    TRY(check(gpu, "CreateContext", code));
    void *transfers;
    riffle_status status = create_queue(gpu, &transfers);
    device->transfers = transfers;
    if (status != RIFFLE_OK) riffle_cl.ReleaseContext(device->context);
    return status;
}

static riffle_status allocate(riffle_gpu *gpu, size_t bytes, void **memory)
{
    cl_int code;
    *memory = riffle_cl.CreateBuffer(own(gpu)->context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    return check(gpu, "CreateBuffer", code);
}

static void release(riffle_gpu *gpu, void *memory)
{
    (void)gpu;
    riffle_cl.ReleaseMemObject(memory);
}

static riffle_status write_bytes(riffle_gpu *gpu, riffle_address to, const void *from, size_t bytes)
{
    TRY(CALL(gpu, EnqueueWriteBuffer, own(gpu)->transfers, to.memory, CL_TRUE, to.offset, bytes,
             from, 0, NULL, NULL));
    /* A blocking write promises only that `from` may be reused, not that other queues see it. */
    return finish(gpu, own(gpu)->transfers);
}

static riffle_status read_bytes(riffle_gpu *gpu, void *to, riffle_address from, size_t bytes)
{
    return CALL(gpu, EnqueueReadBuffer, own(gpu)->transfers, from.memory, CL_TRUE, from.offset,
                bytes, to, 0, NULL, NULL);
}

/* Takes over `program`. */
static riffle_status build(riffle_gpu *gpu, cl_program program, void **module)
{
    cl_device_id id = own(gpu)->id;
    riffle_status status = CALL(gpu, BuildProgram, program, 1, &id, "-cl-std=CL1.2 -w", NULL, NULL);
    *module = program;
    if (status == RIFFLE_OK) return RIFFLE_OK;
    size_t bytes = 0;
    riffle_cl.GetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = calloc(1, bytes + 1);
    if (log && riffle_cl.GetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL) ==
                   CL_SUCCESS)
        riffle_set_error("%s: %s", riffle_last_error(), log);
    free(log);
    riffle_cl.ReleaseProgram(program);
    return status;
}

static riffle_status compile(riffle_gpu *gpu, const char *source, void **module,
                             riffle_binary *binary)
{
    cl_int code;
    cl_program program =
        riffle_cl.CreateProgramWithSource(own(gpu)->context, 1, &source, NULL, &code);
    TRY(check(gpu, "CreateProgramWithSource", code));
    TRY(build(gpu, program, module));
    size_t bytes;
    if (riffle_cl.GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL) ==
            CL_SUCCESS &&
        (binary->data = malloc(bytes + 1)) &&
        riffle_cl.GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary->data, &binary->data,
                                 NULL) == CL_SUCCESS)
        binary->bytes = bytes;
    return RIFFLE_OK;
}

static riffle_status load(riffle_gpu *gpu, riffle_binary binary, void **module)
{
    const unsigned char *data = binary.data;
    cl_int code;
    cl_program program = riffle_cl.CreateProgramWithBinary(own(gpu)->context, 1, &own(gpu)->id,
                                                           &binary.bytes, &data, NULL, &code);
    TRY(check(gpu, "CreateProgramWithBinary", code));
    return build(gpu, program, module);
}

static riffle_status find_kernel(riffle_gpu *gpu, void *module, const char *name, void **kernel)
{
    cl_int code;
    *kernel = riffle_cl.CreateKernel(module, name, &code);
    return check(gpu, "CreateKernel", code);
}

static riffle_status launch(riffle_gpu *gpu, void *queue, void *kernel, size_t groups,
                            size_t group_size, const riffle_arguments *arguments)
{
    _Static_assert(sizeof(cl_mem) == sizeof(uint64_t), "buffers and numbers are passed alike");
    for (cl_uint i = 0; i < arguments->count; i++)
        TRY(CALL(gpu, SetKernelArg, kernel, i, sizeof(uint64_t), &arguments->values[i]));
    size_t threads = groups * group_size;
    TRY(CALL(gpu, EnqueueNDRangeKernel, queue, kernel, 1, NULL, &threads, &group_size, 0, NULL,
             NULL));
    return CALL(gpu, Flush, queue);
}

const riffle_driver riffle_opencl_driver = {
    .activate = activate,
    .allocate = allocate,
    .release = release,
    .write = write_bytes,
    .read = read_bytes,
    .create_queue = create_queue,
    .destroy_queue = destroy_queue,
    .finish = finish,
    .compile = compile,
    .load = load,
    .find_kernel = find_kernel,
    .launch = launch,
};
