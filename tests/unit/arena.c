#include "unit.h"

#include "memory/tlab_size.h"

#include <pthread.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#define MIB ((size_t)1 << 20)

static void expect_sizes(riffle_tlab_size *policy, size_t used, size_t capacity,
                         const size_t *sizes)
{
    for (; *sizes; sizes++) {
        riffle_tlab_size_sample(policy, used, capacity);
        riffle_tlab_size_end_epoch(policy, used);
        assert_int_equal(riffle_tlab_size_read(policy, 0), *sizes);
    }
}

UNIT_TEST(the_fill_rule_gives_its_known_sizes)
{
    riffle_arena_options options = {RIFFLE_ARENA_FILL};
    assert_ok(riffle_arena_options_complete(&options));
    riffle_tlab_size policy = riffle_tlab_size_start(&options);
    expect_sizes(&policy, 1, 2, (size_t[]){5734, 8028, 11239, 15735, 16384, 0});
    expect_sizes(&policy, 0, 0, (size_t[]){16384, 0});
    expect_sizes(&policy, 1, 1, (size_t[]){14336, 12544, 10976, 9604, 0});
    policy = riffle_tlab_size_start(&options);
    expect_sizes(&policy, 1, 1, (size_t[]){4096, 0});
    expect_sizes(&policy, 0, 1, (size_t[]){6144, 9216, 13824, 16384, 0});

    /* Fills of 1, 1 and 1/5 average 0.6, so the target is 1.5 times the size. */
    policy = riffle_tlab_size_start(&options);
    riffle_tlab_size_sample(&policy, 1, 1);
    riffle_tlab_size_sample(&policy, 1, 1);
    riffle_tlab_size_sample(&policy, 1, 5);
    riffle_tlab_size_end_epoch(&policy, 0);
    assert_in_range(riffle_tlab_size_read(&policy, 0), 5119, 5120);
}

/* Allocates `volume` bytes in objects from `least` to `most`, and ends the epoch. */
static riffle_arena_statistics run_epoch(riffle_arena *arena, size_t volume, size_t least,
                                         size_t most)
{
    riffle_tlab *tlab = riffle_arena_attach(arena);
    size_t total = 0;
    for (size_t i = 0; total < volume; i++) {
        size_t bytes = least + i * 2654435761U % (most - least + 1);
        assert_non_null(riffle_tlab_alloc(tlab, bytes));
        total += round_up(bytes, RIFFLE_ARENA_ALIGNMENT);
    }
    riffle_arena_statistics counts = riffle_arena_measure(arena);
    assert_int_equal(counts.allocated_bytes, total);
    riffle_arena_reset(arena);
    return counts;
}

UNIT_TEST(fill_alone_never_grows_under_small_objects)
{
    riffle_arena *arena;
    assert_ok(riffle_arena_create(&(riffle_arena_options){RIFFLE_ARENA_FILL}, &arena));
    for (int epoch = 0; epoch < 3; epoch++)
        assert_int_equal(run_epoch(arena, 16 * MIB, 32, 32).refills, 4096);
    assert_int_equal(run_epoch(arena, 5000, 5000, 5000).bypasses, 1);
    assert_int_equal(run_epoch(arena, 2048, 2048, 2048).wasted_bytes, 2048);
    assert_int_equal(riffle_arena_measure(arena).buffer_bytes, 5734);
    riffle_arena_destroy(arena);
}

/* The gaps between objects take buffers of twice the size. */
#ifdef __SANITIZE_ADDRESS__
#define GUARD_FACTOR ((size_t)2)
#else
#define GUARD_FACTOR ((size_t)1)
#endif

