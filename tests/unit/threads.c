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

static void skip_under_sanitizers(void)
{
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
    print_message("the sanitizers' own locks do not survive a fork among threads\n");
    skip();
#endif
}

UNIT_TEST(the_child_of_a_busy_process_can_do_the_same_work)
{
    skip_under_sanitizers();
    fork_amid_threads(40);
}

static atomic_bool held, let_go;

static riffle_status hold(void *unused, void *const *arrays, size_t begin, size_t end)
{
    (void)unused, (void)arrays, (void)begin, (void)end;
    for (held = true; !let_go;)
        usleep(1000);
    return RIFFLE_OK;
}

static void *await_tensor(void *tensor)
{
    mistakes += riffle_tensor_synchronize(tensor) != RIFFLE_OK;
    return NULL;
}

UNIT_TEST(the_child_gets_an_error_for_a_tensor_that_others_were_writing_and_awaiting)
{
    skip_under_sanitizers();
    riffle_stream *stream;
    riffle_tensor *tensor;
    int32_t number = 0;
    assert_int_equal(riffle_stream_create(riffle_device_at(0), &stream), RIFFLE_OK);
    assert_int_equal(riffle_tensor_create(riffle_device_at(0), RIFFLE_VIEW(&number, 1), &tensor),
                     RIFFLE_OK);
    riffle_view view = riffle_tensor_view(tensor);
    riffle_user_kernel kernel = {"hold",          RIFFLE_CLASS_OTHER, 1,
                                 .writes = &view, .write_count = 1,   .function = hold};
    assert_int_equal(riffle_launch(stream, &kernel), RIFFLE_OK);
    pthread_t waiter;
    assert_int_equal(pthread_create(&waiter, NULL, await_tensor, tensor), 0);
    do
        usleep(50000);
    while (!held);
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        _exit(riffle_download(view, RIFFLE_VIEW(&number, 1)) == RIFFLE_OK ||
              !strstr(riffle_last_error(), "forked") ||
              riffle_download(view, RIFFLE_VIEW(&number, 1)) != RIFFLE_OK);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    let_go = true;
    pthread_join(waiter, NULL);
    assert_int_equal(status, 0);
    assert_int_equal(mistakes, 0);
    riffle_tensor_destroy(tensor);
    riffle_stream_destroy(stream);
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
        cmocka_unit_test(
            the_child_gets_an_error_for_a_tensor_that_others_were_writing_and_awaiting),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    riffle_sorted_index_destroy(evens);
    return failed;
}
