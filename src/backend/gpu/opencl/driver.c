/* The driver interface on OpenCL 1.2. */
#include "backend/gpu/opencl/api.h"

#include <stdlib.h>

riffle_status riffle_opencl_check(const riffle_gpu *gpu, const char *function, cl_int code)
{
    if (code == CL_SUCCESS) return RIFFLE_OK;
    bool memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY ||
                  code == CL_INVALID_BUFFER_SIZE;
    return riffle_fail(memory ? RIFFLE_ERROR_MEMORY : RIFFLE_ERROR_DEVICE,
                       "%s: cl%s failed with OpenCL error %d", gpu->device.info.name, function,
                       code);
}

static riffle_status create_queue(riffle_gpu *gpu, void **queue)
{
    cl_int code;
    *queue = riffle_cl.CreateCommandQueue(gpu->context, own(gpu)->id, 0, &code);
    return riffle_opencl_check(gpu, "CreateCommandQueue", code);
}

static riffle_status adopt_queue(riffle_gpu *gpu, void *queue)
{
    cl_context context;
    cl_device_id id;
    cl_command_queue_properties properties;
    if (!queue) return riffle_fail(RIFFLE_ERROR_ARGUMENT, "the queue is null");
    TRY(CALL(gpu, GetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context,
             NULL));
    TRY(CALL(gpu, GetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &id, NULL));
    TRY(CALL(gpu, GetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties,
             NULL));
    if (context != gpu->context || id != own(gpu)->id)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "the queue is from another context or device than %s",
                           gpu->device.info.name);
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "the queue is out-of-order, and a stream must be in order");
    return CALL(gpu, RetainCommandQueue, queue);
}

static void destroy_queue(riffle_gpu *gpu, void *queue, bool adopted)
{
    (void)gpu, (void)adopted;
    riffle_cl.ReleaseCommandQueue(queue);
}

static riffle_status finish(riffle_gpu *gpu, void *queue) { return CALL(gpu, Finish, queue); }

static riffle_status activate(riffle_gpu *gpu)
{
    riffle_opencl_device *device = own(gpu);
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                          (cl_context_properties)device->platform, 0};
    cl_int code = CL_SUCCESS;
    if (!gpu->context)
        gpu->context = riffle_cl.CreateContext(properties, 1, &device->id, NULL, NULL, &code);
    TRY(riffle_opencl_check(gpu, "CreateContext", code));
    return create_queue(gpu, &gpu->transfers);
}

/* Takes over `program`. */
static riffle_status build(riffle_gpu *gpu, cl_program program, void **module)
{
    cl_device_id id = own(gpu)->id;
    const char *options = own(gpu)->divides_exactly
                              ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
                              : "-cl-std=CL1.2 -w -DINEXACT_DIVISION";
    riffle_status status = CALL(gpu, BuildProgram, program, 1, &id, options, NULL, NULL);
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
    /* A user's context may hold several devices, and a program has a binary for each. */
    cl_uint devices = 0;
    riffle_cl.GetContextInfo(gpu->context, CL_CONTEXT_NUM_DEVICES, sizeof devices, &devices, NULL);
    cl_int code;
    cl_program program = riffle_cl.CreateProgramWithSource(gpu->context, 1, &source, NULL, &code);
    TRY(riffle_opencl_check(gpu, "CreateProgramWithSource", code));
    TRY(build(gpu, program, module));
    size_t bytes;
    if (devices == 1 &&
        riffle_cl.GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL) ==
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
    cl_program program = riffle_cl.CreateProgramWithBinary(gpu->context, 1, &own(gpu)->id,
                                                           &binary.bytes, &data, NULL, &code);
    TRY(riffle_opencl_check(gpu, "CreateProgramWithBinary", code));
    return build(gpu, program, module);
}

static riffle_status find_kernel(riffle_gpu *gpu, void *module, const char *name, void **kernel)
{
    cl_int code;
    *kernel = riffle_cl.CreateKernel(module, name, &code);
    return riffle_opencl_check(gpu, "CreateKernel", code);
}

static riffle_status launch(riffle_gpu *gpu, void *queue, bool is_shared, void *kernel,
                            size_t groups, size_t group_size, const riffle_arguments *arguments)
{
    _Static_assert(sizeof(cl_mem) == sizeof(uint64_t), "buffers and numbers are passed alike");
    for (cl_uint i = 0; i < arguments->count; i++) {
        riffle_memory_kind kind = arguments->kinds[i];
        if (kind == RIFFLE_MEMORY_SVM_FINE || kind == RIFFLE_MEMORY_SVM_COARSE)
            TRY(CALL(gpu, SetKernelArgSVMPointer, kernel, i, (void *)arguments->values[i]));
        else
            TRY(CALL(gpu, SetKernelArg, kernel, i, sizeof(uint64_t), &arguments->values[i]));
    }
    size_t threads = groups * group_size;
    /* Nobody waits for a shared queue, which its user might be holding up. */
    cl_event *latest = &own(gpu)->latest_turn, turn = NULL;
    TRY(CALL(gpu, EnqueueNDRangeKernel, queue, kernel, 1, NULL, &threads, &group_size,
             *latest != NULL, *latest ? latest : NULL,
             own(gpu)->takes_turns && !is_shared ? &turn : NULL));
    if (turn && *latest) riffle_cl.ReleaseEvent(*latest);
    if (turn) *latest = turn;
    return CALL(gpu, Flush, queue);
}

const riffle_driver riffle_opencl_driver = {
    .activate = activate,
    .allocate = riffle_opencl_allocate,
    .release = riffle_opencl_release,
    .adopt = riffle_opencl_adopt,
    .disown = riffle_opencl_disown,
    .map = riffle_opencl_map,
    .unmap = riffle_opencl_unmap,
    .write = riffle_opencl_write,
    .read = riffle_opencl_read,
    .create_queue = create_queue,
    .adopt_queue = adopt_queue,
    .destroy_queue = destroy_queue,
    .finish = finish,
    .compile = compile,
    .load = load,
    .find_kernel = find_kernel,
    .launch = launch,
};
