/* Threads that share the pool, the allocator and a sorted index, each with streams and graphs of
 * its own; and forks in the midst of that. */
#include "unit.h"

#include "base/status.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COUNT = 40000, THREADS = 12 };

/* Over 0, 2, 4, ... */
static riffle_sorted_index *evens;

typedef struct job {
    riffle_stream *first, *second;
    riffle_event *sorted;
    riffle_graph *graph;
    riffle_tensor *doubled;
    int32_t keys[COUNT];
    int64_t places[COUNT];
} job;

static riffle_status rank_keys(job *j)
{
    riffle_view keys = RIFFLE_VIEW(j->keys, COUNT), doubled = riffle_tensor_view(j->doubled);
    TRY(riffle_add(j->first, keys, keys, doubled, NULL));
    TRY(riffle_sort(j->first, doubled, doubled, NULL));
    TRY(riffle_event_notify(j->first, j->sorted));
    TRY(riffle_event_wait(j->second, j->sorted));
    return riffle_sorted_index_search(j->second, evens, doubled, RIFFLE_VIEW(j->places, COUNT),
                                      NULL);
}

static riffle_status run_job(job *j, bool as_graph)
{
    riffle_device *cpu = riffle_device_at(0);
    TRY(riffle_stream_create(cpu, &j->first));
    TRY(riffle_stream_create(cpu, &j->second));
    TRY(riffle_event_create(&j->sorted));
    TRY(riffle_tensor_create(cpu, RIFFLE_VIEW(j->keys, COUNT), &j->doubled));
    if (as_graph) {
        TRY(riffle_graph_create(cpu, &j->graph));
        TRY(riffle_graph_capture(j->graph, j->first));
        TRY(riffle_graph_capture(j->graph, j->second));
    }
    TRY(rank_keys(j));
    if (as_graph) {
        TRY(riffle_graph_build(j->graph, NULL));
        TRY(riffle_graph_run(j->second, j->graph));
    }
    return riffle_stream_synchronize(j->second);
}

static bool ranks_a_permutation(size_t round)
{
    job *j = calloc(1, sizeof *j);
    if (!j) return false;
    for (size_t i = 0; i < COUNT; i++)
        j->keys[i] = (int32_t)((i * 7919 + round) % COUNT);
    bool right = run_job(j, round % 2) == RIFFLE_OK;
    for (int64_t i = 0; right && i < COUNT; i++)
        right = j->places[i] == i;
    riffle_graph_destroy(j->graph);
    riffle_tensor_destroy(j->doubled);
    riffle_event_destroy(j->sorted);
    riffle_stream_destroy(j->first);
    riffle_stream_destroy(j->second);
    free(j);
    return right;
}

static atomic_bool stop;
static atomic_size_t mistakes;

static void *work(void *unused)
{
    for (size_t round = 0; round < 8 || !stop; round++) {
        mistakes += riffle_set_threads((int)(round % 4)) != RIFFLE_OK;
        mistakes += !ranks_a_permutation(round);
        riffle_empty_cache(riffle_device_at(0));
    }
    return unused;
}

static void fork_amid_threads(size_t forks)
{
    pthread_t threads[THREADS];
    stop = false;
    for (size_t t = 0; t < THREADS; t++)
        assert_int_equal(pthread_create(&threads[t], NULL, work, NULL), 0);
    for (size_t round = 0; round < forks; round++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            _exit(!ranks_a_permutation(round));
        }
        int status;
        mistakes += waitpid(child, &status, 0) != child || status != 0;
    }
    stop = true;
    for (size_t t = 0; t < THREADS; t++)
        pthread_join(threads[t], NULL);
    assert_int_equal(mistakes, 0);
}

UNIT_TEST(many_threads_call_at_once) { fork_amid_threads(0); }

UNIT_TEST(the_child_of_a_busy_process_can_do_the_same_work)
{
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
    print_message("the sanitizers' own locks do not survive a fork among threads\n");
    skip();
#endif
    fork_amid_threads(40);
}

int main(void)
{
    static int32_t keys[COUNT];
    for (int32_t i = 0; i < COUNT; i++)
        keys[i] = 2 * i;
    if (riffle_sorted_index_create(NULL, RIFFLE_VIEW(keys, COUNT), NULL, &evens)) return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_threads_call_at_once),
        cmocka_unit_test(the_child_of_a_busy_process_can_do_the_same_work),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    riffle_sorted_index_destroy(evens);
    return failed;
}
