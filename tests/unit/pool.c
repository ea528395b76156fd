#include "unit.h"

#include "base/pool.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static void count_visit(void *visits, size_t index) { ((int *)visits)[index]++; }

static bool visits_each_once(size_t count)
{
    int visits[100] = {0};
    riffle_parallel(count_visit, visits, count);
    for (size_t i = 0; i < COUNT_OF(visits); i++)
        if (visits[i] != (i < count)) return false;
    return true;
}

UNIT_TEST(every_task_runs_once_at_any_thread_count)
{
    for (size_t round = 0; round < 2000; round++) {
        assert_ok(riffle_set_threads((int)(round % 17)));
        assert_true(visits_each_once(round % 100));
    }
    assert_fails(riffle_set_threads(-1), RIFFLE_ERROR_ARGUMENT, "threads is -1");
}

/* Returns only once two threads are inside. */
static void meet(void *barrier, size_t index)
{
    (void)index;
    pthread_barrier_wait(barrier);
}

static void meet_a_worker(void)
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    alarm(60);
    riffle_parallel(meet, &barrier, 2);
    alarm(0);
    pthread_barrier_destroy(&barrier);
}

UNIT_TEST(a_sleeping_worker_wakes)
{
    assert_ok(riffle_set_threads(2));
    for (int round = 0; round < 20; round++) {
        meet_a_worker();
        usleep(1000);
    }
}

static void *keep_busy(void *stop)
{
    while (!atomic_load((atomic_bool *)stop))
        visits_each_once(8);
    return NULL;
}

UNIT_TEST(the_child_of_a_fork_gets_workers_of_its_own)
{
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
    print_message("the sanitizers' own locks do not survive a fork among threads\n");
    skip();
#endif
    assert_ok(riffle_set_threads(3));
    atomic_bool stop = false;
    pthread_t busy;
    assert_int_equal(pthread_create(&busy, NULL, keep_busy, &stop), 0);
    for (int round = 0; round < 20; round++) {
        pid_t child = fork();
        if (child == 0) {
            meet_a_worker();
            _exit(!visits_each_once(50));
        }
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
    atomic_store(&stop, true);
    pthread_join(busy, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_task_runs_once_at_any_thread_count),
        cmocka_unit_test(a_sleeping_worker_wakes),
        cmocka_unit_test(the_child_of_a_fork_gets_workers_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
