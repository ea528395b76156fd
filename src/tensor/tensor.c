#include "base/view.h"
#include "tensor/storage.h"

#include <riffle/tensor.h>

#include <stdlib.h>

struct riffle_tensor {
    riffle_storage storage;
    riffle_view view;
};

riffle_status riffle_tensor_create(riffle_device *device, riffle_view like, riffle_tensor **tensor)
{
    if (!device || !tensor)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "tensor_create: %s is null",
                           device ? "tensor" : "device");
    *tensor = NULL;
    riffle_view view = {.type = like.type, .rank = like.rank, .item_bytes = like.item_bytes};
    memcpy(view.shape, like.shape, sizeof view.shape);
    riffle_extent extent;
    riffle_status status = riffle_view_measure(&view, &extent);
    if (status != RIFFLE_OK)
        return riffle_fail(status, "tensor_create: like %s", riffle_last_error());
    riffle_view_make_dense(&view);

    riffle_tensor *created = malloc(sizeof *created);
    if (!created) return riffle_fail_memory(sizeof *created);
    status = riffle_storage_open(&created->storage, device, extent.count * view.item_bytes);
    if (status != RIFFLE_OK) {
        free(created);
        return status;
    }
    created->view = view;
    created->view.storage = &created->storage;
    *tensor = created;
    return RIFFLE_OK;
}

void riffle_tensor_destroy(riffle_tensor *tensor)
{
    if (!tensor) return;
    riffle_storage_close(&tensor->storage);
    free(tensor);
}

riffle_view riffle_tensor_view(const riffle_tensor *tensor)
{
    return tensor ? tensor->view : (riffle_view){0};
}

riffle_device *riffle_tensor_device(const riffle_tensor *tensor)
{
    return tensor ? tensor->storage.device : NULL;
}
