#ifndef RIFFLE_TENSOR_TENSOR_H
#define RIFFLE_TENSOR_TENSOR_H

#include "base/view.h"
#include "tensor/storage.h"

#include <riffle/quantize.h>

/* It holds a reference to the storage of `view`, and if it is quantized, to that of the scales,
 * which also has the zero points. */
struct riffle_tensor {
    riffle_view view;
    riffle_quantization quantization;
};

/* Takes over a reference to view.storage, even if it fails. */
riffle_status riffle_tensor_wrap(riffle_view view, riffle_tensor **tensor);

/* Another tensor with the same view and quantization. */
riffle_status riffle_tensor_share(const riffle_tensor *tensor, riffle_tensor **result);

/* The type, shape and strides of a caller's view, measured. */
riffle_status riffle_take_layout(const char *operation, const riffle_view *given,
                                 riffle_view *layout, riffle_extent *extent);

#define REQUIRE_POINTER(operation, pointer)                                                   \
    do {                                                                                      \
        if (!(pointer))                                                                       \
            return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: %s is null", operation, #pointer); \
    } while (0)

#endif
