/* Sorts with known answers: faults that other libraries have had, and every refusal. */
#include "reference.h"

#include <math.h>

TEST(negative_nans_sort_last_at_every_length)
{
    const uint32_t nans[] = {0xFFC00000, 0xFFC00001};
    EACH_THRESHOLD (count) {
        float *keys = host_bytes(4 * count), *expected = host_bytes(4 * count);
        for (size_t i = 2; i < count; i++)
            expected[i - 2] = keys[i] = (float)i;
        memcpy(keys, nans, sizeof nans);
        memcpy(expected + count - 2, nans, sizeof nans);
        riffle_view view = to_device(RIFFLE_VIEW(keys, count));
        CHECK_OK(riffle_sort(stream, view, view, NULL));
        CHECK(holds(view, expected));
    }
}

TEST(signed_zeros_sort_as_equals_and_keep_their_bits)
{
    riffle_view keys = ON_DEVICE(float, 0.0F, -0.0F, 0.0F, -1), indices = ROOM_FOR(RIFFLE_I64, 4),
                plain = ON_DEVICE(float, 0.0F, 1, -1);
    CHECK_OK(riffle_argsort(stream, keys, indices, NULL));
    CHECK_HOLDS(indices, int64_t, 3, 0, 1, 2);
    CHECK_OK(riffle_sort(stream, keys, keys, NULL));
    CHECK_HOLDS(keys, float, -1, 0.0F, -0.0F, 0.0F);
    CHECK_OK(riffle_sort(stream, plain, plain, &(riffle_sort_options){.descending = true}));
    CHECK_HOLDS(plain, float, 1, 0.0F, -1);
}

TEST(sorting_does_not_take_the_highest_key_for_padding)
{
    riffle_view seven =
        ON_DEVICE(float, INFINITY, INFINITY, INFINITY, INFINITY, INFINITY, INFINITY, INFINITY);
    CHECK_OK(riffle_sort(stream, seven, seven, NULL));
    CHECK_HOLDS(seven, float, INFINITY, INFINITY, INFINITY, INFINITY, INFINITY, INFINITY, INFINITY);
    const riffle_view keys[] = {ON_DEVICE(float, 5, INFINITY, 3),
                                ON_DEVICE(uint64_t, 5, UINT64_MAX, 3),
                                ON_DEVICE(int32_t, 5, INT32_MAX, 3)};
    for (size_t i = 0; i < LENGTH_OF(keys); i++) {
        riffle_view values = ON_DEVICE(int32_t, 0, 1, 2);
        CHECK_OK(riffle_sort_pairs(stream, keys[i], values, keys[i], values, NULL));
        CHECK_HOLDS(values, int32_t, 2, 0, 1);
    }
}

TEST(one_odd_key_among_equal_ones_sorts_from_any_place)
{
    enum { COUNT = 333 };
    int32_t keys[COUNT], expected[COUNT];
    for (size_t place = 0; place < COUNT; release_arrays(), place += on_cpu ? 1 : 83) {
        for (size_t i = 0; i < COUNT; i++)
            keys[i] = i == place ? 3 : 7, expected[i] = i == 0 ? 3 : 7;
        riffle_view view = to_device(RIFFLE_VIEW(keys, COUNT));
        CHECK_OK(riffle_sort(stream, view, view, NULL));
        CHECK(holds(view, expected));
    }
}

static riffle_status allocate_at_most(void *most, riffle_device *where, size_t bytes,
                                      riffle_memory *memory)
{
    return bytes > *(size_t *)most
               ? RIFFLE_ERROR_MEMORY
               : riffle_system_allocator()->allocate(NULL, where, bytes, memory);
}

