/* Order, faults and lifetimes on streams. */
#include "reference.h"

#include <pthread.h>

TEST(a_chain_runs_in_order_without_waiting)
{
    riffle_view current = ON_DEVICE(int32_t, 1, 2);
    for (size_t count = 4; count <= 4096; count *= 2) {
        riffle_view next = ROOM_FOR(RIFFLE_I32, count);
        CHECK_OK(riffle_merge(stream, current, current, next, NULL));
        current = next;
    }
    CHECK_HOLDS(riffle_view_slice(current, 2046, 2050), int32_t, 1, 1, 2, 2);
}

TEST(the_first_fault_is_reported_once_however_much_follows)
{
    riffle_view good = ON_DEVICE(int32_t, 1, 2, 3), out = ROOM_FOR(RIFFLE_I32, 6);
    riffle_view first = ON_DEVICE(int32_t, 1, 3, 2), second = ON_DEVICE(int32_t, 2, 1, 3);
    CHECK_OK(riffle_merge(stream, good, first, out, NULL));
    for (size_t i = 0; i < 12 * effort; i++)
        CHECK_OK(riffle_merge(stream, second, good, out, NULL));
    CHECK_FAILS(riffle_stream_synchronize(stream), RIFFLE_ERROR_UNSORTED,
                "b is not sorted in ascending order: the key at index 2 ");
    CHECK_OK(riffle_merge(stream, good, good, out, NULL));
    CHECK_HOLDS(out, int32_t, 1, 1, 2, 2, 3, 3);
}

TEST(a_download_reports_the_fault_even_after_the_stream_is_gone)
{
    int32_t host[4] = {0};
    riffle_tensor *out = tensor_of(RIFFLE_VIEW(host, 4));
    riffle_view unsorted = ON_DEVICE(int32_t, 2, 1);
    riffle_stream *other;
    CHECK_OK(riffle_stream_create(device, &other));
    CHECK_OK(riffle_merge(other, unsorted, unsorted, riffle_tensor_view(out), NULL));
    riffle_stream_destroy(other);
    CHECK_FAILS(riffle_download(riffle_tensor_view(out), RIFFLE_VIEW(host, 4)),
                RIFFLE_ERROR_UNSORTED, "a is not sorted");
    riffle_tensor_destroy(out);
}

TEST(memory_outlives_the_work_queued_on_it)
{
    size_t count = 2000 * effort;
    uint32_t *keys = host_bytes(4 * count), *expected = host_bytes(8 * count);
    for (size_t i = 0; i < 2 * count; i++)
        expected[i] = keys[i / 2] = (uint32_t)(i / 2);
    riffle_tensor *input = tensor_of(RIFFLE_VIEW(keys, count));
    riffle_view view = riffle_tensor_view(input), out = ROOM_FOR(RIFFLE_U32, 2 * count);
    for (int repeat = 0; repeat < 8; repeat++)
        CHECK_OK(riffle_merge(stream, view, view, out, NULL));
    riffle_tensor_destroy(input);
    riffle_tensor *successor =
        tensor_of(riffle_view_1d(RIFFLE_U32, random_bytes(4 * count), count));
    CHECK(holds(out, expected));
    riffle_tensor_destroy(successor);
}

typedef struct caller {
    pthread_t thread;
    riffle_view keys, out;
    riffle_status status;
    bool own_stream;
} caller;

static void *merge_repeatedly(void *argument)
{
    caller *self = argument;
    riffle_stream *chosen = stream;
    if (self->own_stream && (self->status = riffle_stream_create(device, &chosen)) != RIFFLE_OK)
        return NULL;
    riffle_merge_options options = {.parameters = on_cpu ? "thread_bytes=1024" : NULL};
    for (size_t i = 0; i < effort / 4 + 2 && self->status == RIFFLE_OK; i++)
        self->status = riffle_merge(chosen, self->keys, self->keys, self->out, &options);
    if (self->status == RIFFLE_OK) self->status = riffle_stream_synchronize(chosen);
    if (self->own_stream) riffle_stream_destroy(chosen);
    return NULL;
}

TEST(threads_may_share_a_stream_a_tensor_and_the_pool)
{
    enum { COUNT = 3000 };
    ordering order = {RIFFLE_U32, false};
    uint32_t *keys = random_keys(order.type, ANY_BITS, 2 * (size_t)COUNT);
    sort_keys(order, keys, COUNT);
    riffle_view shared = to_device(RIFFLE_VIEW(keys, COUNT));
    memcpy(keys + COUNT, keys, COUNT * sizeof *keys);
    sort_keys(order, keys, 2 * (size_t)COUNT);
    caller callers[6];
    for (size_t i = 0; i < LENGTH_OF(callers); i++)
        callers[i] = (caller){
            .own_stream = i % 2, .keys = shared, .out = ROOM_FOR(RIFFLE_U32, 2 * (size_t)COUNT)};
    for (size_t i = 0; i < LENGTH_OF(callers); i++)
        CHECK(pthread_create(&callers[i].thread, NULL, merge_repeatedly, &callers[i]) == 0);
    for (size_t i = 0; i < LENGTH_OF(callers); i++)
        pthread_join(callers[i].thread, NULL);
    for (size_t i = 0; i < LENGTH_OF(callers); i++)
        CHECK(callers[i].status == RIFFLE_OK && holds(callers[i].out, keys));
}
