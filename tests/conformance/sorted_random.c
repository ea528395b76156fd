/* Search, sets and runs on random keys, against plain loops. */
#include "sorted_reference.h"

#include <math.h>

TEST(sorted_search_matches_bisection)
{
    for (size_t round = 0; round < sorted_rounds(); round++, release_arrays()) {
        size_t limit = sorted_limit(round);
        key_source source = next_source(limit);
        host_keys keys = draw_sorted(&source, random_length(limit));
        host_keys needles =
            (random_below(3) ? draw_keys : draw_sorted)(&source, random_length(limit));
        riffle_search_options options = {random_below(2), source.order.descending, random_below(2),
                                         source.parameters};
        int64_t *expected = host_bytes(needles.count * sizeof *expected);
        for (size_t k = 0; k < needles.count; k++)
            expected[k] =
                (int64_t)place_of(&source, keys, key_of(&source, needles, k), options.right);
        riffle_view given = keys_on_device(&source, needles),
                    out = ROOM_FOR(RIFFLE_I64, given.shape[0]);
        if (random_below(2)) out = with_length(out, -1);
        if (random_below(2)) {
            CHECK_OK(
                riffle_searchsorted(stream, keys_on_device(&source, keys), given, out, &options));
        } else {
            riffle_sorted_index *index;
            CHECK_OK(riffle_sorted_index_create(stream, plain_on_device(&source, keys), &options,
                                                &index));
            options.descending = false;
            CHECK_OK(riffle_sorted_index_search(stream, index, given, out, &options));
            riffle_sorted_index_destroy(index);
        }
        CHECK(starts_with(out, expected, needles.count));
        CHECK(!out.length || length_of(out) == (int64_t)needles.count);
    }
}

enum { MOST_LISTS = 11 };
typedef enum set_kind { INTERSECT, UNION, DIFFERENCE, SYMMETRIC_DIFFERENCE } set_kind;

/* Tries the first of each run among all keys, in the order of their stable sort. */
static host_keys expected_set(const key_source *source, set_kind kind, const host_keys *lists,
                              size_t count)
{
    size_t total = 0, kept = 0, bytes = source->bytes;
    for (size_t l = 0; l < count; l++)
        total += lists[l].count;
    host_keys all = {host_bytes(total * bytes), 0};
    for (size_t l = 0; l < count; all.count += lists[l++].count)
        memcpy(all.data + all.count * bytes, lists[l].data, lists[l].count * bytes);
    host_keys sorted = {gather(all.data, bytes, argsort_drawn(source, all), total), total};
    for (size_t i = 0; i < total; i++) {
        const char *key = key_of(source, sorted, i);
        if (i > 0 && compare_drawn(source, key - bytes, key) == 0) continue;
        unsigned holders = 0;
        for (size_t l = 0; l < count; l++)
            holders |= (unsigned)(place_of(source, lists[l], key, false) <
                                  place_of(source, lists[l], key, true))
                       << l;
        bool in_all = holders == (1U << count) - 1;
        if (kind == INTERSECT    ? in_all
            : kind == DIFFERENCE ? holders == 1
                                 : kind == UNION || !in_all)
            memcpy(all.data + kept++ * bytes, key, bytes);
    }
    return (host_keys){all.data, kept};
}

/* The CPU has a shorter way for short lists without a stream. */
static riffle_stream *some_stream(void) { return on_cpu && random_below(2) ? NULL : stream; }

static riffle_status combine(set_kind kind, const riffle_view *lists, size_t count, riffle_view out,
                             const riffle_set_options *options)
{
    if (count != 2) return riffle_intersect_many(stream, lists, count, out, options);
    return (kind == INTERSECT ? riffle_intersect
            : kind == UNION   ? riffle_union
            : kind == DIFFERENCE
                ? riffle_difference
                : riffle_symmetric_difference)(some_stream(), lists[0], lists[1], out, options);
}

/* Exactly enough, more, or now and then too little. */
static size_t some_capacity(size_t needed, size_t most)
{
    return random_below(8) == 0 ? random_below(needed)
           : random_below(2)    ? needed
                                : most + random_below(100);
}

static bool fits(riffle_status status, riffle_view out, size_t needed)
{
    if (needed <= out.shape[0])
        CHECK_OK(finished(status));
    else
        CHECK_FAILS(finished(status), RIFFLE_ERROR_ARGUMENT, "out has room for");
    CHECK(length_of(out) == (int64_t)needed);
    return needed <= out.shape[0];
}

