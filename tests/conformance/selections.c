/* select, take and the histograms, and lengths that stay on the device. */
#include "numbers.h"

static riffle_view random_items(size_t round, size_t count)
{
    static const size_t sizes[] = {4, 12, 1, 8, 2, 3, 16, 80};
    size_t bytes = sizes[round % (on_cpu ? LENGTH_OF(sizes) : 2)];
    riffle_view items = riffle_view_bytes(bytes, random_bytes(count * bytes), count);
    for (riffle_type type = RIFFLE_U8; type <= RIFFLE_U64 && round % 5; type++)
        if (riffle_type_bytes(type) == bytes) items.type = type;
    return items;
}

static riffle_view room_like(riffle_view items, size_t count)
{
    items.shape[0] = count;
    return device_array(items);
}

TEST(select_keeps_what_the_mask_says_and_stays_within_its_room)
{
    for (size_t round = 0; round < 4 + (on_cpu ? 2 * effort : effort / 4); round++) {
        size_t count = random_length(200 * effort + 4000),
               percent = PICK(((size_t[]){0, 2, 50, 98, 100})), kept = 0;
        riffle_view items = random_items(round, count);
        uint8_t *mask = host_bytes(count);
        char *expected = host_bytes(count * items.item_bytes);
        for (size_t i = 0; i < count; i++)
            if ((mask[i] = random_below(100) < percent ? PICK(((uint8_t[]){1, 1, 2, 255})) : 0))
                memcpy(expected + kept++ * items.item_bytes,
                       (char *)items.data + i * items.item_bytes, items.item_bytes);
        size_t capacity =
            PICK(((size_t[]){count, kept, kept, random_below(kept), kept - (kept > 0)}));
        riffle_view whole = room_like(items, capacity + 8),
                    out = riffle_view_slice(whole, 0, capacity), length = ROOM_FOR(RIFFLE_I64, 1);
        const void *beyond = to_host(riffle_view_slice(whole, capacity, capacity + 8));
        out.length = &length;
        describe_case("%zu of %zu items of %zu bytes into %zu", kept, count, items.item_bytes,
                      capacity);
        riffle_status status = finished(riffle_select(
            stream, to_device(items), to_device(riffle_view_1d(RIFFLE_BOOL, mask, count)), out,
            &(riffle_select_options){on_cpu && random_below(4) == 0
                                         ? "stream_percent=0 thread_bytes=4096"
                                         : random_parameters()}));
        if (capacity < kept)
            CHECK_FAILS(status, RIFFLE_ERROR_ARGUMENT, "but out has room for");
        else
            CHECK(status == RIFFLE_OK && holds(riffle_view_slice(whole, 0, kept), expected));
        CHECK(holds(length, &kept) &&
              holds(riffle_view_slice(whole, capacity, capacity + 8), beyond));
        release_arrays();
    }
}

TEST(take_looks_up_items_and_fills)
{
    for (size_t round = 0; round < 4 + (on_cpu ? effort : effort / 8); round++) {
        size_t length = random_length(3000 * effort), count = random_length(100 * effort + 2000);
        riffle_view items = random_items(round, length + 1),
                    fill = to_device(riffle_view_slice(items, length, length + 1));
        if (items.type != RIFFLE_BYTES && random_below(2))
            fill = riffle_view_scalar(items.type, (char *)items.data + length * items.item_bytes);
        int64_t *indices = host_bytes(count * sizeof *indices);
        for (size_t i = 0; i < count; i++)
            indices[i] = (int64_t)(random_below(9) ? random_below(length) : length);
        riffle_view out = room_like(items, count);
        CHECK_OK(riffle_take(stream, to_device(riffle_view_slice(items, 0, length)),
                             to_device(RIFFLE_VIEW(indices, count)), out,
                             &(riffle_take_options){&fill, on_cpu ? random_parameters() : NULL}));
        CHECK(holds(out, gather(items.data, items.item_bytes, indices, count)));
        release_arrays();
    }
}

