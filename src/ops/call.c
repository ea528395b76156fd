#include "ops/call.h"

#include "graph/capture.h"
#include "tensor/storage.h"

#include <riffle/copy.h>

#define fail_operand(status, operation, operand, format, ...) \
    riffle_fail(status, "%s: %s " format, operation, NAME_OF(operand), __VA_ARGS__)

riffle_status riffle_fail_mismatch(riffle_status status, const char *operation,
                                   const riffle_operand *a, const riffle_operand *b,
                                   const char *rule)
{
    return fail_operand(status, operation, a, "is %s but %s is %s; %s",
                        riffle_view_format(a->view).text, NAME_OF(b),
                        riffle_view_format(b->view).text, rule);
}

static const char *find_memory_flaw(const riffle_operand *operand, const riffle_graph *graph)
{
    const riffle_view *view = operand->view;
    const riffle_extent *extent = &operand->extent;
    if (view->length && !operand->takes_length)
        return "has a length, which this operation does not take";
    if (view->quantization && !operand->takes_quantization)
        return "is quantized; dequantize it first";
    if (extent->count == 0) return NULL;
    if (view->storage && riffle_storage_obstacle(view->storage) &&
        !riffle_is_variable_of(graph, view->storage))
        return riffle_storage_obstacle(view->storage);
    if (view->storage && view->storage->import.read_only && operand->access == RIFFLE_WRITE)
        return "is read-only";
    if (!view->storage && !view->data) return "has a null pointer";
    if (view->storage && !riffle_extent_fits(extent, view->offset, view->storage->bytes))
        return "reaches outside its tensor";
    if (operand->access == RIFFLE_WRITE && !extent->dense && riffle_view_overlaps_itself(view))
        return "has strides that make its elements overlap";
    return NULL;
}

static riffle_status check_operand(const char *operation, riffle_operand *operand,
                                   const riffle_device *device, const riffle_graph *graph)
{
    const riffle_view *view = operand->view;
    riffle_status status = riffle_view_measure(view, &operand->extent);
    if (status != RIFFLE_OK)
        return fail_operand(status, operation, operand, "%s", riffle_last_error());
    if (view->storage ? view->storage->device != device : device->backend != &riffle_cpu_backend)
        return fail_operand(RIFFLE_ERROR_ARGUMENT, operation, operand, "is on %s but must be on %s",
                            view->storage ? view->storage->device->info.name : "cpu",
                            device->info.name);
    const char *flaw = find_memory_flaw(operand, graph);
    if (flaw) return fail_operand(RIFFLE_ERROR_ARGUMENT, operation, operand, "%s", flaw);
    operand->address = riffle_advance(view->storage ? riffle_storage_address(view->storage)
                                                    : (riffle_address){view->data, 0},
                                      view->offset);
    return RIFFLE_OK;
}

riffle_status riffle_operand_check(const char *operation, riffle_operand *operand,
                                   const riffle_device *device)
{
    return check_operand(operation, operand, device, NULL);
}

/* Two imports may show the same memory, so this looks past the storage. */
static riffle_memory memory_at(const riffle_call *call, riffle_address address)
{
    if (call->device->backend == &riffle_cpu_backend || !address.memory)
        return (riffle_memory){RIFFLE_MEMORY_HOST, address.memory, address.offset};
    const riffle_memory *memory = address.memory;
    return (riffle_memory){memory->kind, memory->handle, address.offset};
}

static bool is_same_array(const riffle_view *a, const riffle_view *b)
{
    bool same = a->item_bytes == b->item_bytes && riffle_same_shape(a, b, 0);
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->shape[axis] == 1 || a->strides[axis] == b->strides[axis];
    return same;
}

/* Notes if the output `a` is in place, which does not count. */
static bool overlap(const riffle_call *call, riffle_operand *a, const riffle_operand *b)
{
    riffle_memory first = memory_at(call, a->address), second = memory_at(call, b->address);
    if ((first.kind == RIFFLE_MEMORY_BUFFER || second.kind == RIFFLE_MEMORY_BUFFER) &&
        first.handle != second.handle)
        return false;
    size_t distance = riffle_memory_position(&second) - riffle_memory_position(&first);
    if (distance == 0 && (a->replaces == b || (a->replaces_any && b->shares_length)) &&
        is_same_array(a->view, b->view)) {
        a->replaces = b;
        a->in_place = true;
        return false;
    }
    return riffle_views_overlap(a->view, &a->extent, b->view, &b->extent, (int64_t)distance);
}

