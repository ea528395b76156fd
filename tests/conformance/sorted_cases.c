/* Particular inputs to the operations on sorted data, and their refusals. */
#include "sorted_reference.h"

#include <math.h>
#include <sys/mman.h>

TEST(sorted_search_agrees_with_sort_and_keeps_all_bits)
{
    riffle_view keys = ON_DEVICE(float, 2, 5, NAN), needles = ON_DEVICE(float, 6, INFINITY, NAN),
                out = ROOM_FOR(RIFFLE_I64, 3);
    CHECK_OK(riffle_searchsorted(stream, keys, needles, out, NULL));
    CHECK_HOLDS(out, int64_t, 2, 2, 2);
    CHECK_OK(
        riffle_searchsorted(stream, keys, needles, out, &(riffle_search_options){.right = true}));
    CHECK_HOLDS(out, int64_t, 2, 2, 3);
    const uint64_t base = (uint64_t)1 << 60;
    out = ROOM_FOR(RIFFLE_I64, 1);
    CHECK_OK(riffle_searchsorted(stream, ON_DEVICE(uint64_t, base, base + 1, base + 2, base + 3),
                                 ON_DEVICE(uint64_t, base + 2), out, NULL));
    CHECK_HOLDS(out, int64_t, 2);
}

TEST(sorted_runs_take_all_nans_as_one_value)
{
    riffle_view out = with_length(ROOM_FOR(RIFFLE_F64, 2), -1), counts = ROOM_FOR(RIFFLE_I64, 2);
    CHECK_OK(riffle_run_lengths(stream, ON_DEVICE(double, NAN, 7, 7), out, counts, NULL));
    CHECK_HOLDS(out, double, NAN, 7);
    CHECK_HOLDS(counts, int64_t, 1, 2);
    CHECK_OK(riffle_unique(stream, ON_DEVICE(double, -0.0, 0, -NAN, NAN), out, NULL));
    CHECK_HOLDS(out, double, -0.0, -NAN);
}

TEST(sorted_operations_refuse_bad_arguments)
{
    riffle_view a = ON_DEVICE(int32_t, 1, 2), out = ROOM_FOR(RIFFLE_I32, 4),
                counted = with_length(out, 0);
    riffle_view lefts = ROOM_FOR(RIFFLE_I64, 2), rights = ROOM_FOR(RIFFLE_I64, 2),
                reals = ON_DEVICE(float, 1, 2);
    CHECK_FAILS(riffle_union(stream, a, a, out, NULL), RIFFLE_ERROR_ARGUMENT, "out needs a length");
    CHECK_FAILS(riffle_union(stream, a, reals, counted, NULL), RIFFLE_ERROR_TYPE, "one type");
    CHECK_FAILS(riffle_union(stream, a, shaped(a, 1, 2), counted, NULL), RIFFLE_ERROR_ARGUMENT,
                "one dimension");
    CHECK_FAILS(riffle_union(stream, a, out, counted, NULL), RIFFLE_ERROR_ARGUMENT, "overlaps b");
    CHECK_FAILS(riffle_union(stream, a, a, counted, &(riffle_set_options){.indices = &lefts}),
                RIFFLE_ERROR_ARGUMENT, "only an intersection");
    CHECK_FAILS(finished(riffle_union(stream, a, with_length(a, 3), counted, NULL)),
                RIFFLE_ERROR_ARGUMENT, "the length of b");
    CHECK_FAILS(riffle_intersect_many(stream, &a, 0, counted, NULL), RIFFLE_ERROR_ARGUMENT,
                "0 lists");
    CHECK_FAILS(riffle_searchsorted(stream, a, reals, lefts, NULL), RIFFLE_ERROR_TYPE, "one type");
    CHECK_FAILS(riffle_searchsorted(stream, a, a, ROOM_FOR(RIFFLE_I64, 1), NULL),
                RIFFLE_ERROR_ARGUMENT, "must be i64[2]");
    CHECK_FAILS(
        riffle_reduce_by_key(stream, RIFFLE_RUN_SUM, a, a, counted, ROOM_FOR(RIFFLE_I32, 4), NULL),
        RIFFLE_ERROR_TYPE, "must be i64[4]");
    CHECK_FAILS(riffle_reduce_by_key(stream, RIFFLE_RUN_SUM, a, ROOM_FOR(RIFFLE_TIME64, 2), counted,
                                     lefts, NULL),
                RIFFLE_ERROR_TYPE, "has no sum");
    CHECK_FAILS(riffle_join(stream, a, a, lefts, rights, NULL), RIFFLE_ERROR_ARGUMENT,
                "needs a length");

    riffle_view tolerance = RIFFLE_SCALAR(int, -1);
    riffle_join_options options = {.tolerance = &tolerance};
    CHECK_FAILS(riffle_join(stream, a, a, lefts, rights, &options), RIFFLE_ERROR_ARGUMENT,
                "only an as-of join");
    options.how = RIFFLE_JOIN_NEAREST;
    CHECK_FAILS(riffle_join(stream, a, a, lefts, rights, &options), RIFFLE_ERROR_ARGUMENT,
                "negative");
    tolerance = RIFFLE_SCALAR(double, 0.5);
    CHECK_FAILS(riffle_join(stream, a, a, lefts, rights, &options), RIFFLE_ERROR_TYPE,
                "an integer");
    options = (riffle_join_options){RIFFLE_JOIN_BACKWARD, .left_by = &reals, .right_by = &reals,
                                    .by_count = 1};
    CHECK_FAILS(riffle_join(stream, a, a, lefts, rights, &options), RIFFLE_ERROR_TYPE,
                "left_by[0] is f32[2]");

    riffle_sorted_index *index;
    CHECK_FAILS(riffle_sorted_index_create(stream, ON_DEVICE(int32_t, 1, 3, 2),
                                           &(riffle_search_options){.assume_sorted = true}, &index),
                RIFFLE_ERROR_UNSORTED, "index 2");
    CHECK(!index);
}

