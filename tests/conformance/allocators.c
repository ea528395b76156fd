/* The cache, users' allocators, and groups. */
#include "reference.h"

static riffle_view bytes_of(size_t count) { return riffle_view_1d(RIFFLE_U8, NULL, count); }

/* Needs scratch, dense copies, and a list of operands too long for the stack. */
static riffle_status demanding_merge(riffle_stream *where, riffle_view keys, riffle_view out)
{
    riffle_view runs[20];
    keys.shape[0] = 2;
    keys.strides[0] *= 2;
    for (size_t r = 0; r < LENGTH_OF(runs); r++)
        runs[r] = keys;
    riffle_status status = riffle_merge_many(where, runs, LENGTH_OF(runs), out, NULL);
    return status == RIFFLE_OK ? riffle_stream_synchronize(where) : status;
}

static size_t system_allocations(void)
{
    return riffle_device_memory_usage(device).system_allocations +
           riffle_device_memory_usage(riffle_device_at(0)).system_allocations;
}

TEST(a_repeated_call_allocates_nothing)
{
    riffle_view keys = ON_DEVICE(int32_t, 1, 0, 2), out = ROOM_FOR(RIFFLE_I32, 40);
    riffle_stream *where = on_cpu ? NULL : stream;
    CHECK_OK(demanding_merge(where, keys, out));
    CHECK_OK(demanding_merge(where, keys, out));
    size_t before = system_allocations();
    for (int repeat = 0; repeat < 3; repeat++)
        CHECK_OK(demanding_merge(where, keys, out));
    CHECK(system_allocations() == before);
}

TEST(the_cache_reuses_memory_and_keeps_to_its_limit)
{
    size_t usual = riffle_device_memory_usage(device).cache_limit, piece = 1 << 20;
    riffle_empty_cache(device);
    CHECK_OK(riffle_set_cache_limit(device, 3 * piece));
    size_t used = riffle_device_memory_usage(device).used_bytes;
    riffle_tensor *tensors[5];
    for (size_t i = 0; i < LENGTH_OF(tensors); i++)
        CHECK_OK(riffle_tensor_create(device, bytes_of(piece), &tensors[i]));
    CHECK(riffle_device_memory_usage(device).used_bytes >= used + 5 * piece);
    for (size_t i = 0; i < LENGTH_OF(tensors); i++)
        riffle_tensor_destroy(tensors[i]);
    riffle_memory_usage usage = riffle_device_memory_usage(device);
    CHECK(usage.used_bytes == used && usage.cached_bytes >= 2 * piece &&
          usage.cached_bytes <= 3 * piece);
    CHECK_OK(riffle_tensor_create(device, bytes_of(piece - 9), tensors));
    riffle_tensor_destroy(tensors[0]);
    CHECK(riffle_device_memory_usage(device).system_allocations == usage.system_allocations);

    /* Before it gives up, it drops what it holds. */
    CHECK_FAILS(riffle_tensor_create(device, bytes_of((size_t)1 << 50), tensors),
                RIFFLE_ERROR_MEMORY, "out of memory");
    CHECK(riffle_device_memory_usage(device).cached_bytes < piece);
    CHECK_OK(riffle_set_cache_limit(device, usual));
}

typedef struct ledger {
    long live, calls, until_failure;
    size_t misalignment;
} ledger;

static riffle_status allocate_counted(void *context, riffle_device *where, size_t bytes,
                                      riffle_memory *memory)
{
    ledger *books = context;
    books->calls++;
    if (books->until_failure-- == 0) return RIFFLE_ERROR_MEMORY;
    riffle_status status = riffle_system_allocator()->allocate(NULL, where, bytes, memory);
    memory->offset += books->misalignment;
    books->live += status == RIFFLE_OK;
    return status;
}

static void release_counted(void *context, riffle_device *where, riffle_memory memory)
{
    ((ledger *)context)->live--;
    riffle_system_allocator()->release(NULL, where, memory);
}

static void use_ledger(riffle_device *where, ledger *books)
{
    CHECK_OK(
        riffle_set_allocator(where, &(riffle_allocator){allocate_counted, release_counted, books}));
}

TEST(a_devices_allocator_comes_before_the_global_one)
{
    static ledger global = {.until_failure = -1}, local = {.until_failure = -1};
    riffle_tensor *first, *second;
    use_ledger(NULL, &global);
    CHECK_OK(riffle_tensor_create(device, bytes_of(10), &first));
    use_ledger(device, &local);
    CHECK_OK(riffle_tensor_create(device, bytes_of(10), &second));
    CHECK(global.live == 1 && local.live == 1);
    riffle_tensor_destroy(first);
    riffle_tensor_destroy(second);
    CHECK(global.live == 0 && local.live == 0);
    local.misalignment = 4;
    CHECK_FAILS(riffle_tensor_create(device, bytes_of(10), &first), RIFFLE_ERROR_ARGUMENT,
                "aligned to");
    CHECK(local.live == 0);
}