TEST(sorted_sets_match_membership)
{
    for (size_t round = 0; round < sorted_rounds(); round++, release_arrays()) {
        size_t limit = sorted_limit(round);
        key_source source = next_source(limit);
        set_kind kind = (set_kind)random_below(4);
        size_t count = kind != INTERSECT || random_below(2)
                           ? 2
                           : 1 + random_below(limit > 1000 ? 3 : MOST_LISTS),
               total = 0;
        host_keys lists[MOST_LISTS];
        riffle_view views[MOST_LISTS], indices[MOST_LISTS];
        for (size_t l = 0; l < count; total += lists[l++].count) {
            lists[l] = draw_sorted(&source, count > 3 ? limit - random_below(limit / 2)
                                                      : random_length(limit));
            views[l] = keys_on_device(&source, lists[l]);
        }
        host_keys expected = expected_set(&source, kind, lists, count);
        riffle_view out =
            with_length(room_for_keys(&source, some_capacity(expected.count, total)), -1);
        riffle_set_options options = {source.order.descending, random_below(2),
                                      kind == INTERSECT && random_below(2) ? indices : NULL,
                                      source.parameters};
        for (size_t l = 0; options.indices && l < count; l++)
            indices[l] = ROOM_FOR(RIFFLE_I64, out.shape[0]);
        if (!fits(combine(kind, views, count, out, &options), out, expected.count)) continue;
        CHECK(starts_with(out, expected.data, expected.count));
        for (size_t l = 0; options.indices && l < count; l++) {
            const int64_t *found = to_host(indices[l]);
            for (size_t k = 0; k < expected.count; k++)
                CHECK(found[k] ==
                      (int64_t)place_of(&source, lists[l], key_of(&source, expected, k), false));
        }
    }
}

TEST(sorted_operations_name_the_first_disorder_or_stay_in_bounds)
{
    for (size_t round = 0; round < sorted_rounds(); round++, release_arrays()) {
        size_t limit = sorted_limit(round) / 4 + 3, bad = random_below(2);
        key_source source = next_source(limit);
        host_keys sides[] = {draw_sorted(&source, 2 + random_length(limit)),
                             draw_sorted(&source, 2 + random_length(limit))};
        host_keys *spoilt = &sides[bad],
                  noise = draw_keys(&source, random_below(2) ? 1 : spoilt->count);
        memcpy(spoilt->data + random_below(spoilt->count - noise.count + 1) * source.bytes,
               noise.data, noise.count * source.bytes);
        size_t index = 1;
        while (index < spoilt->count && compare_drawn(&source, key_of(&source, *spoilt, index - 1),
                                                      key_of(&source, *spoilt, index)) <= 0)
            index++;
        if (index == spoilt->count) continue;
        riffle_view views[] = {plain_on_device(&source, sides[0]),
                               plain_on_device(&source, sides[1])};
        size_t total = sides[0].count + sides[1].count, which = random_below(7);
        size_t capacity = which == INTERSECT ? sides[sides[1].count < sides[0].count].count : total;
        riffle_view out = with_length(room_for_keys(&source, capacity), -1);
        riffle_view indices[] = {ROOM_FOR(RIFFLE_I64, which < 4 ? capacity : sides[0].count),
                                 ROOM_FOR(RIFFLE_I64, which < 4 ? capacity : sides[0].count)};
        bool descending = source.order.descending, assume = random_below(2);
        riffle_status status = finished(
            which < 4 ? combine((set_kind)which, views, 2, out,
                                &(riffle_set_options){descending, assume,
                                                      which == INTERSECT ? indices : NULL,
                                                      source.parameters})
            : which == 4
                ? riffle_unique(some_stream(), views[bad], out,
                                &(riffle_run_options){descending, assume, source.parameters})
            : which == 5
                ? riffle_searchsorted(
                      stream, views[bad], views[0], indices[1],
                      &(riffle_search_options){false, descending, assume, source.parameters})
                : riffle_join(stream, views[0], views[1], indices[0], indices[1],
                              &(riffle_join_options){RIFFLE_JOIN_BACKWARD, descending, assume,
                                                     .parameters = source.parameters}));
        if (!assume) {
            char message[100];
            snprintf(message, sizeof message,
                     ": %s is not sorted in %s order: the key at index %zu ",
                     which < 4   ? (bad ? "b" : "a")
                     : which < 6 ? "keys"
                     : bad       ? "right"
                                 : "left",
                     descending ? "descending" : "ascending", index);
            CHECK_FAILS(status, RIFFLE_ERROR_UNSORTED, message);
            continue;
        }
        CHECK_OK(status);
        CHECK(which > 4 || (size_t)length_of(out) <= capacity);
        const size_t *found = to_host(indices[1]), count = which == INTERSECT
                                                               ? (size_t)length_of(out)
                                                           : which > 4 ? sides[0].count
                                                                       : 0;
        for (size_t k = 0; k < count; k++)
            CHECK(found[k] < sides[which == 5 ? bad : 1].count + (which != INTERSECT));
    }
}

/* The reductions of whole arrays have their own tests, and here give each run's result. Sums of
 * floats are of small integers, and so exact in any order. */
static void check_fold(riffle_run_fold fold, riffle_view values, const int64_t *starts, size_t runs,
                       riffle_view results)
{
    const char *found = to_host(results);
    for (size_t r = 0; r < runs; r++) {
        riffle_view run = riffle_view_slice(values, (size_t)starts[r], (size_t)starts[r + 1]);
        int64_t bits = 0;
        const void *expected = &bits;
        if (fold >= RIFFLE_RUN_FIRST)
            expected = (const char *)values.data +
                       (size_t)(fold == RIFFLE_RUN_FIRST ? starts[r] : starts[r + 1] - 1) *
                           values.item_bytes;
        else
            CHECK_OK((fold == RIFFLE_RUN_SUM ? riffle_sum
                      : fold == RIFFLE_RUN_MIN
                          ? riffle_min
                          : riffle_max)(NULL, run, riffle_view_1d(results.type, &bits, 1), NULL));
        CHECK(memcmp(found + r * results.item_bytes, expected, results.item_bytes) == 0);
    }
}

