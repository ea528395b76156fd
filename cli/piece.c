#include "piece.h"

riffle_status piece_create(piece *p, riffle_device *device, riffle_type type, size_t capacity)
{
    *p = (piece){0};
    riffle_view like = riffle_view_1d(type, NULL, max_size(capacity, 1));
    TRY(riffle_tensor_create(riffle_device_at(0), like, &p->host));
    riffle_memory memory = riffle_tensor_memory(p->host);
    p->data = (char *)memory.handle + memory.offset;
    return is_cpu(device) ? RIFFLE_OK : riffle_tensor_create(device, like, &p->remote);
}

void piece_destroy(piece *p)
{
    riffle_tensor_destroy(p->host);
    riffle_tensor_destroy(p->remote);
    *p = (piece){0};
}

static riffle_view start_of(const riffle_tensor *tensor, size_t count)
{
    return riffle_view_slice(riffle_tensor_view(tensor), 0, count);
}

riffle_view piece_view(const piece *p, size_t count)
{
    return start_of(p->remote ? p->remote : p->host, count);
}

riffle_status piece_upload(const piece *p, size_t count)
{
    return p->remote ? riffle_upload(start_of(p->host, count), start_of(p->remote, count))
                     : RIFFLE_OK;
}

riffle_status piece_download(const piece *p, size_t count)
{
    return p->remote ? riffle_download(start_of(p->remote, count), start_of(p->host, count))
                     : RIFFLE_OK;
}
