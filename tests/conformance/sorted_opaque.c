/* Byte strings and records as keys of merge and sort. */
#include "sorted_reference.h"

static key_source next_strings(size_t limit)
{
    key_source source = next_source(limit);
    while (source.order.type != RIFFLE_BYTES)
        source = next_source(limit);
    if (on_cpu) source.parameters = random_below(2) ? "thread_bytes=1" : NULL;
    return source;
}

TEST(sorted_strings_merge_like_a_stable_sort)
{
    for (size_t round = 0; round < sorted_rounds() / 4; round++, release_arrays()) {
        size_t limit = sorted_limit(round) / 2, count = random_below(2) ? 2 : random_below(6),
               total = 0;
        key_source source = next_strings(limit);
        host_keys all = {host_bytes(count * (limit + 2) * 2 * source.bytes), 0};
        int32_t *numbers = host_bytes(count * (limit + 2) * 2 * sizeof *numbers + 256);
        riffle_view runs[6], values[6];
        for (size_t r = 0; r < count; total += runs[r++].shape[0]) {
            host_keys run = draw_sorted(&source, random_length(limit));
            memcpy(all.data + all.count * source.bytes, run.data, run.count * source.bytes);
            for (size_t i = 0; i < run.count; i++)
                numbers[all.count + i] = (int32_t)random_bits();
            runs[r] = keys_on_device(&source, run);
            values[r] = to_device(RIFFLE_VIEW(numbers + all.count, runs[r].shape[0]));
            all.count += run.count;
        }
        const int64_t *order = argsort_drawn(&source, all);
        riffle_merge_options options = {source.order.descending, false, source.parameters};
        riffle_view out = with_length(room_for_keys(&source, total), -1),
                    out_values = ROOM_FOR(RIFFLE_I32, total);
        CHECK_OK(riffle_merge_many_pairs(stream, runs, values, count, out, out_values, &options));
        CHECK(length_of(out) == (int64_t)all.count);
        CHECK(starts_with(out, gather(all.data, source.bytes, order, all.count), all.count));
        CHECK(
            starts_with(out_values, gather(numbers, sizeof *numbers, order, all.count), all.count));
        if (count != 2) continue;
        riffle_view indices = with_length(ROOM_FOR(RIFFLE_I64, total), -1);
        CHECK_OK(riffle_argmerge(stream, runs[0], runs[1], indices, &options));
        CHECK(starts_with(indices, order, all.count));
    }
}

TEST(sorted_strings_sort_in_rows_and_segments)
{
    for (size_t round = 0; round < sorted_rounds() / 4; round++, release_arrays()) {
        size_t limit = sorted_limit(round) / 2, parts = 1 + random_below(3),
               length = random_length(limit);
        key_source source = next_strings(limit);
        bool ragged = random_below(2);
        int64_t offsets[4] = {0};
        for (size_t s = 0; s < parts; s++)
            offsets[s + 1] = offsets[s] + (int64_t)(ragged ? random_length(limit) : length);
        host_keys keys = draw_keys(&source, (size_t)offsets[parts]);
        int64_t *order = host_bytes(keys.count * sizeof *order),
                *expected = host_bytes(keys.count * sizeof *expected);
        for (size_t s = 0; s < parts; s++) {
            size_t first = (size_t)offsets[s], count = (size_t)offsets[s + 1] - first;
            const int64_t *within =
                argsort_drawn(&source, (host_keys){keys.data + first * source.bytes, count});
            for (size_t i = 0; i < count; i++) {
                order[first + i] = within[i] + offsets[s];
                expected[first + i] = ragged ? order[first + i] : within[i];
            }
        }
        const char *items = random_bytes(20 * keys.count);
        riffle_view given = to_device(RIFFLE_VIEW(offsets, parts + 1));
        riffle_view views[] = {plain_on_device(&source, keys),
                               to_device(riffle_view_bytes(20, items, keys.count)),
                               ROOM_FOR(RIFFLE_I64, keys.count)};
        for (size_t v = 0; !ragged && v < LENGTH_OF(views); v++)
            views[v] = shaped(views[v], parts, length);
        riffle_sort_options options = {source.order.descending, ragged ? &given : NULL, NULL,
                                       source.parameters};
        CHECK_OK(riffle_argsort(stream, views[0], views[2], &options));
        CHECK(holds(views[2], expected));
        riffle_view out = random_below(2) ? views[0] : device_array(views[0]);
        riffle_view out_values = random_below(2) ? views[1] : device_array(views[1]);
        CHECK_OK(riffle_sort_pairs(stream, views[0], views[1], out, out_values, &options));
        CHECK(holds(out, gather(keys.data, source.bytes, order, keys.count)));
        CHECK(holds(out_values, gather(items, 20, order, keys.count)));
    }
}

