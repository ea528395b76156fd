/* The life of a tensor: describing, allocating, importing, freeing and destroying it. */
#include "tensor/tensor.h"

#include <stdlib.h>

#define MAX_ALIGNMENT ((size_t)1 << 30)

riffle_status riffle_tensor_wrap(riffle_view view, riffle_tensor **tensor)
{
    *tensor = calloc(1, sizeof **tensor);
    if (!*tensor) {
        riffle_storage_release(view.storage);
        return riffle_fail_memory(sizeof **tensor);
    }
    (*tensor)->view = view;
    (*tensor)->view.quantization = NULL;
    return RIFFLE_OK;
}

riffle_status riffle_tensor_share(const riffle_tensor *tensor, riffle_tensor **result)
{
    riffle_storage_retain(tensor->view.storage);
    TRY(riffle_tensor_wrap(tensor->view, result));
    (*result)->quantization = tensor->quantization;
    if (riffle_storage_retain(tensor->quantization.scales.storage))
        (*result)->view.quantization = &(*result)->quantization;
    return RIFFLE_OK;
}

riffle_status riffle_take_layout(const char *operation, const riffle_view *given,
                                 riffle_view *layout, riffle_extent *extent)
{
    *layout =
        (riffle_view){.type = given->type, .rank = given->rank, .item_bytes = given->item_bytes};
    memcpy(layout->shape, given->shape, sizeof layout->shape);
    memcpy(layout->strides, given->strides, sizeof layout->strides);
    riffle_status status = riffle_view_measure(layout, extent);
    return status == RIFFLE_OK
               ? status
               : riffle_fail(status, "%s: the tensor %s", operation, riffle_last_error());
}

static riffle_status describe(const char *name, riffle_device *device, const riffle_view *layout,
                              size_t alignment, riffle_tensor **tensor)
{
    REQUIRE_POINTER(name, tensor);
    *tensor = NULL;
    REQUIRE_POINTER(name, device);
    riffle_view view;
    riffle_extent extent;
    TRY(riffle_take_layout(name, layout, &view, &extent));
    if (alignment & (alignment - 1) || alignment > MAX_ALIGNMENT)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "%s: alignment is %zu; it must be a power of two up to 2^30", name,
                           alignment);
    if (!extent.dense && riffle_view_overlaps_itself(&view))
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: the strides make elements overlap", name);
    view.offset = (size_t)-extent.low;
    TRY(riffle_storage_create(device, (size_t)(extent.high - extent.low), alignment,
                              &view.storage));
    return riffle_tensor_wrap(view, tensor);
}

riffle_status riffle_tensor_describe(riffle_device *device, riffle_view layout, size_t alignment,
                                     riffle_tensor **tensor)
{
    return describe("tensor_describe", device, &layout, alignment, tensor);
}

riffle_status riffle_tensor_create(riffle_device *device, riffle_view like, riffle_tensor **tensor)
{
    if (like.rank <= RIFFLE_MAX_RANK) riffle_view_make_dense(&like);
    TRY(describe("tensor_create", device, &like, 0, tensor));
    riffle_status status = riffle_storage_allocate((*tensor)->view.storage);
    if (status == RIFFLE_OK) return RIFFLE_OK;
    riffle_tensor_destroy(*tensor);
    *tensor = NULL;
    return status;
}

static riffle_status check_own_memory(const char *name, const riffle_tensor *tensor, bool allocated)
{
    REQUIRE_POINTER(name, tensor);
    const riffle_storage *storage = tensor->view.storage;
    const char *obstacle = storage->owner != storage         ? "gets its memory from a group"
                           : storage->imported               ? "has imported memory"
                           : storage->graph                  ? "is a variable of a graph"
                           : storage->allocated == allocated ? NULL
                           : allocated                       ? "has no memory"
                                                             : "has memory already";
    return obstacle ? riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: the tensor %s", name, obstacle)
                    : RIFFLE_OK;
}

riffle_status riffle_tensor_allocate(riffle_tensor *tensor)
{
    TRY(check_own_memory("tensor_allocate", tensor, false));
    return riffle_storage_allocate(tensor->view.storage);
}

riffle_status riffle_tensor_free(riffle_tensor *tensor)
{
    TRY(check_own_memory("tensor_free", tensor, true));
    riffle_status status = riffle_storage_free(tensor->view.storage);
    return status == RIFFLE_OK
               ? status
               : riffle_fail(status, "tensor_free: the tensor %s", riffle_last_error());
}

