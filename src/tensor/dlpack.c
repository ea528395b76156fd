/* Tensors to and from DLPack, in its versioned and its legacy form. */
#include "tensor/tensor.h"

#include <dlpack/dlpack.h>
#include <stdio.h>
#include <stdlib.h>

#define refuse(...) riffle_fail(RIFFLE_ERROR_ARGUMENT, __VA_ARGS__)

static const uint8_t type_codes[RIFFLE_TIME64] = {
    [RIFFLE_BOOL] = kDLBool, [RIFFLE_U8] = kDLUInt,     [RIFFLE_I8] = kDLInt,
    [RIFFLE_U16] = kDLUInt,  [RIFFLE_I16] = kDLInt,     [RIFFLE_U32] = kDLUInt,
    [RIFFLE_I32] = kDLInt,   [RIFFLE_U64] = kDLUInt,    [RIFFLE_I64] = kDLInt,
    [RIFFLE_F16] = kDLFloat, [RIFFLE_BF16] = kDLBfloat, [RIFFLE_F32] = kDLFloat,
    [RIFFLE_F64] = kDLFloat,
};

typedef struct exported_tensor {
    union {
        DLManagedTensorVersioned versioned;
        DLManagedTensor legacy;
    };
    riffle_tensor *tensor;
    riffle_memory alias; /* a cl_mem over shared virtual memory, since DLPack knows only those */
    int64_t shape[RIFFLE_MAX_RANK], strides[RIFFLE_MAX_RANK];
} exported_tensor;

static void end_export(exported_tensor *export)
{
    riffle_storage *owner = export->tensor->view.storage->owner;
    if (export->alias.handle) owner->device->backend->disown(owner->device, &export->alias);
    atomic_fetch_sub(&owner->exports, 1);
    riffle_tensor_destroy(export->tensor);
    free(export);
}

static void delete_versioned(DLManagedTensorVersioned *managed)
{
    end_export(managed->manager_ctx);
}
static void delete_legacy(DLManagedTensor *managed) { end_export(managed->manager_ctx); }

static riffle_status check_exportable(const riffle_tensor *tensor, bool legacy)
{
    const riffle_view *view = &tensor->view;
    const char *obstacle = riffle_storage_obstacle(view->storage);
    if (view->type >= RIFFLE_TIME64)
        return riffle_fail(RIFFLE_ERROR_TYPE, "tensor_to_dlpack: DLPack has no type for %s",
                           riffle_view_format(view).text);
    if (legacy && view->storage->import.read_only)
        obstacle = "is read-only, which legacy DLPack cannot say";
    for (int axis = 0; axis < view->rank; axis++)
        if (view->strides[axis] % (ptrdiff_t)view->item_bytes)
            obstacle = "has strides that are no whole elements";
    return obstacle ? refuse("tensor_to_dlpack: the tensor %s", obstacle)
                    : riffle_storage_settle(view->storage);
}

static riffle_status describe_export(exported_tensor *export, DLTensor *result)
{
    const riffle_view *view = &export->tensor->view;
    riffle_device *device = view->storage->device;
    riffle_memory whole = view->storage->owner->block.memory;
    riffle_memory_kind kind = riffle_first_kind(device);
    const char *number = strchr(device->info.name, ':');
    *result = (DLTensor){
        .device = {kind == RIFFLE_MEMORY_HOST   ? kDLCPU
                   : kind == RIFFLE_MEMORY_CUDA ? kDLCUDA
                                                : kDLOpenCL,
                   number ? (int32_t)strtol(number + 1, NULL, 10) : 0},
        .ndim = view->rank,
        .dtype = {type_codes[view->type], (uint8_t)(8 * view->item_bytes), 1},
        .shape = export->shape,
        .strides = export->strides,
    };
    for (int axis = 0; axis < view->rank; axis++) {
        export->shape[axis] = (int64_t)view->shape[axis];
        export->strides[axis] = view->strides[axis] / (ptrdiff_t)view->item_bytes;
    }
    if (riffle_tensor_memory(export->tensor).bytes == 0) return RIFFLE_OK;
    size_t offset = riffle_storage_address(view->storage).offset + view->offset;
    if (whole.kind == RIFFLE_MEMORY_SVM_FINE || whole.kind == RIFFLE_MEMORY_SVM_COARSE) {
        TRY(riffle_opencl_alias(device, &whole, &export->alias));
        whole = export->alias;
    }
    /* Consumers of pointers commonly ignore byte_offset. */
    result->byte_offset = whole.kind == RIFFLE_MEMORY_BUFFER ? offset : 0;
    result->data = (char *)whole.handle + (offset - result->byte_offset);
    return RIFFLE_OK;
}