static riffle_view strings(const char *text, size_t bytes)
{
    return to_device(riffle_view_bytes(bytes, text, strlen(text) / bytes));
}

TEST(sorted_strings_report_disorder_and_bad_offsets)
{
    riffle_view a = shaped(strings("aabbccdd", 2), 2, 2),
                b = shaped(strings("abzzbbcdcecb", 2), 2, 3);
    riffle_view out = shaped(device_array(riffle_view_bytes(2, NULL, 10)), 2, 5);
    CHECK_FAILS(finished(riffle_merge(stream, a, b, out, NULL)), RIFFLE_ERROR_UNSORTED,
                "b is not sorted in ascending order: the key at index 2 of row 0");
    CHECK_OK(riffle_merge(stream, a, shaped(strings("abbbzzcbcdce", 2), 2, 3), out, NULL));
    CHECK(holds(out, "aaabbbbbzzcbcccdcedd"));
    CHECK_FAILS(riffle_merge(stream, a, b,
                             shaped(device_array(riffle_view_bytes(1, NULL, 10)), 2, 5), NULL),
                RIFFLE_ERROR_TYPE, "one type");
    riffle_view keys = strings("dcba", 1), offsets = ON_DEVICE(int64_t, 0, 9, 1, 4);
    CHECK_FAILS(
        finished(riffle_sort(stream, keys, keys, &(riffle_sort_options){.offsets = &offsets})),
        RIFFLE_ERROR_ARGUMENT, "element 1 of offsets");
}

typedef struct record {
    int32_t serial;
    float weight;
    char rest[92];
} record;

static int by_weight(const void *a, const void *b, void *context)
{
    float first = ((const record *)a)->weight, second = ((const record *)b)->weight;
    return *(const int *)context * ((first > second) - (first < second));
}

static const char by_weight_source[] =
    "FUNCTION int compare(GLOBAL const void *a, GLOBAL const void *b)\n"
    "{\n"
    "    float first = ((GLOBAL const float *)a)[1], second = ((GLOBAL const float *)b)[1];\n"
    "    return (first < second) - (first > second);\n"
    "}";

TEST(sorted_records_follow_the_users_comparison)
{
    size_t count = 40 + 50 * effort, half = count / 3;
    record *records = random_bytes(count * sizeof *records);
    float *weights = host_bytes(count * sizeof *weights);
    for (size_t i = 0; i < count; i++)
        weights[i] = records[i].weight = (float)random_below(count / 4) - 5;
    riffle_comparison heaviest_first = {by_weight, &(int){-1}, by_weight_source};
    CHECK_OK(riffle_set_threads(3));
    for (int descending = 0; descending < 2; descending++) {
        const int64_t *order = stable_argsort((ordering){RIFFLE_F32, !descending}, weights, count);
        const void *expected = gather(records, sizeof *records, order, count);
        /* Records are only as aligned as their array. */
        riffle_view all =
            riffle_tensor_view(kept(tensor_of(riffle_view_bytes(sizeof *records, records, count))));
        riffle_view out = device_array(all), a = riffle_view_slice(all, 0, half),
                    b = riffle_view_slice(all, half, count);
        riffle_sort_options sorting = {descending, .comparison = &heaviest_first};
        riffle_merge_options merging = {descending, .comparison = &heaviest_first};
        CHECK_FAILS(finished(riffle_merge(stream, a, b, out, &merging)), RIFFLE_ERROR_UNSORTED,
                    "a is not sorted");
        CHECK_OK(riffle_sort(stream, all, out, &sorting));
        CHECK(holds(out, expected));
        CHECK_OK(riffle_sort(stream, a, a, &sorting));
        CHECK_OK(riffle_sort(stream, b, b, &sorting));
        out = device_array(all);
        CHECK_OK(riffle_merge(stream, a, b, out, &merging));
        CHECK(holds(out, expected));
    }
}

TEST(sorted_records_need_a_comparison_that_compiles)
{
    riffle_view keys = strings("ba", 1);
    riffle_comparison comparison = {0};
    riffle_sort_options options = {.comparison = &comparison};
    CHECK_FAILS(riffle_sort(stream, keys, keys, &options), RIFFLE_ERROR_ARGUMENT,
                on_cpu ? "needs its function" : "needs its source");
    if (on_cpu) return;
    comparison.source =
        "FUNCTION int compare(GLOBAL const void *a, GLOBAL const void *b) { return misspelt; }";
    CHECK_FAILS(riffle_sort(stream, keys, keys, &options), RIFFLE_ERROR_DEVICE,
                "source of the comparison");
    /* The simulated NVRTC keeps no log. */
    if (!strstr(riffle_device_describe(device)->model, "Simulated"))
        CHECK(strstr(riffle_last_error(), "misspelt"));
    CHECK_OK(riffle_sort(stream, keys, keys, NULL));
    CHECK(holds(keys, "ab"));
}
