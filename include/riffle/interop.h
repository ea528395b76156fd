/* Sharing memory, contexts and queues with other code, without copies.
 *
 * Riffle waits only for work that was queued through it. Other work on shared memory must be done,
 * or be on a stream that both sides use. */
#ifndef RIFFLE_INTEROP_H
#define RIFFLE_INTEROP_H

#include <riffle/tensor.h>

/* A null pointer or all zeros means writable memory that the caller keeps alive. */
typedef struct riffle_import_options {
    bool read_only;
    /* Called once when Riffle is done with the memory; not if the import fails. */
    void (*release)(void *context);
    void *context;
} riffle_import_options;

/* A tensor over the caller's memory, with the type, shape, strides and offset of `layout`. A cl_mem
 * is retained. Memory that is too small, misaligned for the type, of a kind that the device lacks,
 * or from another context is an error. */
RIFFLE_API riffle_status riffle_tensor_import(riffle_device *device, riffle_memory memory,
                                              riffle_view layout,
                                              const riffle_import_options *options,
                                              riffle_tensor **tensor);

/* The device that works in the caller's cl_context, on this cl_device_id. The same pair always
 * gives the same device, which retains the context for the life of the process. */
RIFFLE_API riffle_status riffle_device_wrap_opencl(void *context, void *device_id,
                                                   riffle_device **device);

/* The device's cl_context or CUcontext; null on the CPU. */
RIFFLE_API riffle_status riffle_device_context(riffle_device *device, void **context);

/* A stream over the caller's in-order cl_command_queue, which it retains, or CUstream, which must
 * outlive it. Either must belong to the device's context. */
RIFFLE_API riffle_status riffle_stream_wrap(riffle_device *device, void *queue,
                                            riffle_stream **stream);

/* The stream's cl_command_queue or CUstream; null on the CPU. Once it is shared like this, or
 * wrapped, a stream has the caller wait for its events and host calls, to keep the queue in order.
 */
RIFFLE_API void *riffle_stream_handle(const riffle_stream *stream);

/* DLPack, from <dlpack/dlpack.h>. An import takes over `managed` only if it succeeds. An export
 * waits for queued work, and keeps the memory until its deleter is called. Quantization survives
 * from Riffle to Riffle; other consumers see the integers. */
struct DLManagedTensor;
struct DLManagedTensorVersioned;

RIFFLE_API riffle_status riffle_tensor_from_dlpack(struct DLManagedTensorVersioned *managed,
                                                   riffle_tensor **tensor);
RIFFLE_API riffle_status riffle_tensor_to_dlpack(const riffle_tensor *tensor,
                                                 struct DLManagedTensorVersioned **managed);
RIFFLE_API riffle_status riffle_tensor_from_legacy_dlpack(struct DLManagedTensor *managed,
                                                          riffle_tensor **tensor);
RIFFLE_API riffle_status riffle_tensor_to_legacy_dlpack(const riffle_tensor *tensor,
                                                        struct DLManagedTensor **managed);

#endif