TEST(sorted_join_sizes_pass_32_bits)
{
    if (effort < 10) skip_test("too long for a simulator");
    size_t count = 300000;
    riffle_view keys = to_device(riffle_view_1d(RIFFLE_I16, host_bytes(2 * count), count));
    riffle_view lefts = with_length(ROOM_FOR(RIFFLE_I64, 5), -1), rights = ROOM_FOR(RIFFLE_I64, 5);
    CHECK_FAILS(finished(riffle_join(stream, keys, keys, lefts, rights, NULL)),
                RIFFLE_ERROR_ARGUMENT, "has room for 5");
    CHECK(length_of(lefts) == 90000000000);
}

/* The system says which pages of a fresh mapping have been read. */
TEST(sorted_intersection_of_a_tiny_list_leaves_most_of_a_huge_one_unread)
{
    if (!on_cpu) skip_test("it watches host pages");
    size_t count = (size_t)1 << 26, page = 4096, touched = 0;
    int32_t *huge = mmap(NULL, count * sizeof *huge, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(huge != MAP_FAILED);
    madvise(huge, count * sizeof *huge, MADV_NOHUGEPAGE);
    huge[count - 1] = 5;
    riffle_view tiny = ON_DEVICE(int32_t, -1, 0, 5, 6),
                out = with_length(ROOM_FOR(RIFFLE_I32, 2), -1);
    riffle_set_options options = {.assume_sorted = true};
    CHECK_OK(finished(riffle_intersect(stream, RIFFLE_VIEW(huge, count), tiny, out, &options)));
    CHECK_HOLDS(out, int32_t, 0, 5);
    CHECK_OK(finished(riffle_difference(stream, tiny, RIFFLE_VIEW(huge, count), out, &options)));
    CHECK_HOLDS(out, int32_t, -1, 6);
    unsigned char *resident = host_bytes(count * sizeof *huge / page);
    CHECK(mincore(huge, count * sizeof *huge, resident) == 0);
    munmap(huge, count * sizeof *huge);
    for (size_t p = 0; p < count * sizeof *huge / page; p++)
        touched += resident[p] & 1;
    CHECK(touched < 200);
}

TEST(sorted_counts_pass_32_bits)
{
    if (!on_cpu || !getenv("CONFORMANCE_HUGE")) skip_test("set CONFORMANCE_HUGE=1, on the CPU");
    size_t count = ((size_t)1 << 32) + 5;
    uint8_t *keys = host_bytes(count);
    keys[count - 1] = 9;
    riffle_view huge = RIFFLE_VIEW(keys, count), out = with_length(ROOM_FOR(RIFFLE_U8, 2), -1),
                found = ROOM_FOR(RIFFLE_I64, 2);
    CHECK_OK(riffle_run_lengths(stream, huge, out, found, NULL));
    CHECK_HOLDS(found, int64_t, (int64_t)count - 1, 1);
    CHECK_OK(riffle_searchsorted(stream, huge, ON_DEVICE(uint8_t, 10, 9), found, NULL));
    CHECK_HOLDS(found, int64_t, (int64_t)count, (int64_t)count - 1);
}
