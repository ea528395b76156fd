/* OpenCL's three kinds of memory: fine- and coarse-grained shared virtual memory, and buffers. */
#include "backend/gpu/opencl/api.h"

#define BUFFER_INFO(gpu, buffer, name, type, variable) \
    CALL(gpu, GetMemObjectInfo, buffer, name, sizeof(type), &(variable), NULL)

static bool is_buffer(riffle_address address)
{
    return riffle_memory_of(address)->kind == RIFFLE_MEMORY_BUFFER;
}
static cl_mem buffer_of(riffle_address address) { return riffle_memory_of(address)->handle; }

static void *allocate_shared(riffle_gpu *gpu, const riffle_memory *memory)
{
    cl_svm_mem_flags flags =
        CL_MEM_READ_WRITE |
        (memory->kind == RIFFLE_MEMORY_SVM_FINE ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0);
    return riffle_device_has_kind(&gpu->device, memory->kind)
               ? riffle_cl.SVMAlloc(gpu->context, flags, memory->bytes, 0)
               : NULL;
}

riffle_status riffle_opencl_allocate(riffle_gpu *gpu, riffle_memory *memory)
{
    for (memory->kind = own(gpu)->best_kind; memory->kind < RIFFLE_MEMORY_BUFFER; memory->kind++)
        if ((memory->handle = allocate_shared(gpu, memory))) return RIFFLE_OK;
    /* Any buffer can be mapped. Asking for host memory avoids a copy where the device shares it,
     * but would put a discrete GPU's data across its bus. */
    cl_mem_flags flags =
        CL_MEM_READ_WRITE | (own(gpu)->shares_host_memory ? CL_MEM_ALLOC_HOST_PTR : 0);
    cl_int code;
    memory->handle = riffle_cl.CreateBuffer(gpu->context, flags, memory->bytes, NULL, &code);
    return riffle_opencl_check(gpu, "CreateBuffer", code);
}

void riffle_opencl_disown(riffle_gpu *gpu, const riffle_memory *memory)
{
    (void)gpu;
    if (memory->kind == RIFFLE_MEMORY_BUFFER) riffle_cl.ReleaseMemObject(memory->handle);
}

void riffle_opencl_release(riffle_gpu *gpu, const riffle_memory *memory)
{
    if (memory->kind == RIFFLE_MEMORY_BUFFER)
        riffle_cl.ReleaseMemObject(memory->handle);
    else
        riffle_cl.SVMFree(gpu->context, memory->handle);
}

riffle_status riffle_opencl_adopt(riffle_gpu *gpu, riffle_memory *memory, bool *read_only)
{
    /* OpenCL has no way to ask about a pointer. */
    if (memory->kind != RIFFLE_MEMORY_BUFFER) return RIFFLE_OK;
    cl_mem buffer = memory->handle, parent;
    cl_context context;
    cl_mem_object_type type;
    cl_mem_flags flags;
    size_t bytes, origin;
    TRY(BUFFER_INFO(gpu, buffer, CL_MEM_CONTEXT, cl_context, context));
    TRY(BUFFER_INFO(gpu, buffer, CL_MEM_TYPE, cl_mem_object_type, type));
    TRY(BUFFER_INFO(gpu, buffer, CL_MEM_FLAGS, cl_mem_flags, flags));
    TRY(BUFFER_INFO(gpu, buffer, CL_MEM_SIZE, size_t, bytes));
    TRY(BUFFER_INFO(gpu, buffer, CL_MEM_OFFSET, size_t, origin));
    TRY(BUFFER_INFO(gpu, buffer, CL_MEM_ASSOCIATED_MEMOBJECT, cl_mem, parent));
    if (context != gpu->context)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "the cl_mem is from another context than %s",
                           gpu->device.info.name);
    if (type != CL_MEM_OBJECT_BUFFER || flags & CL_MEM_WRITE_ONLY)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "the cl_mem is not a buffer that kernels may read");
    if (memory->offset + memory->bytes > bytes)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "the cl_mem is too small: it has %zu bytes, not %zu", bytes,
                           memory->offset + memory->bytes);
    *read_only |= (flags & CL_MEM_READ_ONLY) != 0;
    /* Through the parent, overlapping sub-buffers can be told apart. */
    if (parent) memory->handle = parent, memory->offset += origin;
    return CALL(gpu, RetainMemObject, memory->handle);
}

riffle_status riffle_opencl_alias(riffle_device *device, const riffle_memory *shared,
                                  riffle_memory *buffer)
{
    riffle_gpu *gpu = (riffle_gpu *)device;
    TRY(riffle_gpu_enter(gpu));
    cl_int code;
    *buffer = (riffle_memory){RIFFLE_MEMORY_BUFFER};
    buffer->handle = riffle_cl.CreateBuffer(gpu->context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR,
                                            shared->offset + shared->bytes, shared->handle, &code);
    return riffle_opencl_check(gpu, "CreateBuffer", code);
}

riffle_status riffle_opencl_map(riffle_gpu *gpu, void *queue, riffle_mapping *mapping)
{
    riffle_address address = mapping->address;
    cl_map_flags flags = CL_MAP_READ | (mapping->read_only ? 0 : CL_MAP_WRITE);
    if (is_buffer(address)) {
        cl_int code;
        mapping->pointer =
            riffle_cl.EnqueueMapBuffer(queue, buffer_of(address), CL_FALSE, flags, address.offset,
                                       mapping->bytes, 0, NULL, NULL, &code);
        return riffle_opencl_check(gpu, "EnqueueMapBuffer", code);
    }
    mapping->pointer = riffle_device_pointer(address);
    if (riffle_memory_of(address)->kind == RIFFLE_MEMORY_SVM_FINE) return RIFFLE_OK;
    return CALL(gpu, EnqueueSVMMap, queue, CL_FALSE, flags, mapping->pointer, mapping->bytes, 0,
                NULL, NULL);
}

riffle_status riffle_opencl_unmap(riffle_gpu *gpu, void *queue, riffle_mapping *mapping)
{
    if (is_buffer(mapping->address))
        return CALL(gpu, EnqueueUnmapMemObject, queue, buffer_of(mapping->address),
                    mapping->pointer, 0, NULL, NULL);
    if (riffle_memory_of(mapping->address)->kind == RIFFLE_MEMORY_SVM_FINE) return RIFFLE_OK;
    return CALL(gpu, EnqueueSVMUnmap, queue, mapping->pointer, 0, NULL, NULL);
}

riffle_status riffle_opencl_write(riffle_gpu *gpu, riffle_address to, const void *from,
                                  size_t bytes)
{
    TRY(is_buffer(to) ? CALL(gpu, EnqueueWriteBuffer, gpu->transfers, buffer_of(to), CL_FALSE,
                             to.offset, bytes, from, 0, NULL, NULL)
                      : CALL(gpu, EnqueueSVMMemcpy, gpu->transfers, CL_FALSE,
                             riffle_device_pointer(to), from, bytes, 0, NULL, NULL));
    /* A blocking write would promise only that `from` may be reused, not that other queues see it.
     */
    return CALL(gpu, Finish, gpu->transfers);
}

riffle_status riffle_opencl_read(riffle_gpu *gpu, void *to, riffle_address from, size_t bytes)
{
    return is_buffer(from) ? CALL(gpu, EnqueueReadBuffer, gpu->transfers, buffer_of(from), CL_TRUE,
                                  from.offset, bytes, to, 0, NULL, NULL)
                           : CALL(gpu, EnqueueSVMMemcpy, gpu->transfers, CL_TRUE, to,
                                  riffle_device_pointer(from), bytes, 0, NULL, NULL);
}