TEST(take_works_along_any_axis)
{
    for (size_t round = 0; round < 2 + (on_cpu ? effort : effort / 20); round++) {
        size_t outer = 1 + random_below(9), length = 1 + random_below(50),
               inner = 1 + random_below(3), count = random_length(30 * effort + 100),
               step = 1 + random_below(2);
        riffle_view items =
                        riffle_view_nd(RIFFLE_U32, random_bytes(4 * outer * length * step * inner),
                                       3, (size_t[]){outer, length * step, inner}),
                    x = to_device(items),
                    out = device_array(
                        riffle_view_nd(RIFFLE_U32, NULL, 3, (size_t[]){outer, count, inner}));
        x.shape[1] = length;
        x.strides[1] *= (ptrdiff_t)step;
        int64_t *indices = host_bytes(count * sizeof *indices),
                *places = host_bytes(outer * count * sizeof *places);
        for (size_t i = 0; i < count; i++)
            indices[i] = (int64_t)random_below(length);
        for (size_t i = 0; i < outer * count; i++)
            places[i] = ((int64_t)(i / count * length) + indices[i % count]) * (int64_t)step;
        CHECK_OK(riffle_take(stream, x, to_device(RIFFLE_VIEW(indices, count)), out,
                             &(riffle_take_options){NULL, on_cpu ? random_parameters() : NULL, 1}));
        CHECK(holds(out, gather(items.data, 4 * inner, places, outer * count)));
        CHECK_FAILS(
            riffle_take(stream, x, ON_DEVICE(int64_t, 0), out, &(riffle_take_options){.axis = 3}),
            RIFFLE_ERROR_ARGUMENT, "has no axis 3");
        release_arrays();
    }
}

TEST(take_gives_rows_and_refuses_indices_out_of_range)
{
    riffle_view x = shaped(ON_DEVICE(int32_t, 1, 2, 3, 4), 2, 2),
                out = shaped(ROOM_FOR(RIFFLE_I32, 6), 3, 2);
    riffle_view fill = RIFFLE_SCALAR(int32_t, -1);
    CHECK_OK(
        riffle_take(stream, x, ON_DEVICE(int8_t, 1, 2, 0), out, &(riffle_take_options){&fill}));
    CHECK_HOLDS(out, int32_t, 3, 4, -1, -1, 1, 2);
    CHECK_FAILS(finished(riffle_take(stream, x, ON_DEVICE(int8_t, 1, 2, 2), out, NULL)),
                RIFFLE_ERROR_ARGUMENT,
                "take: element 1 of indices is out of range; it must be at least 0 and below 2");
    CHECK_FAILS(finished(riffle_take(stream, x, ON_DEVICE(int8_t, 1, 2, -1), out,
                                     &(riffle_take_options){&fill})),
                RIFFLE_ERROR_ARGUMENT, "element 2 of indices");
}

