/* Copies within a device, and between the host and a device. */
#include "ops/call.h"
#include "tensor/storage.h"

#include <riffle/copy.h>

static riffle_status check_alike(const char *operation, const riffle_operand *from,
                                 const riffle_operand *to)
{
    if (!riffle_same_type(from->view, to->view))
        return riffle_fail_mismatch(RIFFLE_ERROR_TYPE, operation, from, to,
                                    "their types must be the same");
    if (!riffle_same_shape(from->view, to->view, 0))
        return riffle_fail_mismatch(RIFFLE_ERROR_ARGUMENT, operation, from, to,
                                    "their shapes must be the same");
    return RIFFLE_OK;
}

/* Joins axes that run on evenly on both sides, so that kernels get the longest lines. */
static riffle_copy_job describe_copy(const riffle_operand *from, const riffle_operand *to)
{
    riffle_copy_job job = {
        from->address, to->address, from->view->item_bytes, from->extent.count, 1, {1}, {0}, {0}};
    for (int axis = 0; axis < from->view->rank; axis++) {
        size_t length = from->view->shape[axis];
        if (length == 1) continue;
        ptrdiff_t from_stride = from->view->strides[axis], to_stride = to->view->strides[axis];
        int last = job.rank - 1;
        bool joins =
            job.shape[last] == 1 || (job.from_strides[last] == from_stride * (ptrdiff_t)length &&
                                     job.to_strides[last] == to_stride * (ptrdiff_t)length);
        if (!joins) job.shape[last = job.rank++] = 1;
        job.shape[last] *= length;
        job.from_strides[last] = from_stride;
        job.to_strides[last] = to_stride;
    }
    return job;
}

riffle_status riffle_copy(riffle_stream *stream, riffle_view from, riffle_view to)
{
    riffle_operand operands[2];
    riffle_call call = {.name = "copy", .stream = stream, .operands = operands};
    const riffle_operand *source =
        riffle_call_add(&call, &from, "from", RIFFLE_NO_INPUT, RIFFLE_READ);
    const riffle_operand *target = riffle_call_add(&call, &to, "to", RIFFLE_NO_INPUT, RIFFLE_WRITE);
    operands[0].takes_quantization = operands[1].takes_quantization = true;
    TRY(riffle_call_check(&call));
    TRY(check_alike(call.name, source, target));
    if (source->extent.count == 0) return RIFFLE_OK;
    riffle_copy_job job = describe_copy(source, target);
    return riffle_call_submit(
        &call, &(riffle_operation){.name = call.name, .code = RIFFLE_OP_COPY, .job = &job});
}

/* Drivers move dense bytes, so each side is packed on its own device if need be. */
static riffle_status move_packed(riffle_call *host, riffle_call *remote)
{
    const riffle_operand *here = host->operands, *there = remote->operands;
    riffle_device *device = remote->device;
    size_t bytes = here->extent.count * here->view->item_bytes;
    TRY(riffle_call_pack(host));
    if (remote->stream) TRY(riffle_call_pack(remote));
    TRY(riffle_stream_synchronize(remote->stream));
    char *pointer = riffle_host_pointer(here->address);
    return here->access == RIFFLE_READ
               ? device->backend->write(device, there->address, pointer, bytes)
               : device->backend->read(device, pointer, there->address, bytes);
}

static riffle_status transfer(const char *name, const riffle_view *from, const riffle_view *to,
                              bool uploading)
{
    riffle_operand source = {
        .view = from, .name = "from", .position = RIFFLE_NO_INPUT, .access = RIFFLE_READ};
    riffle_operand target = {
        .view = to, .name = "to", .position = RIFFLE_NO_INPUT, .access = RIFFLE_WRITE};
    source.takes_quantization = target.takes_quantization = true;
    riffle_operand *here = uploading ? &source : &target, *there = uploading ? &target : &source;
    riffle_storage *storage = there->view->storage;
    if (!storage)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: %s is not a view of a tensor", name,
                           there->name);
    riffle_call host = {.name = name, .operands = here, .operand_count = 1};
    riffle_call remote = {
        .name = name, .operands = there, .operand_count = 1, .device = storage->device};
    TRY(riffle_call_check(&host));
    TRY(riffle_operand_check(name, there, storage->device));
    TRY(check_alike(name, &source, &target));
    TRY(riffle_storage_settle(storage));
    if (storage->device == host.device) return riffle_copy(NULL, *from, *to);
    if (here->extent.count == 0) return RIFFLE_OK;

    if (!there->extent.dense) TRY(riffle_stream_create(storage->device, &remote.stream));
    riffle_status status = riffle_call_unpack(&remote, move_packed(&host, &remote));
    if (status == RIFFLE_OK) status = riffle_stream_synchronize(remote.stream);
    riffle_stream_destroy(remote.stream);
    return riffle_call_unpack(&host, status);
}

riffle_status riffle_upload(riffle_view from, riffle_view to)
{
    return transfer("upload", &from, &to, true);
}

riffle_status riffle_download(riffle_view from, riffle_view to)
{
    return transfer("download", &from, &to, false);
}
