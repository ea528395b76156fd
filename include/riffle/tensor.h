/* Tensors: arrays that own, or share, memory on a device.
 *
 * Many threads may use one tensor at once, but not while one of them allocates, frees, maps,
 * unmaps or quantizes it. */
#ifndef RIFFLE_TENSOR_H
#define RIFFLE_TENSOR_H

#include <riffle/memory.h>
#include <riffle/stream.h>
#include <riffle/view.h>

typedef struct riffle_tensor riffle_tensor;

/* An uninitialized row-major tensor with the type, item size and shape of `like`, whose memory
 * and strides are ignored: riffle_view_1d(RIFFLE_F32, NULL, count) will do. */
RIFFLE_API riffle_status riffle_tensor_create(riffle_device *device, riffle_view like,
                                              riffle_tensor **tensor);

/* A tensor without memory yet, which also has the strides of `layout`. Its lowest byte will be
 * aligned to the device's alignment, and to `alignment` if that is not 0. */
RIFFLE_API riffle_status riffle_tensor_describe(riffle_device *device, riffle_view layout,
                                                size_t alignment, riffle_tensor **tensor);

/* These may alternate. Views and slices stay valid throughout, and operations refuse them while
 * there is no memory. Freeing waits for the work queued on the tensor, and keeps its quantization.
 */
RIFFLE_API riffle_status riffle_tensor_allocate(riffle_tensor *tensor);
RIFFLE_API riffle_status riffle_tensor_free(riffle_tensor *tensor);

/* The last tensor that shares some memory waits for the work queued on it, and frees it. Null is
 * ignored. */
RIFFLE_API void riffle_tensor_destroy(riffle_tensor *tensor);

/* The whole tensor. The view and any derived from it are valid until the tensor is destroyed. */
RIFFLE_API riffle_view riffle_tensor_view(const riffle_tensor *tensor);

RIFFLE_API riffle_device *riffle_tensor_device(const riffle_tensor *tensor);

/* The memory from the tensor's lowest byte to its highest; of kind RIFFLE_MEMORY_NONE if it has
 * none. It stays the tensor's. */
RIFFLE_API riffle_memory riffle_tensor_memory(const riffle_tensor *tensor);

/* Waits for the streams that have used it, and reports their first fault. */
RIFFLE_API riffle_status riffle_tensor_synchronize(const riffle_tensor *tensor);

RIFFLE_API bool riffle_tensor_is_read_only(const riffle_tensor *tensor);

/* These four give a tensor that shares the memory, and that carries the quantization along. */

/* `count` positions of an axis: first, first + step, ... */
RIFFLE_API riffle_status riffle_tensor_slice(const riffle_tensor *tensor, int axis, size_t first,
                                             size_t count, ptrdiff_t step, riffle_tensor **result);
/* One position of an axis, which the result lacks. */
RIFFLE_API riffle_status riffle_tensor_index(const riffle_tensor *tensor, int axis, size_t position,
                                             riffle_tensor **result);
RIFFLE_API riffle_status riffle_tensor_swap_axes(const riffle_tensor *tensor, int first, int second,
                                                 riffle_tensor **result);
/* Of a row-major tensor without gaps that is not quantized per channel. */
RIFFLE_API riffle_status riffle_tensor_reshape(const riffle_tensor *tensor, int rank,
                                               const size_t *shape, riffle_tensor **result);

/* A row-major copy on any device, with the quantization. Returns when it is done. */
RIFFLE_API riffle_status riffle_tensor_transfer(const riffle_tensor *tensor, riffle_device *device,
                                                riffle_tensor **copy);

/* Gives a host pointer to element 0, for reading and writing with the tensor's strides. With a null
 * stream it waits for queued work and the pointer is ready at once; otherwise it is ready when the
 * stream has been synchronized. Until the unmap, operations refuse the tensor and all that share
 * its memory or its group. Mapping twice, or unmapping what is not mapped, is an error. */
RIFFLE_API riffle_status riffle_tensor_map(riffle_stream *stream, riffle_tensor *tensor,
                                           void **data);
RIFFLE_API riffle_status riffle_tensor_unmap(riffle_stream *stream, riffle_tensor *tensor);

#endif