TEST(failing_each_of_an_allocators_calls_leaks_nothing)
{
    static ledger books;
    riffle_view keys = ON_DEVICE(int32_t, 1, 0, 2), out = ROOM_FOR(RIFFLE_I32, 40);
    use_ledger(device, &books);
    for (long spared = 0; books.until_failure <= 0; spared++) {
        books = (ledger){.until_failure = spared};
        riffle_stream *own;
        CHECK_OK(riffle_stream_create(device, &own));
        riffle_status status = demanding_merge(own, keys, out);
        riffle_stream_destroy(own);
        CHECK(books.live == 0 &&
              status == (books.until_failure < 0 ? RIFFLE_ERROR_MEMORY : RIFFLE_OK));
    }
    CHECK(books.calls > 20);
}

TEST(memory_read_on_one_stream_is_not_handed_to_another_too_soon)
{
    size_t count = 2000 * effort;
    void *original = random_bytes(count);
    riffle_view copy = ROOM_FOR(RIFFLE_U8, count),
                zeros = to_device(riffle_view_1d(RIFFLE_U8, host_bytes(count), count));
    riffle_tensor *temporary = tensor_of(riffle_view_1d(RIFFLE_U8, original, count)), *successor;
    riffle_stream *other;
    CHECK_OK(riffle_stream_create(device, &other));
    for (int repeat = 0; repeat < 20; repeat++)
        CHECK_OK(riffle_copy(stream, riffle_tensor_view(temporary), copy));
    riffle_tensor_destroy(temporary);
    CHECK_OK(riffle_tensor_create(device, bytes_of(count), &successor));
    CHECK_OK(riffle_copy(other, zeros, riffle_tensor_view(kept(successor))));
    riffle_stream_destroy(other);
    CHECK(holds(copy, original));
}

TEST(a_group_shares_one_block_by_lifetime)
{
    enum { STAGES = 4, COUNT = 1001 };
    riffle_group *group;
    riffle_tensor *stages[STAGES];
    CHECK_OK(riffle_group_create(device, &group));
    for (int i = 0; i < STAGES; i++) {
        CHECK_OK(riffle_tensor_describe(device, bytes_of(COUNT), 0, &stages[i]));
        CHECK_FAILS(riffle_group_add(group, kept(stages[i]), i, i), RIFFLE_ERROR_ARGUMENT,
                    "is empty");
        CHECK_OK(riffle_group_add(group, stages[i], i, i + 2));
    }
    CHECK_FAILS(riffle_group_add(group, stages[0], 0, 1), RIFFLE_ERROR_ARGUMENT,
                "in a group already");
    CHECK_FAILS(riffle_tensor_allocate(stages[0]), RIFFLE_ERROR_ARGUMENT, "from a group");
    size_t bytes, alignment = riffle_device_describe(device)->alignment;
    CHECK_OK(riffle_group_plan(group, 0, &bytes));
    CHECK(bytes == (COUNT + alignment - 1) / alignment * alignment + COUNT);

    for (int run = 0; run < 2; run++) {
        void *data = random_bytes(COUNT), *mapped;
        riffle_view source = to_device(riffle_view_1d(RIFFLE_U8, data, COUNT)),
                    result = ROOM_FOR(RIFFLE_U8, COUNT);
        CHECK_FAILS(riffle_copy(stream, source, riffle_tensor_view(stages[0])),
                    RIFFLE_ERROR_ARGUMENT, "acquire its group");
        CHECK_OK(riffle_group_acquire(group));
        CHECK_FAILS(riffle_group_acquire(group), RIFFLE_ERROR_ARGUMENT, "is acquired");
        CHECK_OK(riffle_tensor_map(NULL, stages[0], &mapped));
        memcpy(mapped, data, COUNT);
        CHECK_FAILS(riffle_copy(stream, source, riffle_tensor_view(stages[1])),
                    RIFFLE_ERROR_ARGUMENT, "with a mapped tensor");
        CHECK_FAILS(riffle_group_release(group), RIFFLE_ERROR_ARGUMENT, "a member is mapped");
        CHECK_OK(riffle_tensor_unmap(NULL, stages[0]));
        for (int i = 0; i < STAGES; i++) {
            CHECK(riffle_tensor_memory(stages[i]).offset % alignment == 0);
            CHECK_OK(riffle_copy(stream, riffle_tensor_view(stages[i]),
                                 i + 1 < STAGES ? riffle_tensor_view(stages[i + 1]) : result));
        }
        CHECK_FAILS(
            riffle_copy(stream, riffle_tensor_view(stages[0]), riffle_tensor_view(stages[2])),
            RIFFLE_ERROR_ARGUMENT, "overlaps");
        CHECK_OK(riffle_group_release(group));
        CHECK(holds(result, data));
    }
    CHECK_FAILS(riffle_group_release(group), RIFFLE_ERROR_ARGUMENT, "not acquired");
    riffle_group_destroy(group);
}