TEST(a_sort_of_narrow_pairs_takes_one_copy_of_them)
{
    if (!on_cpu) skip_test("the bound is the CPU's");
    size_t count = 1000000, most = 2 * count + (1 << 20);
    riffle_view keys = riffle_view_1d(RIFFLE_U8, random_bytes(count), count),
                values =
                    riffle_view_1d(RIFFLE_U8, memcpy(host_bytes(count), keys.data, count), count);
    CHECK_OK(riffle_set_threads(1));
    CHECK_OK(riffle_set_allocator(
        device, &(riffle_allocator){allocate_at_most, riffle_system_allocator()->release, &most}));
    riffle_status status = riffle_sort_pairs(NULL, keys, values, keys, values, NULL);
    CHECK_OK(riffle_set_allocator(device, NULL));
    CHECK_OK(status);
    CHECK(memcmp(keys.data, values.data, count) == 0 && ((uint8_t *)keys.data)[count - 1] == 255);
}

TEST(a_descending_sort_is_stable_and_not_a_reversal)
{
    riffle_view keys = ON_DEVICE(int32_t, 2, 1, 2, 1), values = ON_DEVICE(int32_t, 0, 1, 2, 3);
    CHECK_OK(riffle_sort_pairs(stream, keys, values, keys, values,
                               &(riffle_sort_options){.descending = true}));
    CHECK_HOLDS(values, int32_t, 0, 2, 1, 3);
}

TEST(top_k_takes_low_indices_first_and_nan_last)
{
    riffle_view keys = ON_DEVICE(float, NAN, 7, 9, 7, -INFINITY), out = ROOM_FOR(RIFFLE_F32, 5),
                indices = ROOM_FOR(RIFFLE_I64, 5);
    CHECK_OK(riffle_top_k(stream, keys, 5, out, indices, NULL));
    CHECK_HOLDS(indices, int64_t, 2, 1, 3, 4, 0);
    CHECK_OK(
        riffle_top_k(stream, keys, 5, out, indices, &(riffle_top_k_options){.smallest = true}));
    CHECK_HOLDS(indices, int64_t, 4, 1, 3, 2, 0);
}

TEST(any_axis_sorts_in_place)
{
    riffle_view table = shaped(ON_DEVICE(int32_t, 5, 2, 1, 6, 3, 4), 3, 2),
                columns = riffle_view_swap_axes(table, 0, 1);
    CHECK_OK(riffle_sort(stream, columns, columns, NULL));
    CHECK_HOLDS(table, int32_t, 1, 2, 3, 4, 5, 6);
    CHECK_FAILS(riffle_sort(stream, riffle_view_swap_axes(table, 0, 2), table, NULL),
                RIFFLE_ERROR_ARGUMENT, "an axis that it lacks");
}

TEST(sorting_more_than_2_to_the_32_keys)
{
    const size_t count = ((size_t)1 << 32) + 10;
    if (!getenv("CONFORMANCE_HUGE")) skip_test("needs 13 GB of memory; set CONFORMANCE_HUGE=1");
    riffle_view keys = ROOM_FOR(RIFFLE_U8, count), fill = ON_DEVICE(uint8_t, 2),
                best = ROOM_FOR(RIFFLE_U8, 1), index = ROOM_FOR(RIFFLE_I64, 1);
    fill.shape[0] = count, fill.strides[0] = 0;
    CHECK_OK(riffle_copy(stream, fill, keys));
    CHECK_OK(
        riffle_copy(stream, ON_DEVICE(uint8_t, 3, 1), riffle_view_slice(keys, count - 2, count)));
    /* A device would sort all their positions, which needs 100 GB. */
    if (on_cpu) CHECK_OK(riffle_top_k(stream, keys, 1, best, index, NULL));
    if (on_cpu) CHECK_HOLDS(index, int64_t, (int64_t)count - 2);
    CHECK_OK(riffle_sort(stream, keys, keys, NULL));
    CHECK_HOLDS(riffle_view_slice(keys, 0, 2), uint8_t, 1, 2);
    CHECK_HOLDS(riffle_view_slice(keys, count - 2, count), uint8_t, 2, 3);
}

