/* Describing, slicing, mapping and importing tensors. */
#include "reference.h"

#include <dlpack/dlpack.h>

static riffle_tensor *counting_matrix(size_t rows, size_t columns)
{
    int32_t *numbers = host_bytes(rows * columns * sizeof *numbers);
    for (size_t i = 0; i < rows * columns; i++)
        numbers[i] = (int32_t)i;
    return kept(tensor_of(riffle_view_nd(RIFFLE_I32, numbers, 2, (size_t[]){rows, columns})));
}

TEST(memory_is_of_the_kind_asked_for)
{
    const char *name = riffle_device_describe(device)->name, *cap = getenv("RIFFLE_OPENCL_MEMORY");
    const char *kind = riffle_memory_kind_name(riffle_tensor_memory(counting_matrix(1, 1)).kind);
    if (strncmp(name, "opencl", 6) == 0)
        CHECK(cap ? strcmp(kind, cap) == 0 : strstr("svm-fine svm-coarse buffer", kind) != NULL);
    else
        CHECK(strcmp(kind, on_cpu ? "host" : "cuda") == 0);
}

TEST(a_tensor_is_described_first_and_allocated_again_and_again)
{
    riffle_view padded = riffle_view_nd(RIFFLE_I32, NULL, 2, (size_t[]){2, 2}),
                source = shaped(ON_DEVICE(int32_t, 1, 2, 3, 4), 2, 2);
    padded.strides[0] = -64;
    riffle_tensor *tensor, *row;
    CHECK_FAILS(riffle_tensor_describe(device, padded, 48, &tensor), RIFFLE_ERROR_ARGUMENT,
                "power of two");
    CHECK_OK(riffle_tensor_describe(device, padded, 8192, &tensor));
    CHECK_OK(riffle_tensor_index(kept(tensor), 0, 1, &row));
    riffle_view view = riffle_tensor_view(tensor), second_row = riffle_tensor_view(kept(row));
    for (int round = 0; round < 3; round++) {
        CHECK(riffle_tensor_memory(tensor).kind == RIFFLE_MEMORY_NONE);
        CHECK_FAILS(riffle_copy(stream, source, view), RIFFLE_ERROR_ARGUMENT, "to has no memory");
        CHECK_FAILS(riffle_tensor_free(tensor), RIFFLE_ERROR_ARGUMENT, "has no memory");
        CHECK_OK(riffle_tensor_allocate(tensor));
        CHECK_FAILS(riffle_tensor_allocate(tensor), RIFFLE_ERROR_ARGUMENT, "has memory already");
        riffle_memory memory = riffle_tensor_memory(tensor);
        CHECK(
            memory.bytes == 72 &&
            ((memory.kind == RIFFLE_MEMORY_BUFFER ? 0 : (uintptr_t)memory.handle) + memory.offset) %
                    8192 ==
                0);
        CHECK_OK(riffle_copy(stream, source, view));
        CHECK_HOLDS(second_row, int32_t, 3, 4);
        CHECK_OK(riffle_copy(stream, source, view));
        CHECK_OK(riffle_tensor_free(tensor));
    }
}

TEST(slices_share_memory_and_outlive_their_source)
{
    riffle_tensor *whole = tensor_of(shaped(RIFFLE_VIEW(((int32_t[]){0, 1, 2, 3, 4, 5}), 6), 2, 3)),
                  *backwards, *turned, *flat, *none;
    CHECK_OK(riffle_tensor_slice(whole, 1, 2, 2, -2, &backwards));
    CHECK_OK(riffle_tensor_swap_axes(kept(backwards), 0, 1, &turned));
    CHECK_OK(riffle_tensor_reshape(whole, 1, (size_t[]){6}, &flat));
    CHECK_FAILS(riffle_tensor_slice(whole, 1, 2, 2, 1, &none), RIFFLE_ERROR_ARGUMENT,
                "do not fit axis 1, of length 3");
    CHECK_FAILS(riffle_tensor_slice(whole, 1, 0, 2, -1, &none), RIFFLE_ERROR_ARGUMENT,
                "do not fit");
    CHECK_FAILS(riffle_tensor_index(whole, 2, 0, &none), RIFFLE_ERROR_ARGUMENT,
                "i32[2, 3] has no axis 2");
    CHECK_FAILS(riffle_tensor_reshape(kept(turned), 1, (size_t[]){4}, &none), RIFFLE_ERROR_ARGUMENT,
                "not row-major");
    CHECK_FAILS(riffle_tensor_reshape(whole, 1, (size_t[]){5}, &none), RIFFLE_ERROR_ARGUMENT,
                "numbers of elements differ");
    riffle_tensor_destroy(whole);
    CHECK_OK(riffle_copy(stream, ON_DEVICE(int32_t, 9),
                         riffle_view_slice(riffle_tensor_view(kept(flat)), 5, 6)));
    CHECK_HOLDS(riffle_tensor_view(turned), int32_t, 2, 9, 0, 3);
}