static riffle_status begin_export(const riffle_tensor *tensor, bool legacy,
                                  exported_tensor **result)
{
    REQUIRE_POINTER("tensor_to_dlpack", tensor);
    TRY(check_exportable(tensor, legacy));
    exported_tensor *export = calloc(1, sizeof *export);
    if (!export) return riffle_fail_memory(sizeof *export);
    riffle_status status = riffle_tensor_share(tensor, &export->tensor);
    if (status != RIFFLE_OK) {
        free(export);
        return status;
    }
    atomic_fetch_add(&tensor->view.storage->owner->exports, 1);
    if (legacy)
        export->legacy = (DLManagedTensor){.manager_ctx = export, .deleter = delete_legacy};
    else
        export->versioned = (DLManagedTensorVersioned){
            {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
            export,
            delete_versioned,
            riffle_tensor_is_read_only(tensor) ? DLPACK_FLAG_BITMASK_READ_ONLY : 0};
    status =
        describe_export(export, legacy ? &export->legacy.dl_tensor : &export->versioned.dl_tensor);
    if (status == RIFFLE_OK)
        *result = export;
    else
        end_export(export);
    return status;
}

riffle_status riffle_tensor_to_dlpack(const riffle_tensor *tensor,
                                      DLManagedTensorVersioned **managed)
{
    REQUIRE_POINTER("tensor_to_dlpack", managed);
    exported_tensor *export;
    TRY(begin_export(tensor, false, &export));
    *managed = &export->versioned;
    return RIFFLE_OK;
}

riffle_status riffle_tensor_to_legacy_dlpack(const riffle_tensor *tensor, DLManagedTensor **managed)
{
    REQUIRE_POINTER("tensor_to_dlpack", managed);
    exported_tensor *export;
    TRY(begin_export(tensor, true, &export));
    *managed = &export->legacy;
    return RIFFLE_OK;
}

static riffle_status read_layout(const DLTensor *source, riffle_view *view, riffle_extent *extent)
{
    DLDataType dtype = source->dtype;
    riffle_type type = RIFFLE_BOOL;
    while (type < RIFFLE_TIME64 &&
           (type_codes[type] != dtype.code || 8 * riffle_type_bytes(type) != dtype.bits))
        type++;
    if (type == RIFFLE_TIME64 || dtype.lanes != 1)
        return riffle_fail(
            RIFFLE_ERROR_TYPE,
            "tensor_from_dlpack: Riffle has no type for code %d with %d bits and %d lanes",
            dtype.code, dtype.bits, dtype.lanes);
    if (source->ndim > 0 && !source->shape) return refuse("tensor_from_dlpack: the shape is null");
    riffle_view given = riffle_view_nd(type, NULL, source->ndim, (const size_t *)source->shape);
    /* Before DLPack 1.2, null strides meant row-major. */
    for (int axis = 0; source->strides && axis < source->ndim && axis < RIFFLE_MAX_RANK; axis++)
        if (__builtin_mul_overflow(source->strides[axis], given.item_bytes, &given.strides[axis]))
            given.strides[axis] = PTRDIFF_MAX;
    return riffle_take_layout("tensor_from_dlpack", &given, view, extent);
}

static riffle_status locate(const DLTensor *source, riffle_device **device,
                            riffle_memory_kind *kind)
{
    char name[32];
    snprintf(name, sizeof name, "cuda:%d", source->device.device_id);
    switch (source->device.device_type) {
    case kDLCPU:
    case kDLCUDAHost: return *kind = RIFFLE_MEMORY_HOST, riffle_device_find("cpu", device);
    case kDLCUDA:
    case kDLCUDAManaged: return *kind = RIFFLE_MEMORY_CUDA, riffle_device_find(name, device);
    /* The buffer itself says which context it is in; libraries number devices differently. */
    case kDLOpenCL:
        return *kind = RIFFLE_MEMORY_BUFFER, riffle_opencl_device_of(source->data, device);
    default:
        return refuse("tensor_from_dlpack: Riffle has no device of DLPack type %d",
                      (int)source->device.device_type);
    }
}

static riffle_status import(const DLTensor *source, const riffle_import_options *options,
                            riffle_tensor **tensor)
{
    riffle_view view;
    riffle_extent extent;
    riffle_device *device;
    riffle_memory memory = {.handle = source->data};
    TRY(read_layout(source, &view, &extent));
    TRY(locate(source, &device, &memory.kind));
    view.offset = (size_t)-extent.low;
    memory.bytes = (size_t)(extent.high - extent.low);
    /* With negative strides the lowest byte lies before element 0. */
    memory.offset = source->byte_offset - view.offset;
    if (memory.handle && memory.kind != RIFFLE_MEMORY_BUFFER) {
        memory.handle = (void *)((uintptr_t)memory.handle + memory.offset);
        memory.offset = 0;
    }
    return riffle_tensor_import(device, memory, view, options, tensor);
}

static riffle_status take_back(exported_tensor *export, riffle_tensor **tensor)
{
    TRY(riffle_tensor_share(export->tensor, tensor));
    end_export(export);
    return RIFFLE_OK;
}

static void release_versioned(void *managed)
{
    DLManagedTensorVersioned *versioned = managed;
    if (versioned->deleter) versioned->deleter(versioned);
}

static void release_legacy(void *managed)
{
    DLManagedTensor *legacy = managed;
    if (legacy->deleter) legacy->deleter(legacy);
}

riffle_status riffle_tensor_from_dlpack(DLManagedTensorVersioned *managed, riffle_tensor **tensor)
{
    REQUIRE_POINTER("tensor_from_dlpack", managed);
    REQUIRE_POINTER("tensor_from_dlpack", tensor);
    if (managed->version.major != DLPACK_MAJOR_VERSION)
        return refuse("tensor_from_dlpack: its version is %u, and Riffle reads %d",
                      managed->version.major, DLPACK_MAJOR_VERSION);
    if (managed->deleter == delete_versioned) return take_back(managed->manager_ctx, tensor);
    riffle_import_options options = {managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY,
                                     release_versioned, managed};
    return import(&managed->dl_tensor, &options, tensor);
}

riffle_status riffle_tensor_from_legacy_dlpack(DLManagedTensor *managed, riffle_tensor **tensor)
{
    REQUIRE_POINTER("tensor_from_dlpack", managed);
    REQUIRE_POINTER("tensor_from_dlpack", tensor);
    if (managed->deleter == delete_legacy) return take_back(managed->manager_ctx, tensor);
    return import(&managed->dl_tensor, &(riffle_import_options){false, release_legacy, managed},
                  tensor);
}