UNIT_TEST(the_default_settles_on_any_load_and_gives_idle_memory_back)
{
    const size_t loads[][3] = {{16 * MIB, 32, 32},   {20000, 16, 48},
                               {8 * MIB, 16, 20000}, {16 * MIB, 10000, 10000},
                               {4 * MIB, 16, 256},   {32 * MIB, 100000, 300000}};
    riffle_arena *arena;
    assert_ok(riffle_arena_create(NULL, &arena));
    for (size_t l = 0; l < COUNT_OF(loads); l++) {
        riffle_arena_statistics counts;
        for (int epoch = 0; epoch < 5; epoch++)
            counts = run_epoch(arena, loads[l][0], loads[l][1], loads[l][2]);
        assert_in_range(counts.refills, 1, 64);
        assert_in_range(counts.wasted_bytes, 0, counts.allocated_bytes / 20 - 1);
        for (int epoch = 0; epoch < 3; epoch++)
            run_epoch(arena, loads[l][0], loads[l][1], loads[l][2]);
        assert_in_range(riffle_arena_measure(arena).reserved_bytes, 1,
                        GUARD_FACTOR * 6 * counts.allocated_bytes + MIB / 4);
    }
    for (int epoch = 0; epoch < 5; epoch++)
        riffle_arena_reset(arena);
    assert_int_equal(riffle_arena_measure(arena).reserved_bytes, 0);
    assert_in_range(riffle_arena_measure(arena).buffer_bytes, 16, 4096);
    riffle_arena_destroy(arena);
}

enum { OBJECTS = 3000 };

/* Fills objects with a mark of their own, and returns the arena if none was overwritten. */
static void *fill_objects(void *arena)
{
    riffle_tlab *tlab = riffle_arena_attach(arena);
    unsigned char *objects[OBJECTS];
    size_t sizes[OBJECTS];
    bool intact = tlab == riffle_arena_attach(arena);
    for (size_t i = 0; i < OBJECTS; i++) {
        sizes[i] = i % 500 ? i * 37 % 200 : 30 * i;
        objects[i] = riffle_tlab_alloc(tlab, sizes[i]);
        intact &= (uintptr_t)objects[i] % RIFFLE_ARENA_ALIGNMENT == 0 &&
                  (i == 0 || objects[i] != objects[i - 1]);
        memset(objects[i], (int)((uintptr_t)objects[i] >> 4), sizes[i]);
    }
    for (size_t i = 0; i < OBJECTS; i++)
        for (size_t k = 0; k < sizes[i]; k++)
            intact &= objects[i][k] == (unsigned char)((uintptr_t)objects[i] >> 4);
    riffle_tlab_detach(tlab);
    return intact ? arena : NULL;
}

UNIT_TEST(threads_get_separate_aligned_objects)
{
    riffle_arena *arena;
    assert_ok(riffle_arena_create(NULL, &arena));
    for (int epoch = 0; epoch < 3; epoch++, riffle_arena_reset(arena)) {
        pthread_t threads[4];
        for (size_t t = 0; t < COUNT_OF(threads); t++)
            assert_int_equal(pthread_create(&threads[t], NULL, fill_objects, arena), 0);
        for (size_t t = 0; t < COUNT_OF(threads); t++) {
            void *result;
            pthread_join(threads[t], &result);
            assert_ptr_equal(result, arena);
        }
    }
    riffle_tlab *tlab = riffle_arena_attach(arena);
    assert_null(riffle_tlab_alloc(tlab, SIZE_MAX));
    assert_null(riffle_tlab_alloc(tlab, (size_t)1 << 50));
    assert_non_null(riffle_tlab_alloc(tlab, 1));
    riffle_arena_destroy(arena);
    assert_fails(riffle_arena_create(&(riffle_arena_options){.weight = 2}, &arena),
                 RIFFLE_ERROR_ARGUMENT, "weight");
}

UNIT_TEST(the_address_sanitizer_sees_overruns_and_stale_objects)
{
#ifdef __SANITIZE_ADDRESS__
    riffle_arena *arena;
    assert_ok(riffle_arena_create(NULL, &arena));
    riffle_tlab *tlab = riffle_arena_attach(arena);
    for (size_t bytes = 1; bytes < 100000; bytes += bytes / 8 + 1) {
        char *object = riffle_tlab_alloc(tlab, bytes);
        assert_non_null(riffle_tlab_alloc(tlab, bytes));
        assert_ptr_equal(__asan_region_is_poisoned(object, bytes + 1), object + bytes);
        riffle_arena_reset(arena);
        assert_true(__asan_address_is_poisoned(object));
    }
    riffle_arena_destroy(arena);
#else
    print_message("this build has no address sanitizer\n");
    skip();
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fill_rule_gives_its_known_sizes),
        cmocka_unit_test(fill_alone_never_grows_under_small_objects),
        cmocka_unit_test(the_default_settles_on_any_load_and_gives_idle_memory_back),
        cmocka_unit_test(threads_get_separate_aligned_objects),
        cmocka_unit_test(the_address_sanitizer_sees_overruns_and_stale_objects),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
