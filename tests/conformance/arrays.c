/* Arrays on the device under test, placed where a stray access shows. */
#include "harness.h"

#include <sys/mman.h>
#include <unistd.h>

typedef struct holding {
    struct holding *next;
    riffle_tensor *tensor;
    void (*destroy)(void *), *object;
    char *mapping;
    size_t mapped_bytes;
    _Alignas(16) char bytes[];
} holding;

static holding *held;

static holding *hold(size_t bytes)
{
    holding *entry = calloc(1, sizeof *entry + bytes);
    CHECK(entry);
    entry->next = held;
    return held = entry;
}

void *host_bytes(size_t bytes) { return hold(bytes)->bytes; }

void *destroyed_later(void (*destroy)(void *), void *object)
{
    hold(0)->destroy = destroy;
    return held->object = object;
}

void release_arrays(void)
{
    /* First, since queued work may use the arrays. */
    for (holding *entry = held; entry; entry = entry->next)
        if (entry->destroy) entry->destroy(entry->object);
    riffle_stream_synchronize(stream);
    while (held) {
        holding *entry = held;
        held = entry->next;
        riffle_tensor_destroy(entry->tensor);
        if (entry->mapping) munmap(entry->mapping, entry->mapped_bytes);
        free(entry);
    }
}

riffle_tensor *kept(riffle_tensor *tensor) { return hold(0)->tensor = tensor; }

riffle_tensor *tensor_of(riffle_view host)
{
    riffle_tensor *tensor;
    CHECK_OK(riffle_tensor_create(device, host, &tensor));
    CHECK_OK(riffle_upload(host, riffle_tensor_view(tensor)));
    return tensor;
}

size_t element_count(riffle_view view)
{
    size_t count = 1;
    for (int axis = 0; axis < view.rank; axis++)
        count *= view.shape[axis];
    return count;
}

static riffle_view dense_like(riffle_view like, void *data)
{
    like.data = data;
    like.storage = NULL;
    like.length = NULL;
    like.quantization = NULL;
    like.offset = 0;
    size_t stride = like.item_bytes;
    for (int axis = like.rank; axis-- > 0; stride *= like.shape[axis])
        like.strides[axis] = (ptrdiff_t)stride;
    return like;
}

riffle_view shaped(riffle_view view, size_t rows, size_t columns)
{
    view.rank = 2;
    view.shape[0] = rows;
    view.shape[1] = columns;
    view.strides[0] = view.strides[1] = (ptrdiff_t)view.item_bytes;
    view.strides[0] *= (ptrdiff_t)columns;
    return view;
}

static char *between_unmapped_pages(size_t bytes, size_t slack)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), usable = (bytes + slack + page - 1) / page * page;
    char *mapping = mmap(NULL, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mapping != MAP_FAILED);
    holding *entry = hold(0);
    entry->mapping = mapping;
    entry->mapped_bytes = usable + 2 * page;
    CHECK(usable == 0 || mprotect(mapping + page, usable, PROT_READ | PROT_WRITE) == 0);
    return mapping + page + (random_below(4) ? usable - bytes - slack : slack);
}

riffle_view device_array(riffle_view like)
{
    size_t bytes = element_count(like) * like.item_bytes;
    size_t slack = random_below(8) ? 0 : on_cpu ? random_below(64) : 16 * random_below(4);
    if (on_cpu) return dense_like(like, between_unmapped_pages(bytes, slack));
    holding *entry = hold(0);
    CHECK_OK(riffle_tensor_create(device, riffle_view_1d(RIFFLE_U8, NULL, slack + bytes),
                                  &entry->tensor));
    riffle_view view = dense_like(like, NULL);
    view.storage = riffle_tensor_view(entry->tensor).storage;
    view.offset = slack;
    return view;
}

riffle_view to_device(riffle_view host)
{
    riffle_view view = device_array(host);
    CHECK_OK(view.storage ? riffle_upload(host, view) : riffle_copy(NULL, host, view));
    return view;
}

void *to_host(riffle_view view)
{
    view.length = NULL;
    riffle_view host = dense_like(view, host_bytes(element_count(view) * view.item_bytes));
    CHECK_OK(riffle_stream_synchronize(stream));
    CHECK_OK(view.storage ? riffle_download(view, host) : riffle_copy(NULL, view, host));
    return host.data;
}

bool holds(riffle_view view, const void *expected)
{
    return memcmp(to_host(view), expected, element_count(view) * view.item_bytes) == 0;
}