TEST(a_mapping_shows_queued_work_and_takes_changes)
{
    for (int blocking = 0; blocking < 2; blocking++) {
        riffle_stream *where = blocking ? NULL : stream;
        riffle_tensor *tensor = counting_matrix(2, 2), *row;
        CHECK_OK(riffle_tensor_index(tensor, 0, 1, &row));
        riffle_view view = riffle_tensor_view(kept(row)), out = ROOM_FOR(RIFFLE_I32, 2);
        CHECK_OK(riffle_merge(stream, ON_DEVICE(int32_t, 8), ON_DEVICE(int32_t, 7), view, NULL));
        void *data;
        CHECK_OK(riffle_tensor_map(where, row, &data));
        CHECK_OK(riffle_stream_synchronize(where));
        int32_t *numbers = data;
        CHECK(numbers[0] == 7 && numbers[1] == 8);
        numbers[1] = 9;
        CHECK_FAILS(riffle_tensor_map(where, tensor, &data), RIFFLE_ERROR_ARGUMENT,
                    "is mapped already");
        CHECK_FAILS(riffle_copy(stream, view, out), RIFFLE_ERROR_ARGUMENT, "from is mapped");
        CHECK_FAILS(riffle_tensor_free(tensor), RIFFLE_ERROR_ARGUMENT, "is mapped");
        CHECK_OK(riffle_tensor_unmap(where, row));
        CHECK_FAILS(riffle_tensor_unmap(where, row), RIFFLE_ERROR_ARGUMENT,
                    "tensor_unmap: the tensor is not mapped");
        CHECK_OK(riffle_copy(stream, view, out));
        CHECK_HOLDS(out, int32_t, 7, 9);
        /* Destroying it must cope with a mapping that is still queued. */
        CHECK_OK(riffle_tensor_map(where, tensor, &data));
    }
}

TEST(large_transfers_arrive_whole)
{
    size_t count = 50000 * (effort < 8 ? 1 : 101);
    void *bytes = random_bytes(count);
    riffle_tensor *there = kept(tensor_of(riffle_view_1d(RIFFLE_U8, bytes, count))), *copy;
    CHECK_OK(riffle_tensor_transfer(there, device, &copy));
    CHECK(holds(riffle_tensor_view(kept(copy)), bytes));
}

static void count_release(void *count) { ++*(int *)count; }