static riffle_view random_values(riffle_run_fold fold, size_t count)
{
    riffle_type type =
        (riffle_type)(RIFFLE_BOOL +
                      random_below(fold == RIFFLE_RUN_SUM ? RIFFLE_F64 : RIFFLE_TIME64));
    if (fold >= RIFFLE_RUN_FIRST && random_below(2)) {
        size_t bytes = 1 + random_below(40);
        return riffle_view_bytes(bytes, random_bytes(bytes * count), count);
    }
    riffle_view values = riffle_view_1d(type, random_keys(type, SOME_EXTREMES, count), count);
    if (fold == RIFFLE_RUN_SUM && type >= RIFFLE_F16)
        CHECK_OK(
            riffle_cast(NULL, riffle_view_1d(RIFFLE_I8, random_bytes(count), count), values, NULL));
    return values;
}

TEST(sorted_runs_match_a_plain_scan)
{
    for (size_t round = 0; round < sorted_rounds(); round++, release_arrays()) {
        size_t limit = sorted_limit(round), which = random_below(7), runs = 0;
        key_source source = next_source(limit);
        host_keys keys = (which == 6 || random_below(4) ? draw_sorted
                                                        : draw_keys)(&source, random_length(limit));
        int64_t *starts = host_bytes((keys.count + 1) * sizeof *starts),
                *counts = host_bytes(keys.count * sizeof *counts);
        for (size_t i = 0; i < keys.count; counts[runs - 1]++, i++)
            if (i == 0 ||
                compare_drawn(&source, key_of(&source, keys, i - 1), key_of(&source, keys, i)))
                starts[runs++] = (int64_t)i;
        starts[runs] = (int64_t)keys.count;
        riffle_view given = keys_on_device(&source, keys);
        riffle_view out = with_length(room_for_keys(&source, some_capacity(runs, keys.count)), -1);
        riffle_run_options options = {source.order.descending, false, source.parameters};
        if (which == 6) {
            if (!fits(riffle_unique(some_stream(), given, out, &options), out, runs)) continue;
        } else if (which == 5) {
            riffle_view found = ROOM_FOR(RIFFLE_I64, out.shape[0]);
            if (!fits(riffle_run_lengths(stream, given, out, found, &options), out, runs)) continue;
            CHECK(starts_with(found, counts, runs));
        } else {
            riffle_run_fold fold = (riffle_run_fold)which;
            riffle_view values = random_values(fold, given.shape[0]), results = values;
            results.shape[0] = out.shape[0];
            results = fold == RIFFLE_RUN_SUM ? ROOM_FOR(riffle_sum_type(values.type), out.shape[0])
                                             : device_array(results);
            if (!fits(riffle_reduce_by_key(stream, fold, given, to_device(values), out, results,
                                           &options),
                      out, runs))
                continue;
            check_fold(fold, values, starts, runs, results);
        }
        CHECK(starts_with(out, gather(keys.data, source.bytes, starts, runs), runs));
    }
}

TEST(sorted_float_sums_are_accurate_and_ignore_threads_and_tuning)
{
    size_t count = 3000 * effort;
    int32_t *keys = host_bytes(count * sizeof *keys), runs = 0;
    float *values = host_bytes(count * sizeof *values);
    double exact[64] = {0};
    for (size_t i = 0, next = 3; i < count; i++) {
        if (i == next) runs++, next = 3 * next + 1;
        keys[i] = runs;
        exact[runs] += values[i] = 0.1F + (float)random_below(3) / 1024;
    }
    riffle_view given[] = {to_device(RIFFLE_VIEW(keys, count)),
                           to_device(RIFFLE_VIEW(values, count))};
    riffle_view out = with_length(ROOM_FOR(RIFFLE_I32, 64), -1), sums = ROOM_FOR(RIFFLE_F32, 64);
    CHECK_OK(riffle_set_threads(1));
    CHECK_OK(riffle_reduce_by_key(stream, RIFFLE_RUN_SUM, given[0], given[1], out, sums, NULL));
    const float *first = to_host(sums);
    for (int32_t r = 0; r <= runs; r++)
        CHECK(fabs(first[r] - exact[r]) <= 0x1p-21 * exact[r]);
    CHECK_OK(riffle_set_threads(3));
    riffle_run_options options = {.parameters = on_cpu        ? "piece_keys=777 thread_bytes=1"
                                                : effort > 10 ? "block_size=4 items_per_thread=3"
                                                              : NULL};
    CHECK_OK(riffle_reduce_by_key(stream, RIFFLE_RUN_SUM, given[0], given[1], out, sums, &options));
    CHECK(starts_with(sums, first, (size_t)runs + 1));
}