static riffle_status check_import(const riffle_device *device, const riffle_memory *memory,
                                  const riffle_view *view, const riffle_extent *extent)
{
    if (!riffle_device_has_kind(device, memory->kind))
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s has no memory of kind %s", device->info.name,
                           riffle_memory_kind_name(memory->kind));
    if (extent->count == 0) return RIFFLE_OK;
    if (!memory->handle) return riffle_fail(RIFFLE_ERROR_ARGUMENT, "the memory's handle is null");
    if (memory->bytes > RIFFLE_MAX_BYTES || memory->offset > RIFFLE_MAX_BYTES ||
        !riffle_extent_fits(extent, view->offset, memory->bytes))
        return riffle_fail(
            RIFFLE_ERROR_ARGUMENT,
            "the memory is too small: %s at offset %zu reaches outside its %zu bytes",
            riffle_view_format(view).text, view->offset, memory->bytes);
    size_t bits = riffle_memory_position(memory) + view->offset;
    for (int axis = 0; axis < view->rank; axis++)
        bits |= view->shape[axis] > 1 ? (size_t)view->strides[axis] : 0;
    if (view->type != RIFFLE_BYTES && bits % view->item_bytes)
        return riffle_fail(
            RIFFLE_ERROR_ARGUMENT,
            "the memory is misaligned: %s needs an address and strides that are multiples of %zu",
            riffle_type_name(view->type), view->item_bytes);
    return RIFFLE_OK;
}

riffle_status riffle_tensor_import(riffle_device *device, riffle_memory memory, riffle_view layout,
                                   const riffle_import_options *options, riffle_tensor **tensor)
{
    const char *name = "tensor_import";
    REQUIRE_POINTER(name, tensor);
    *tensor = NULL;
    REQUIRE_POINTER(name, device);
    riffle_view view;
    riffle_extent extent;
    TRY(riffle_take_layout(name, &layout, &view, &extent));
    view.offset = layout.offset;
    riffle_status status = check_import(device, &memory, &view, &extent);
    if (status != RIFFLE_OK) return riffle_fail(status, "%s: %s", name, riffle_last_error());
    if (extent.count == 0) memory = (riffle_memory){0};
    TRY(riffle_storage_create(device, memory.bytes, 0, &view.storage));
    TRY(riffle_tensor_wrap(view, tensor));

    riffle_storage *storage = view.storage;
    bool read_only = options && options->read_only;
    if (memory.handle &&
        (status = device->backend->adopt(device, &memory, &read_only)) != RIFFLE_OK) {
        riffle_tensor_destroy(*tensor);
        *tensor = NULL;
        return riffle_fail(status, "%s: %s", name, riffle_last_error());
    }
    storage->block.memory = memory;
    storage->allocated = storage->imported = true;
    if (options) storage->import = *options;
    storage->import.read_only = read_only;
    return RIFFLE_OK;
}

void riffle_tensor_destroy(riffle_tensor *tensor)
{
    if (!tensor) return;
    riffle_storage_release(tensor->view.storage);
    riffle_storage_release(tensor->quantization.scales.storage);
    free(tensor);
}

riffle_view riffle_tensor_view(const riffle_tensor *tensor)
{
    return tensor ? tensor->view : (riffle_view){0};
}

riffle_device *riffle_tensor_device(const riffle_tensor *tensor)
{
    return tensor ? tensor->view.storage->device : NULL;
}

riffle_status riffle_tensor_synchronize(const riffle_tensor *tensor)
{
    REQUIRE_POINTER("tensor_synchronize", tensor);
    return riffle_storage_settle(tensor->view.storage);
}

bool riffle_tensor_is_read_only(const riffle_tensor *tensor)
{
    return tensor && tensor->view.storage->import.read_only;
}

riffle_memory riffle_tensor_memory(const riffle_tensor *tensor)
{
    riffle_extent extent;
    if (!tensor || !tensor->view.storage->owner->allocated ||
        riffle_view_measure(&tensor->view, &extent) != RIFFLE_OK)
        return (riffle_memory){0};
    const riffle_storage *storage = tensor->view.storage;
    riffle_memory memory = storage->owner->block.memory;
    if (extent.count == 0)
        return (riffle_memory){memory.kind ? memory.kind : riffle_first_kind(storage->device)};
    memory.offset =
        riffle_storage_address(storage).offset + tensor->view.offset + (size_t)extent.low;
    memory.bytes = (size_t)(extent.high - extent.low);
    return memory;
}
