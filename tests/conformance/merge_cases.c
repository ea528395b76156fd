/* Merges with known answers: faults that other libraries have had, and every refusal. */
#include "reference.h"

#include <math.h>

static const riffle_merge_options descending = {.descending = true};

static riffle_view counting_from(uint32_t first, size_t count)
{
    uint32_t *numbers = host_bytes(count * sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = first + (uint32_t)i;
    return RIFFLE_VIEW(numbers, count);
}

TEST(negative_nan_comes_last_at_every_length)
{
    const uint32_t nans[] = {0xFFC00000, 0x7FC00001};
    EACH_THRESHOLD (half) {
        float *a = host_bytes(4 * half), *b = host_bytes(4 * half),
              *expected = host_bytes(8 * half);
        for (size_t i = 0; i < 2 * half; i++)
            expected[i] = (i % 2 ? b : a)[i / 2] = (float)i;
        memcpy(&a[half - 1], &nans[0], 4);
        memcpy(&b[half - 1], &nans[1], 4);
        memcpy(&expected[2 * half - 2], nans, 8);
        riffle_view out = ROOM_FOR(RIFFLE_F32, 2 * half);
        CHECK_OK(riffle_merge(stream, to_device(RIFFLE_VIEW(a, half)),
                              to_device(RIFFLE_VIEW(b, half)), out, NULL));
        CHECK(holds(out, expected));
    }
}

TEST(signed_zeros_tie_and_keep_their_bits)
{
    riffle_view a = ON_DEVICE(float, 0.0F, -0.0F, 1), b = ON_DEVICE(float, -1, -0.0F, 0.0F);
    riffle_view out = ROOM_FOR(RIFFLE_F32, 6), indices = ROOM_FOR(RIFFLE_I64, 6);
    CHECK_OK(riffle_merge(stream, a, b, out, NULL));
    CHECK_HOLDS(out, float, -1, 0.0F, -0.0F, -0.0F, 0.0F, 1);
    CHECK_OK(riffle_argmerge(stream, a, b, indices, NULL));
    CHECK_HOLDS(indices, int64_t, 3, 0, 1, 4, 5, 2);
}

TEST(the_highest_key_is_not_taken_for_padding)
{
    riffle_view out = ROOM_FOR(RIFFLE_F32, 7), values = ROOM_FOR(RIFFLE_U32, 3);
    CHECK_OK(riffle_merge(stream, ON_DEVICE(float, INFINITY, INFINITY, INFINITY),
                          ON_DEVICE(float, INFINITY, INFINITY, INFINITY, INFINITY), out, NULL));
    CHECK_HOLDS(out, float, INFINITY, INFINITY, INFINITY, INFINITY, INFINITY, INFINITY, INFINITY);
    CHECK_OK(riffle_merge_pairs(stream, ON_DEVICE(float, 5, INFINITY), ON_DEVICE(float, 3),
                                ON_DEVICE(uint32_t, 0, 1), ON_DEVICE(uint32_t, 2),
                                ROOM_FOR(RIFFLE_F32, 3), values, NULL));
    CHECK_HOLDS(values, uint32_t, 2, 0, 1);

    EACH_THRESHOLD (count) {
        uint32_t *keys = memset(host_bytes(4 * count), 0xFF, 4 * count),
                 *expected = counting_from(0, 2 * count).data;
        keys[0] = 5;
        riffle_view a = to_device(RIFFLE_VIEW(keys, count));
        keys[0] = 3;
        riffle_view b = to_device(RIFFLE_VIEW(keys, count));
        memmove(expected + 1, expected, 4 * count);
        expected[0] = (uint32_t)count;
        values = ROOM_FOR(RIFFLE_U32, 2 * count);
        CHECK_OK(riffle_merge_pairs(stream, a, b, to_device(counting_from(0, count)),
                                    to_device(counting_from((uint32_t)count, count)),
                                    ROOM_FOR(RIFFLE_U32, 2 * count), values, NULL));
        CHECK(holds(values, expected));
    }
}

TEST(descending_is_stable_and_not_a_reversal)
{
    riffle_view keys = ON_DEVICE(int32_t, 2, 1), values = ROOM_FOR(RIFFLE_U32, 4);
    CHECK_OK(riffle_merge_pairs(stream, keys, keys, ON_DEVICE(uint32_t, 0, 1),
                                ON_DEVICE(uint32_t, 2, 3), ROOM_FOR(RIFFLE_I32, 4), values,
                                &descending));
    CHECK_HOLDS(values, uint32_t, 0, 2, 1, 3);
}

TEST(nothing_past_the_end_is_read)
{
    for (int placement = 0; placement < 20; placement++) {
        riffle_view out = ROOM_FOR(RIFFLE_I32, 3);
        CHECK_OK(riffle_merge(stream, ON_DEVICE(int32_t, 4), ON_DEVICE(int32_t, 1, 9), out, NULL));
        CHECK_HOLDS(out, int32_t, 1, 4, 9);
    }
}

TEST(the_wrong_direction_is_an_error)
{
    riffle_view a = ON_DEVICE(int32_t, 9, 4, 1), b = ON_DEVICE(int32_t, 8, 4, 2),
                out = ROOM_FOR(RIFFLE_I32, 6);
    CHECK_FAILS(finished(riffle_merge(stream, a, b, out, NULL)), RIFFLE_ERROR_UNSORTED,
                "merge: a is not sorted in ascending order");
    CHECK_OK(riffle_merge(stream, a, b, out, &descending));
    CHECK_HOLDS(out, int32_t, 9, 8, 4, 4, 2, 1);
}

TEST(one_swap_is_found_at_every_seam)
{
    size_t count = 700 * effort + 302;
    riffle_view b = to_device(counting_from(0, count)), out = ROOM_FOR(RIFFLE_U32, 2 * count);
    EACH_THRESHOLD (index) {
        riffle_view a = counting_from(0, count);
        uint32_t *keys = a.data;
        keys[index - 1]++, keys[index]--;
        char expected[32];
        snprintf(expected, sizeof expected, "index %zu ", index);
        CHECK_FAILS(finished(riffle_merge(stream, to_device(a), b, out, NULL)),
                    RIFFLE_ERROR_UNSORTED, expected);
    }
}

TEST(large_integers_are_not_compared_as_doubles)
{
    const uint64_t big = (uint64_t)1 << 60;
    riffle_view out = ROOM_FOR(RIFFLE_U64, 4);
    CHECK_OK(riffle_merge(stream, ON_DEVICE(uint64_t, big + 1, big + 3),
                          ON_DEVICE(uint64_t, big, big + 2), out, NULL));
    CHECK_HOLDS(out, uint64_t, big, big + 1, big + 2, big + 3);
}

static riffle_view reversed(riffle_view view)
{
    view.offset += (view.shape[0] - 1) * (size_t)view.strides[0];
    view.strides[0] = -view.strides[0];
    return view;
}

TEST(negative_strides_read_and_write_backwards)
{
    riffle_view out = ROOM_FOR(RIFFLE_I32, 5);
    CHECK_OK(riffle_merge(stream, reversed(ON_DEVICE(int32_t, 1, 2, 3)), ON_DEVICE(int32_t, 4, 0),
                          reversed(out), &descending));
    CHECK_HOLDS(out, int32_t, 0, 1, 2, 3, 4);
}

TEST(keys_and_values_may_be_fields_of_packed_records)
{
    riffle_view records = ROOM_FOR(RIFFLE_U8, 15), values = records, keys = ROOM_FOR(RIFFLE_U32, 3);
    keys.data = records.data, keys.storage = records.storage, keys.offset = records.offset + 1;
    values.shape[0] = 3;
    values.strides[0] = keys.strides[0] = 5;
    CHECK_OK(riffle_merge_pairs(stream, ON_DEVICE(uint32_t, 1, 3), ON_DEVICE(uint32_t, 2),
                                ON_DEVICE(uint8_t, 10, 30), ON_DEVICE(uint8_t, 20), keys, values,
                                NULL));
    CHECK_HOLDS(records, uint8_t, 10, 1, 0, 0, 0, 20, 2, 0, 0, 0, 30, 3, 0, 0, 0);

    riffle_view misaligned = keys, out = ROOM_FOR(RIFFLE_U32, 2);
    misaligned.shape[0] = 1;
    CHECK_OK(riffle_merge(stream, ON_DEVICE(uint32_t, 7), misaligned, out, NULL));
    CHECK_HOLDS(out, uint32_t, 1, 7);
}

TEST(more_than_2_to_the_32_keys)
{
    const size_t half = ((size_t)1 << 31) + 5, tail = 1000;
    if (!getenv("CONFORMANCE_HUGE")) skip_test("needs 9 GB of memory; set CONFORMANCE_HUGE=1");
    /* Broadcasting one element fills an array without a copy of it on the host. */
    riffle_view a = ROOM_FOR(RIFFLE_U8, 2 * half), out = ROOM_FOR(RIFFLE_U8, 2 * half + 2),
                fill = ON_DEVICE(uint8_t, 1);
    fill.shape[0] = 2 * half, fill.strides[0] = 0;
    CHECK_OK(riffle_copy(stream, fill, a));
    CHECK_OK(riffle_copy(stream, ON_DEVICE(uint8_t, 2, 4),
                         riffle_view_slice(a, 2 * half - 2, 2 * half)));
    riffle_view b = ON_DEVICE(uint8_t, 0, 3);
    CHECK_OK(riffle_merge(stream, a, b, out, NULL));
    CHECK_HOLDS(riffle_view_slice(out, 0, 2), uint8_t, 0, 1);
    CHECK_HOLDS(riffle_view_slice(out, 2 * half - 2, 2 * half + 2), uint8_t, 1, 2, 3, 4);
    CHECK(holds(riffle_view_slice(out, half, half + tail), memset(host_bytes(tail), 1, tail)));
    CHECK_OK(
        riffle_copy(stream, ON_DEVICE(uint8_t, 1), riffle_view_slice(a, 2 * half - 1, 2 * half)));
    CHECK_FAILS(finished(riffle_merge(stream, a, b, out, NULL)), RIFFLE_ERROR_UNSORTED,
                "index 4294967305 ");
}

TEST(mismatched_arguments_are_refused_by_name)
{
    riffle_view a = ON_DEVICE(int32_t, 1, 2), out = ROOM_FOR(RIFFLE_I32, 4),
                other = ROOM_FOR(RIFFLE_I32, 4);
    CHECK_FAILS(riffle_merge(stream, a, ON_DEVICE(float, 1, 2), out, NULL), RIFFLE_ERROR_TYPE,
                "a is i32[2] but b is f32[2]");
    CHECK_FAILS(riffle_merge(stream, a, a, ROOM_FOR(RIFFLE_U32, 4), NULL), RIFFLE_ERROR_TYPE,
                "out is u32[4]");
    CHECK_FAILS(riffle_argmerge(stream, a, a, out, NULL), RIFFLE_ERROR_TYPE, "indices must be i64");
    CHECK_FAILS(riffle_merge(stream, a, a, ROOM_FOR(RIFFLE_I32, 3), NULL), RIFFLE_ERROR_ARGUMENT,
                "room for 3 elements but the inputs have 4");
    CHECK_FAILS(riffle_merge(stream, a, shaped(a, 1, 2), out, NULL), RIFFLE_ERROR_ARGUMENT,
                "b is i32[1, 2]");
    CHECK_FAILS(riffle_merge_pairs(stream, a, a, a, ON_DEVICE(int32_t, 1), out, other, NULL),
                RIFFLE_ERROR_ARGUMENT, "b_values is i32[1] but b is i32[2]");
    CHECK_FAILS(riffle_merge_pairs(stream, a, a, a, ON_DEVICE(float, 1, 2), out, other, NULL),
                RIFFLE_ERROR_TYPE, "values must have one type");
    riffle_view opaque = to_device(riffle_view_bytes(3, "abcdef", 2));
    CHECK_FAILS(riffle_merge(stream, opaque, opaque, out, NULL), RIFFLE_ERROR_TYPE,
                "a is bytes3[2]");
    CHECK_FAILS(riffle_merge_many(stream, NULL, 3, out, NULL), RIFFLE_ERROR_ARGUMENT,
                "runs is null");
    CHECK_FAILS(riffle_merge_many(stream, &a, RIFFLE_MAX_RUNS + 1, out, NULL),
                RIFFLE_ERROR_ARGUMENT, "past the limit");
}

TEST(malformed_views_are_refused_by_name)
{
    riffle_view a = ON_DEVICE(int32_t, 1, 2), out = ROOM_FOR(RIFFLE_I32, 4), bad = a;
    CHECK_FAILS(riffle_merge(stream, a, (riffle_view){0}, out, NULL), RIFFLE_ERROR_TYPE,
                "b has the unknown type 0");
    CHECK_FAILS(riffle_merge(stream, a, riffle_view_slice(a, 1, 3), out, NULL),
                RIFFLE_ERROR_ARGUMENT, "b is a slice outside");
    CHECK_FAILS(riffle_merge(stream, a, RIFFLE_VIEW((int32_t *)NULL, 2), out, NULL),
                RIFFLE_ERROR_ARGUMENT,
                on_cpu ? "b has a null pointer" : "b is on cpu but must be on");
    bad.shape[0] = SIZE_MAX / 2;
    CHECK_FAILS(riffle_merge(stream, bad, a, out, NULL), RIFFLE_ERROR_ARGUMENT, "past the limit");
    out.strides[0] = 0;
    CHECK_FAILS(riffle_merge(stream, a, a, out, NULL), RIFFLE_ERROR_ARGUMENT,
                "out has strides that make its elements overlap");
}

TEST(an_output_may_overlap_nothing)
{
    riffle_view all = ON_DEVICE(int32_t, 1, 2, 0, 0, 0, 0), a = riffle_view_slice(all, 0, 2),
                out = riffle_view_slice(all, 2, 6);
    CHECK_FAILS(riffle_merge(stream, a, a, riffle_view_slice(all, 1, 5), NULL),
                RIFFLE_ERROR_ARGUMENT, "out overlaps a");
    CHECK_FAILS(riffle_merge_pairs(stream, a, a, a, a, out, out, NULL), RIFFLE_ERROR_ARGUMENT,
                "out overlaps out_values");
    CHECK_OK(riffle_merge(stream, a, a, out, NULL));
    CHECK_HOLDS(all, int32_t, 1, 2, 1, 1, 2, 2);
}

TEST(a_length_beyond_its_capacity_is_a_fault)
{
    riffle_view a = ON_DEVICE(int32_t, 1, 2), b = a, out = ROOM_FOR(RIFFLE_I32, 4),
                total = ROOM_FOR(RIFFLE_I64, 1);
    riffle_view lengths[] = {ON_DEVICE(int64_t, 3), ON_DEVICE(int64_t, -1), ON_DEVICE(int32_t, 1)};
    b.length = &lengths[0];
    CHECK_FAILS(riffle_merge(stream, a, b, out, NULL), RIFFLE_ERROR_ARGUMENT,
                "b has a length, so out needs one");
    out.length = &total;
    for (; b.length < lengths + 2; b.length++)
        CHECK_FAILS(finished(riffle_merge(stream, a, b, out, NULL)), RIFFLE_ERROR_ARGUMENT,
                    "the length of b is not from 0 to its capacity, 2");
    CHECK_FAILS(riffle_merge(stream, a, b, out, NULL), RIFFLE_ERROR_ARGUMENT,
                "a length is one i64");
}

TEST(parameters_can_be_overridden_but_not_made_impossible)
{
    static const char *const cpu[] = {"tile_bytes=128", "tile_bytes=777, thread_bytes=100"};
    static const char *const gpu[] = {"block_size=256 items_per_thread=10 walks=1",
                                      "block_size=3 items_per_thread=6 walks=3",
                                      "block_size=64 items_per_thread=1"};
    const size_t count = 3001;
    ordering order = {RIFFLE_U32, false};
    uint32_t *keys = random_keys(order.type, NARROW, 2 * count);
    sort_keys(order, keys, count);
    sort_keys(order, keys + count, count);
    riffle_view a = to_device(RIFFLE_VIEW(keys, count)),
                b = to_device(RIFFLE_VIEW(keys + count, count));
    riffle_view values = to_device(counting_from(0, 2 * count));
    const uint32_t *expected = gather(counting_from(0, 2 * count).data, 4,
                                      stable_argsort(order, keys, 2 * count), 2 * count);
    riffle_view out = ROOM_FOR(RIFFLE_U32, 2 * count);
    for (size_t i = 0; i < (on_cpu ? LENGTH_OF(cpu) : LENGTH_OF(gpu)); i++) {
        riffle_view moved = ROOM_FOR(RIFFLE_U32, 2 * count);
        CHECK_OK(
            riffle_merge_pairs(stream, a, b, riffle_view_slice(values, 0, count),
                               riffle_view_slice(values, count, 2 * count), out, moved,
                               &(riffle_merge_options){.parameters = on_cpu ? cpu[i] : gpu[i]}));
        CHECK(holds(moved, expected));
    }
    const char *const refusals[][2] = {
        {"warp=3", "no parameter warp"},
        {"block_size", "not name=number"},
        {on_cpu ? "tile_bytes=0" : "block_size=0", "is 0; it must be from"},
        {on_cpu ? "tile_bytes=1000000" : "block_size=64 items_per_thread=1000", "32768"},
    };
    for (size_t i = 0; i < LENGTH_OF(refusals); i++)
        CHECK_FAILS(
            riffle_merge(stream, a, b, out, &(riffle_merge_options){.parameters = refusals[i][0]}),
            RIFFLE_ERROR_ARGUMENT, refusals[i][1]);
}