riffle_status riffle_call_check(riffle_call *call)
{
    if (call->stream) {
        call->device = call->stream->queue->device;
    } else {
        riffle_device_list cpu;
        TRY(riffle_cpu_devices(&cpu));
        call->device = cpu.devices[0];
    }
    riffle_operand *end = call->operands + call->operand_count;
    for (riffle_operand *operand = call->operands; operand < end; operand++)
        TRY(check_operand(call->name, operand, call->device, riffle_capturing(call->stream)));
    for (riffle_operand *output = call->operands; output < end; output++)
        for (const riffle_operand *other = call->operands;
             output->access == RIFFLE_WRITE && other < end; other++)
            if (other != output && overlap(call, output, other))
                return fail_operand(RIFFLE_ERROR_ARGUMENT, call->name, output, "overlaps %s",
                                    NAME_OF(other));
    return RIFFLE_OK;
}

static riffle_view without_length(const riffle_view *view)
{
    riffle_view whole = *view;
    whole.length = NULL;
    return whole;
}

static riffle_view packed_view(const riffle_operand *operand)
{
    riffle_view view = without_length(operand->view);
    view.storage = operand->packed;
    view.offset = 0;
    riffle_view_make_dense(&view);
    return view;
}

static bool has_length(const riffle_call *call)
{
    bool found = false;
    for (size_t i = 0; i < call->operand_count; i++)
        found |= call->operands[i].view->length != NULL;
    return found;
}

static bool needs_packing(const riffle_call *call, const riffle_operand *operand)
{
    const riffle_view *view = operand->view;
    if (!operand->extent.dense && !operand->takes_strides) return true;
    if (!call->device->backend->needs_alignment || view->type == RIFFLE_BYTES ||
        !operand->extent.count)
        return false;
    size_t bits = operand->address.offset;
    for (int axis = 0; axis < view->rank; axis++)
        bits |= view->shape[axis] > 1 ? (size_t)view->strides[axis] : 0;
    return bits % view->item_bytes;
}

riffle_status riffle_call_pack(riffle_call *call)
{
    for (size_t i = 0; i < call->operand_count; i++) {
        riffle_operand *operand = &call->operands[i];
        const riffle_view *view = operand->view;
        if (!needs_packing(call, operand)) {
            /* Kernels tell by the address, which two imports of one array spell differently. */
            if (operand->in_place) operand->address = operand->replaces->address;
            continue;
        }
        size_t bytes = operand->extent.count * view->item_bytes;
        TRY(riffle_capturing(call->stream)
                ? riffle_capture_temporary(call->stream->graph, bytes, &operand->packed)
                : riffle_storage_create_allocated(call->device, bytes, &operand->packed));
        operand->address = riffle_storage_address(operand->packed);
        /* What lies past a shared length must come back as it was. */
        if (operand->access == RIFFLE_READ || operand->updates ||
            (operand->shares_length && has_length(call)))
            TRY(riffle_copy(call->stream, without_length(view), packed_view(operand)));
    }
    return RIFFLE_OK;
}

static riffle_use find_use(const void *call, size_t index)
{
    const riffle_operand *operand = &((const riffle_call *)call)->operands[index];
    size_t count = operand->extent.count;
    return (riffle_use){
        operand->packed ? operand->packed : operand->view->storage, operand->address, operand->view,
        operand->packed
            ? (riffle_extent){count, 0, (int64_t)(count * operand->view->item_bytes), true}
            : operand->extent,
        operand->access == RIFFLE_WRITE};
}

riffle_status riffle_call_submit(const riffle_call *call, const riffle_operation *operation)
{
    /* Work on fewer bytes is over before another thread could wake. */
    enum { BRIEF_BYTES = 65536 };
    if (!call->stream) return riffle_queue_submit(NULL, call->device, operation);
    if (call->stream->graph)
        return riffle_capture_operation(call->stream, operation, find_use, call,
                                        call->operand_count);
    size_t bytes = 0;
    for (size_t i = 0; i < call->operand_count; i++) {
        riffle_use use = find_use(call, i);
        if (use.storage) TRY(riffle_storage_add_user(use.storage, call->stream->queue));
        bytes += use.extent.count * use.view->item_bytes;
    }
    return bytes < BRIEF_BYTES && operation->code != RIFFLE_OP_USER
               ? riffle_queue_submit(call->stream->queue, call->device, operation)
               : riffle_queue_submit_long(call->stream->queue, operation);
}

riffle_status riffle_call_unpack(riffle_call *call, riffle_status status)
{
    for (size_t i = 0; i < call->operand_count; i++) {
        riffle_operand *operand = &call->operands[i];
        if (!operand->packed) continue;
        if (status == RIFFLE_OK && operand->access == RIFFLE_WRITE)
            status = riffle_copy(call->stream, packed_view(operand), without_length(operand->view));
        riffle_storage_release(operand->packed);
    }
    return status;
}
