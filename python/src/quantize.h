#ifndef RIFFLE_PYTHON_QUANTIZE_H
#define RIFFLE_PYTHON_QUANTIZE_H

#include "binding.h"

/* A new Tensor, on the CPU if `device` is null. `parameters` is (axis or None, scales or None, zero
 * points or None), with dense NumPy arrays. */
tensor_object *new_quantized(riffle_device *device, PyArray_Descr *dtype, int rank,
                             const size_t *shape, PyObject *parameters);

#endif
