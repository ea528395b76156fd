#include "unit.h"

#include "base/common.h"

static uint64_t random_state;

static size_t random_below(size_t limit)
{
    random_state = random_state * 6364136223846793005 + 1442695040888963407;
    return (random_state >> 24) % limit;
}

static bool live_together(const riffle_lifetime *a, const riffle_lifetime *b)
{
    return a->begin < b->end && b->begin < a->end && a->begin < a->end && b->begin < b->end &&
           a->bytes && b->bytes;
}

static riffle_lifetime *random_buffers(size_t count, size_t horizon, size_t longest, size_t largest)
{
    riffle_lifetime *buffers = calloc(count + 1, sizeof *buffers);
    for (size_t i = 0; i < count; i++) {
        int64_t begin = (int64_t)random_below(horizon) - 5;
        buffers[i] = (riffle_lifetime){begin, begin + (int64_t)random_below(longest),
                                       random_below(largest), (size_t)1 << random_below(4) >> 1};
    }
    return buffers;
}

static size_t checked_plan(const riffle_lifetime *buffers, size_t count, double seconds)
{
    size_t *offsets = calloc(count + 1, sizeof *offsets), total, highest = 0;
    assert_ok(riffle_plan_memory(buffers, count, seconds, offsets, &total));
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(offsets[i] % max_size(buffers[i].alignment, 1), 0);
        highest = max_size(highest, offsets[i] + buffers[i].bytes);
        for (size_t j = 0; j < i; j++)
            if (live_together(&buffers[i], &buffers[j]) &&
                offsets[i] < offsets[j] + buffers[j].bytes &&
                offsets[j] < offsets[i] + buffers[i].bytes)
                fail_msg("buffers %zu and %zu overlap", i, j);
    }
    assert_int_equal(total, highest);
    free(offsets);
    return total;
}

/* Every best plan is some order of dropping the buffers onto those before them. */
static size_t best_by_trying_all(const riffle_lifetime *buffers, size_t count, size_t *tops,
                                 unsigned placed)
{
    size_t best = placed + 1 == 1U << count ? 0 : SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        if (placed >> i & 1) continue;
        size_t offset = 0;
        for (size_t j = 0; j < count; j++)
            if (placed >> j & 1 && live_together(&buffers[i], &buffers[j]))
                offset = max_size(offset, tops[j]);
        size_t top = tops[i] =
            round_up(offset, max_size(buffers[i].alignment, 1)) + buffers[i].bytes;
        best = min_size(best,
                        max_size(top, best_by_trying_all(buffers, count, tops, placed | 1U << i)));
    }
    return best;
}

UNIT_TEST(small_plans_are_the_best_possible)
{
    for (int round = 0; round < 300; round++) {
        size_t count = random_below(8), tops[8];
        riffle_lifetime *buffers = random_buffers(count, 6, 6, 12);
        assert_int_equal(checked_plan(buffers, count, 0),
                         best_by_trying_all(buffers, count, tops, 0));
        free(buffers);
    }
}

UNIT_TEST(large_plans_are_valid_repeat_and_never_lose_by_searching)
{
    const size_t shapes[][3] = {
        {300, 100, 40}, {3000, 3000, 30}, {3000, 100, 100}, {10000, 10000, 5000}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        riffle_lifetime *buffers = random_buffers(shapes[i][0], shapes[i][1], shapes[i][2], 100000);
        size_t quick = checked_plan(buffers, shapes[i][0], 0);
        if (i < 2) assert_int_equal(checked_plan(buffers, shapes[i][0], 0), quick);
        if (i < 2) assert_true(checked_plan(buffers, shapes[i][0], 0.05) <= quick);
        free(buffers);
    }
}

UNIT_TEST(lifetimes_are_half_open)
{
    assert_int_equal(
        checked_plan((riffle_lifetime[]){{INT64_MIN, 1, 8, 0}, {1, INT64_MAX, 8, 0}}, 2, 0), 8);
}

UNIT_TEST(bad_buffers_are_refused)
{
    size_t offsets[2];
    assert_fails(riffle_plan_memory(&(riffle_lifetime){2, 1, 8, 0}, 1, 0, offsets, NULL),
                 RIFFLE_ERROR_ARGUMENT, "buffer 0 ends at 1");
    assert_fails(riffle_plan_memory(&(riffle_lifetime){0, 1, 8, 3}, 1, 0, offsets, NULL),
                 RIFFLE_ERROR_ARGUMENT, "no power of two");
    assert_fails(riffle_plan_memory(&(riffle_lifetime){0, 1, SIZE_MAX, 2}, 1, 0, offsets, NULL),
                 RIFFLE_ERROR_ARGUMENT, "past the limit");
    assert_fails(riffle_plan_memory(NULL, 0, -1, offsets, NULL), RIFFLE_ERROR_ARGUMENT,
                 "seconds is -1");
    assert_fails(riffle_plan_memory(NULL, RIFFLE_MAX_PLANNED + 1, 0, offsets, NULL),
                 RIFFLE_ERROR_ARGUMENT, "past the limit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_plans_are_the_best_possible),
        cmocka_unit_test(large_plans_are_valid_repeat_and_never_lose_by_searching),
        cmocka_unit_test(lifetimes_are_half_open),
        cmocka_unit_test(bad_buffers_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