TEST(bad_offsets_are_named)
{
    riffle_view keys = ON_DEVICE(int32_t, 4, 3, 2, 1), out = ROOM_FOR(RIFFLE_I32, 4),
                indices = ROOM_FOR(RIFFLE_I64, 4);
    const riffle_view bad[] = {ON_DEVICE(int64_t, 1, 2, 4), ON_DEVICE(int64_t, 0, -1, 4),
                               ON_DEVICE(int64_t, 0, 3, 2, 4), ON_DEVICE(int64_t, 0, 1, 2, 3)};
    for (size_t i = 0; i < LENGTH_OF(bad); i++) {
        char text[64];
        snprintf(text, sizeof text, "element %zu of offsets is out of place", i);
        CHECK_FAILS(
            finished(riffle_sort(stream, keys, out, &(riffle_sort_options){.offsets = &bad[i]})),
            RIFFLE_ERROR_ARGUMENT, text);
    }
    riffle_view uneven = ON_DEVICE(int64_t, 0, 3, 4);
    riffle_top_k_options options = {.offsets = &uneven};
    CHECK_FAILS(
        finished(riffle_top_k(stream, keys, 2, shaped(out, 2, 2), shaped(indices, 2, 2), &options)),
        RIFFLE_ERROR_ARGUMENT, "element 1 of offsets starts a segment that is shorter than k");
    options.offsets = &bad[1];
    CHECK_FAILS(
        finished(riffle_top_k(stream, keys, 2, shaped(out, 2, 2), shaped(indices, 2, 2), &options)),
        RIFFLE_ERROR_ARGUMENT, "out of place");
    CHECK_FAILS(riffle_sort(stream, keys, out, &(riffle_sort_options){.offsets = &keys}),
                RIFFLE_ERROR_TYPE, "offsets are one or more i64");
}

static void check_misfits(riffle_stream *where)
{
    riffle_view all = ON_DEVICE(int32_t, 4, 3, 2, 1), keys = riffle_view_slice(all, 0, 3),
                out = ROOM_FOR(RIFFLE_I32, 4), indices = ROOM_FOR(RIFFLE_I64, 4);
    CHECK_FAILS(riffle_top_k(where, keys, 4, out, indices, NULL), RIFFLE_ERROR_ARGUMENT,
                "k is 4, but there are only 3 keys");
    CHECK_FAILS(riffle_top_k(where, all, 2, out, indices, NULL), RIFFLE_ERROR_ARGUMENT,
                "out is i32[4] but must be i32[2]");
    CHECK_FAILS(riffle_top_k(where, all, 4, all, indices, NULL), RIFFLE_ERROR_ARGUMENT,
                "out overlaps keys");
    CHECK_FAILS(riffle_sort(where, keys, riffle_view_slice(all, 1, 4), NULL), RIFFLE_ERROR_ARGUMENT,
                "out overlaps keys");
    riffle_view within_indices = indices;
    within_indices.type = RIFFLE_I32, within_indices.item_bytes = 4, within_indices.strides[0] = 4;
    CHECK_FAILS(riffle_top_k(where, all, 4, within_indices, indices, NULL), RIFFLE_ERROR_ARGUMENT,
                "out overlaps indices");
    CHECK_FAILS(riffle_argsort(where, indices, indices, NULL), RIFFLE_ERROR_ARGUMENT,
                "indices overlaps keys");
    CHECK_FAILS(riffle_sort(where, all, indices, NULL), RIFFLE_ERROR_TYPE,
                "out is i64[4] but must be i32[4]");
    CHECK_FAILS(riffle_argsort(where, all, out, NULL), RIFFLE_ERROR_TYPE,
                "indices is i32[4] but must be i64[4]");
    CHECK_FAILS(riffle_sort_pairs(where, all, keys, out, indices, NULL), RIFFLE_ERROR_ARGUMENT,
                "each key needs one value");
    CHECK_FAILS(riffle_lexsort(where, (riffle_view[]){all, keys}, 2, indices, NULL),
                RIFFLE_ERROR_ARGUMENT, "columns[1] is i32[3]");
    CHECK_FAILS(riffle_lexsort(where, &all, 0, indices, NULL), RIFFLE_ERROR_ARGUMENT,
                "from 1 to 64");
}

TEST(misfitting_sorts_are_refused_by_name)
{
    check_misfits(stream);
    if (on_cpu) check_misfits(NULL);
}