TEST(a_length_passes_through_a_chain_without_waiting)
{
    riffle_view x = ON_DEVICE(int32_t, 5, 1, 7, 0, 3), mask = ON_DEVICE(bool, 1, 0, 1, 0, 1),
                length = ROOM_FOR(RIFFLE_I64, 1);
    riffle_view kept = ROOM_FOR(RIFFLE_I32, 5), less = ON_DEVICE(int32_t, 9, 9, 9, 9, 9),
                sums = ON_DEVICE(int64_t, 9, 9, 9, 9, 9);
    riffle_view best = ROOM_FOR(RIFFLE_I64, 1), counts = ROOM_FOR(RIFFLE_I64, 8);
    kept.length = less.length = &length;
    CHECK_OK(riffle_select(stream, x, mask, kept, NULL));
    CHECK_OK(riffle_subtract(stream, RIFFLE_SCALAR(int32_t, 7), kept, less, NULL));
    CHECK_OK(riffle_cumsum(stream, less, sums, NULL));
    CHECK_OK(riffle_argmax(stream, less, best, NULL));
    CHECK_OK(riffle_bincount(stream, less, counts, NULL));
    CHECK_HOLDS(less, int32_t, 2, 0, 4, 9, 9);
    CHECK_HOLDS(sums, int64_t, 2, 2, 6, 9, 9);
    CHECK_HOLDS(best, int64_t, 2);
    CHECK_HOLDS(counts, int64_t, 1, 0, 1, 0, 1, 0, 0, 0);

    riffle_view none = ON_DEVICE(int64_t, 0), too_many = ON_DEVICE(int64_t, 6);
    less.length = &none;
    CHECK_FAILS(finished(riffle_argmax(stream, less, best, NULL)), RIFFLE_ERROR_ARGUMENT,
                "x has no elements");
    CHECK_FAILS(riffle_add(stream, kept, less, x, NULL), RIFFLE_ERROR_ARGUMENT,
                "a and b have different lengths");
    less.length = &too_many;
    CHECK_FAILS(finished(riffle_cumsum(stream, less, sums, NULL)), RIFFLE_ERROR_ARGUMENT,
                "the length of x is not from 0 to its capacity, 5");
}

TEST(a_histogram_puts_numbers_beside_an_edge_on_the_right_side)
{
    for (size_t round = 0; round < 2 + (on_cpu ? effort : effort / 10); round++) {
        size_t bins = 1 + random_length(50 * effort),
               count = 3 * bins + random_length(100 * effort);
        double low = (double)random_below(2000) / 7 - 100,
               high = low + (double)(1 + random_below(999)) / 3, step = (high - low) / (double)bins;
        float *edges = host_bytes((bins + 1) * sizeof *edges), *x = host_bytes(count * sizeof *x);
        int64_t *expected = host_bytes(bins * sizeof *expected);
        for (size_t e = 0; e <= bins; e++)
            edges[e] = (float)(e < bins ? (double)e * step + low : high);
        for (size_t i = 0; i < count; i++) {
            size_t e = random_below(bins + 1), side = random_below(4);
            x[i] = side == 0   ? nextafterf(edges[e], -INFINITY)
                   : side == 1 ? edges[e]
                   : side == 2 ? nextafterf(edges[e], INFINITY)
                               : PICK(((float[]){NAN, INFINITY, -INFINITY, 1e30F}));
            size_t bin = side == 0 || (side == 1 && e == bins) ? e - 1 : e;
            if (side < 3 && bin < bins) expected[bin]++;
        }
        riffle_view counts = ROOM_FOR(RIFFLE_I64, bins);
        describe_case("%zu bins from %a to %a", bins, low, high);
        CHECK_OK(riffle_histogram(stream, to_device(RIFFLE_VIEW(x, count)), low, high, counts,
                                  &(riffle_histogram_options){0, random_parameters()}));
        CHECK(holds(counts, expected));
        release_arrays();
    }
}

TEST(histograms_refuse_what_they_cannot_count)
{
    riffle_view x = ON_DEVICE(float, 1), counts = ROOM_FOR(RIFFLE_I64, 4);
    CHECK_FAILS(riffle_histogram(stream, x, 1, 1, counts, NULL), RIFFLE_ERROR_ARGUMENT,
                "a range that rises");
    CHECK_FAILS(riffle_histogram(stream, x, 0, NAN, counts, NULL), RIFFLE_ERROR_ARGUMENT,
                "a range that rises");
    CHECK_FAILS(riffle_histogram(stream, x, 1, 1.0000001, counts, NULL), RIFFLE_ERROR_ARGUMENT,
                "too narrow");
    CHECK_FAILS(riffle_bincount(stream, x, counts, NULL), RIFFLE_ERROR_TYPE, "x is f32[1]");
    CHECK_FAILS(finished(riffle_bincount(stream, ON_DEVICE(int32_t, 3, -1, 4), counts, NULL)),
                RIFFLE_ERROR_ARGUMENT,
                "element 1 of x is out of range; it must be at least 0 and below 4");
}
