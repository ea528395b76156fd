/* Tensors: arrays that own memory on a device. */
#ifndef RIFFLE_TENSOR_H
#define RIFFLE_TENSOR_H

#include <riffle/device.h>
#include <riffle/view.h>

typedef struct riffle_tensor riffle_tensor;

/* An uninitialized row-major tensor with the type, item size and shape of `like`, whose memory
 * and strides are ignored: riffle_view_1d(RIFFLE_F32, NULL, count) will do. */
RIFFLE_API riffle_status riffle_tensor_create(riffle_device *device, riffle_view like,
                                              riffle_tensor **tensor);

/* The memory goes once the work queued on it is done. Null is ignored. */
RIFFLE_API void riffle_tensor_destroy(riffle_tensor *tensor);

/* The whole tensor. The view and any derived from it are valid until the tensor is destroyed. */
RIFFLE_API riffle_view riffle_tensor_view(const riffle_tensor *tensor);

RIFFLE_API riffle_device *riffle_tensor_device(const riffle_tensor *tensor);

#endif
