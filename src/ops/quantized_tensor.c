/* Giving a tensor quantization parameters, and copying a tensor with them to another device. */
#include "ops/quantize.h"
#include "tensor/tensor.h"

#include <riffle/copy.h>

#include <stdlib.h>

/* Both arrays are padded to this many elements, so that a kernel may load whole vectors. */
enum { PADDED_TO = 64 };

static riffle_status upload_parameters(riffle_storage *storage, const float *scales,
                                       const void *zero_points, size_t count)
{
    size_t padded = storage->bytes / (sizeof(float) + 1);
    float *image = calloc(padded, sizeof(float) + 1);
    if (!image) return riffle_fail_memory(storage->bytes);
    for (size_t i = 0; i < padded; i++)
        image[i] = scales && i < count ? scales[i] : 1;
    if (zero_points) memcpy(image + padded, zero_points, count);
    riffle_status status = storage->device->backend->write(
        storage->device, riffle_storage_address(storage), image, storage->bytes);
    free(image);
    return status;
}

riffle_status riffle_tensor_set_quantization(riffle_tensor *tensor, int axis, const float *scales,
                                             const void *zero_points, size_t count)
{
    const char *name = "quantization";
    REQUIRE_POINTER(name, tensor);
    riffle_quantization parameters = {axis, RIFFLE_VIEW(scales, count),
                                      riffle_view_1d(tensor->view.type, NULL, count)};
    TRY(riffle_check_quantization(name, &tensor->view, &parameters));
    size_t bad = scales ? riffle_first_bad_scale((const char *)scales, count) : count;
    if (bad < count)
        return riffle_fail_at(
            &(riffle_checked_input){name, "scales", RIFFLE_NO_INPUT, .flaw = RIFFLE_FLAW_SCALE},
            bad);

    size_t padded = round_up(max_size(count, 1), PADDED_TO);
    riffle_storage *storage;
    TRY(riffle_storage_create_allocated(tensor->view.storage->device, padded * (sizeof(float) + 1),
                                        &storage));
    riffle_status status = upload_parameters(storage, scales, zero_points, count);
    riffle_storage_release(status == RIFFLE_OK ? tensor->quantization.scales.storage : storage);
    TRY(status);
    parameters.scales.data = NULL;
    parameters.scales.storage = parameters.zero_points.storage = storage;
    parameters.zero_points.offset = padded * sizeof(float);
    tensor->quantization = parameters;
    tensor->view.quantization = &tensor->quantization;
    return RIFFLE_OK;
}

/* Between views of tensors on any two devices. */
static riffle_status move(riffle_view from, riffle_view to)
{
    riffle_device *source = from.storage->device, *cpu = riffle_cpu_device();
    if (source == cpu || to.storage->device == cpu) {
        TRY(riffle_storage_settle(from.storage));
        return source == cpu ? riffle_upload(from, to) : riffle_download(from, to);
    }
    riffle_status status;
    if (source == to.storage->device) {
        riffle_stream *stream;
        TRY(riffle_storage_settle(from.storage));
        TRY(riffle_stream_create(source, &stream));
        if ((status = riffle_copy(stream, from, to)) == RIFFLE_OK)
            status = riffle_stream_synchronize(stream);
        riffle_stream_destroy(stream);
        return status;
    }
    riffle_tensor *between;
    TRY(riffle_tensor_create(cpu, from, &between));
    if ((status = move(from, between->view)) == RIFFLE_OK) status = move(between->view, to);
    riffle_tensor_destroy(between);
    return status;
}

static riffle_status fill_copy(const riffle_tensor *tensor, riffle_tensor *copy)
{
    TRY(move(tensor->view, copy->view));
    const riffle_quantization *parameters = tensor->view.quantization;
    if (!parameters) return RIFFLE_OK;
    TRY(riffle_tensor_set_quantization(copy, parameters->axis, NULL, NULL,
                                       parameters->scales.shape[0]));
    TRY(move(parameters->scales, copy->quantization.scales));
    return move(parameters->zero_points, copy->quantization.zero_points);
}

riffle_status riffle_tensor_transfer(const riffle_tensor *tensor, riffle_device *device,
                                     riffle_tensor **copy)
{
    REQUIRE_POINTER("tensor_transfer", tensor);
    TRY(riffle_tensor_create(device, tensor->view, copy));
    riffle_status status = fill_copy(tensor, *copy);
    if (status == RIFFLE_OK) return RIFFLE_OK;
    riffle_tensor_destroy(*copy);
    *copy = NULL;
    return status;
}
