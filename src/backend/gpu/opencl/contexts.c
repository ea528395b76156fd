/* Devices that work in a user's OpenCL context. */
#include "backend/gpu/opencl/api.h"

#include <riffle/interop.h>

#include <stdio.h>
#include <stdlib.h>

enum { MOST_CONTEXT_DEVICES = 64 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static riffle_opencl_device *wrapped;
static unsigned wrapped_count;

static riffle_status list_devices(cl_context context, cl_device_id ids[MOST_CONTEXT_DEVICES],
                                  size_t *count)
{
    size_t bytes;
    if (!context || riffle_cl.GetContextInfo(context, CL_CONTEXT_DEVICES,
                                             MOST_CONTEXT_DEVICES * sizeof(cl_device_id), ids,
                                             &bytes) != CL_SUCCESS)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "device_wrap_opencl: the context is not valid");
    *count = bytes / sizeof(cl_device_id);
    return RIFFLE_OK;
}

static bool matches(riffle_opencl_device *device, cl_context context, cl_device_id id)
{
    pthread_mutex_lock(&device->gpu.mutex);
    bool same = device->gpu.context == context && (!id || device->id == id);
    pthread_mutex_unlock(&device->gpu.mutex);
    return same;
}

/* A null `id` matches any device of the context. */
static riffle_device *find_known(const riffle_device_list *list, cl_context context,
                                 cl_device_id id)
{
    for (size_t i = 0; i < list->count; i++)
        if (matches((riffle_opencl_device *)list->devices[i], context, id)) return list->devices[i];
    for (riffle_opencl_device *device = wrapped; device; device = device->next_wrapped)
        if (matches(device, context, id)) return &device->gpu.device;
    return NULL;
}

static riffle_status wrap(cl_context context, cl_device_id id, riffle_device **result)
{
    cl_device_id ids[MOST_CONTEXT_DEVICES];
    size_t count, position = 0;
    TRY(list_devices(context, ids, &count));
    while (id && position < count && ids[position] != id)
        position++;
    if (position == count)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "device_wrap_opencl: the device is not in the context");
    riffle_opencl_device *device = calloc(1, sizeof *device);
    if (!device) return riffle_fail_memory(sizeof *device);
    if (!riffle_opencl_describe(device, ids[position])) {
        free(device);
        return riffle_fail(RIFFLE_ERROR_UNAVAILABLE,
                           "device_wrap_opencl: the device cannot compile OpenCL C 1.2");
    }
    riffle_cl.RetainContext(context);
    device->gpu.context = context;
    *result = &device->gpu.device;
    snprintf((*result)->info.name, sizeof(*result)->info.name, "opencl-user%u", wrapped_count++);
    device->next_wrapped = wrapped;
    wrapped = device;
    return RIFFLE_OK;
}

static riffle_status device_in(cl_context context, cl_device_id id, riffle_device **device)
{
    riffle_device_list list;
    TRY(riffle_opencl_devices(&list));
    pthread_mutex_lock(&mutex);
    *device = find_known(&list, context, id);
    riffle_status status = *device ? RIFFLE_OK : wrap(context, id, device);
    pthread_mutex_unlock(&mutex);
    return status;
}

riffle_status riffle_device_wrap_opencl(void *context, void *device_id, riffle_device **device)
{
    if (context && device_id && device) return device_in(context, device_id, device);
    return riffle_fail(RIFFLE_ERROR_ARGUMENT, "device_wrap_opencl: %s is null",
                       !context ? "context"
                       : device ? "device_id"
                                : "device");
}

riffle_status riffle_opencl_device_of(void *buffer, riffle_device **device)
{
    TRY(riffle_device_find("opencl", device));
    /* An empty tensor has no buffer. */
    if (!buffer) return RIFFLE_OK;
    cl_context context;
    TRY(CALL((riffle_gpu *)*device, GetMemObjectInfo, buffer, CL_MEM_CONTEXT, sizeof(cl_context),
             &context, NULL));
    return device_in(context, NULL, device);
}