TEST(imported_memory_is_shared_checked_and_released_once)
{
    riffle_tensor *owner = counting_matrix(1, 6), *imported, *second;
    riffle_memory memory = riffle_tensor_memory(owner), wrong = memory;
    riffle_view layout = riffle_view_1d(RIFFLE_I32, NULL, 4);
    int releases = 0;
    riffle_import_options options = {false, count_release, &releases};
    layout.offset = 12;
    CHECK_FAILS(riffle_tensor_import(device, memory, layout, &options, &imported),
                RIFFLE_ERROR_ARGUMENT, "too small");
    layout.offset = 2;
    CHECK_FAILS(riffle_tensor_import(device, memory, layout, &options, &imported),
                RIFFLE_ERROR_ARGUMENT, "misaligned");
    layout.offset = 4;
    wrong.kind = on_cpu ? RIFFLE_MEMORY_CUDA : RIFFLE_MEMORY_HOST;
    CHECK_FAILS(riffle_tensor_import(device, wrong, layout, &options, &imported),
                RIFFLE_ERROR_ARGUMENT, "has no memory of kind");
    wrong = memory, wrong.bytes = 1 << 30;
    if (memory.kind == RIFFLE_MEMORY_BUFFER || memory.kind == RIFFLE_MEMORY_CUDA)
        CHECK_FAILS(riffle_tensor_import(device, wrong, layout, &options, &imported),
                    RIFFLE_ERROR_ARGUMENT, "too small");

    CHECK_OK(riffle_tensor_import(device, memory, layout, &options, &imported));
    CHECK_OK(riffle_tensor_import(device, memory, layout,
                                  &(riffle_import_options){.read_only = true}, &second));
    riffle_view view = riffle_tensor_view(imported), frozen = riffle_tensor_view(kept(second)),
                pair = ON_DEVICE(int32_t, 7, 8);
    CHECK_FAILS(riffle_copy(stream, frozen, view), RIFFLE_ERROR_ARGUMENT, "to overlaps from");
    CHECK_FAILS(riffle_merge(stream, pair, pair, frozen, NULL), RIFFLE_ERROR_ARGUMENT,
                "out is read-only");
    CHECK_FAILS(riffle_tensor_free(imported), RIFFLE_ERROR_ARGUMENT, "imported");
    CHECK_OK(riffle_merge(stream, pair, pair, view, NULL));
    CHECK(releases == 0);
    riffle_tensor_destroy(imported);
    CHECK(releases == 1);
    CHECK_HOLDS(riffle_tensor_view(owner), int32_t, 0, 7, 7, 8, 8, 5);
}

static void count_deletion(DLManagedTensor *managed) { count_release(managed->manager_ctx); }

TEST(dlpack_describes_negative_strides_both_ways)
{
    riffle_tensor *whole = counting_matrix(2, 3), *backwards, *imported;
    CHECK_OK(riffle_tensor_slice(whole, 1, 2, 3, -1, &backwards));
    DLManagedTensorVersioned *exported;
    CHECK_OK(riffle_tensor_to_dlpack(kept(backwards), &exported));
    const DLTensor *plain = &exported->dl_tensor;
    CHECK(exported->version.major == 1 && plain->ndim == 2 && plain->strides[0] == 3 &&
          plain->strides[1] == -1);
    CHECK(plain->dtype.code == kDLInt && plain->dtype.bits == 32 &&
          (plain->device.device_type == kDLCPU) == on_cpu);
    CHECK_FAILS(riffle_tensor_free(whole), RIFFLE_ERROR_ARGUMENT, "in use through DLPack");

    /* Another deleter keeps Riffle from recognizing its own tensor. */
    int deletions = 0;
    DLManagedTensor foreign = {*plain, &deletions, count_deletion};
    foreign.dl_tensor.dtype.lanes = 4;
    CHECK_FAILS(riffle_tensor_from_legacy_dlpack(&foreign, &imported), RIFFLE_ERROR_TYPE,
                "4 lanes");
    foreign.dl_tensor.dtype.lanes = 1;
    CHECK_OK(riffle_tensor_from_legacy_dlpack(&foreign, &imported));
    CHECK(riffle_tensor_device(imported) == device);
    CHECK_HOLDS(riffle_tensor_view(imported), int32_t, 2, 1, 0, 5, 4, 3);
    riffle_tensor_destroy(imported);
    CHECK(deletions == 1);

    exported->version.major = 2;
    CHECK_FAILS(riffle_tensor_from_dlpack(exported, &imported), RIFFLE_ERROR_ARGUMENT,
                "its version is 2");
    exported->deleter(exported);
    CHECK_OK(riffle_tensor_free(whole));
}

TEST(a_wrapped_queue_is_the_same_queue)
{
    riffle_stream *wrapped;
    if (on_cpu) {
        CHECK_FAILS(riffle_stream_wrap(device, NULL, &wrapped), RIFFLE_ERROR_ARGUMENT, "no queues");
        return;
    }
    CHECK_OK(riffle_stream_wrap(device, riffle_stream_handle(stream), &wrapped));
    riffle_view pair = ON_DEVICE(int32_t, 1, 2), first = ROOM_FOR(RIFFLE_I32, 4),
                second = ROOM_FOR(RIFFLE_I32, 6);
    CHECK_OK(riffle_merge(stream, pair, pair, first, NULL));
    CHECK_OK(riffle_merge(wrapped, first, pair, second, NULL));
    riffle_stream_destroy(wrapped);
    CHECK_HOLDS(second, int32_t, 1, 1, 1, 2, 2, 2);
}
