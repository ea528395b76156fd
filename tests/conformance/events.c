/* Events, host calls and the user's kernels, outside graphs. */
#include "kernels.h"

#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static riffle_status pass_gate(void *gate)
{
    while (!atomic_load((atomic_bool *)gate))
        usleep(100);
    return RIFFLE_OK;
}

static riffle_status fail(void *nothing) { return (void)nothing, RIFFLE_ERROR_DEVICE; }

TEST(a_stream_runs_while_the_caller_goes_on)
{
    static atomic_bool gate;
    gate = false;
    riffle_view x = ON_DEVICE(int32_t, 1, 2), y = ON_DEVICE(int32_t, 0, 0),
                z = ON_DEVICE(int32_t, 0, 0);
    riffle_stream *other = new_stream();
    riffle_event *done = new_event();
    CHECK_OK(riffle_stream_call(stream, pass_gate, &gate));
    CHECK_OK(riffle_add(stream, x, RIFFLE_SCALAR(int32_t, 10), y,
                        &(riffle_elementwise_options){(char[]){""}}));
    CHECK_OK(riffle_event_notify(stream, done));
    CHECK_OK(riffle_event_wait(other, done));
    /* The wait stays with the notify before it. */
    CHECK_OK(riffle_event_reset(other, done));
    CHECK_OK(riffle_event_notify(other, done));
    CHECK_OK(mix(other, RIFFLE_CLASS_VECTOR, y, z));
    gate = true;
    CHECK_OK(riffle_stream_synchronize(other));
    CHECK_HOLDS(z, int32_t, 11, 12);
}

TEST(a_failure_reaches_whoever_waits)
{
    riffle_view unsorted = ON_DEVICE(int32_t, 2, 1), out = ROOM_FOR(RIFFLE_I32, 4);
    riffle_stream *second = new_stream(), *third = new_stream();
    riffle_event *before = new_event(), *after = new_event(), *passed_on = new_event();
    CHECK_OK(riffle_event_notify(stream, before));
    CHECK_OK(riffle_merge(stream, unsorted, unsorted, out, NULL));
    CHECK_OK(riffle_event_notify(stream, after));
    CHECK_OK(riffle_event_wait(second, before));
    CHECK_OK(riffle_stream_synchronize(second));
    CHECK_OK(riffle_event_wait(second, after));
    CHECK_OK(riffle_event_notify(second, passed_on));
    CHECK_OK(riffle_event_wait(third, passed_on));
    riffle_stream *all[] = {third, stream, second};
    for (size_t s = 0; s < LENGTH_OF(all); s++)
        CHECK_FAILS(riffle_stream_synchronize(all[s]), RIFFLE_ERROR_UNSORTED, "a is not sorted");
    CHECK_FAILS(riffle_event_wait(NULL, after), RIFFLE_ERROR_UNSORTED, "a is not sorted");
    CHECK_FAILS(finished(riffle_stream_call(stream, fail, NULL)), RIFFLE_ERROR_DEVICE,
                "the function failed");
}

TEST(a_wait_that_can_never_be_met_is_refused)
{
    riffle_event *event = new_event();
    CHECK_FAILS(riffle_event_wait(stream, event), RIFFLE_ERROR_ARGUMENT, "can never be met");
    CHECK_OK(riffle_event_notify(NULL, event));
    CHECK_OK(riffle_event_wait(stream, event));
    CHECK_OK(riffle_event_reset(stream, event));
    CHECK_FAILS(riffle_event_wait(NULL, event), RIFFLE_ERROR_ARGUMENT, "can never be met");
}

static riffle_status fail_late(void *context, void *const *arrays, size_t begin, size_t end)
{
    return (void)context, (void)arrays, begin <= 90 && 90 < end ? RIFFLE_ERROR_MEMORY : RIFFLE_OK;
}

TEST(a_users_kernel_sees_dense_arrays_and_reports_its_failure)
{
    riffle_view pairs = shaped(ON_DEVICE(int32_t, 1, 2, 3, 4, 5, 6), 3, 2), columns[2];
    for (size_t c = 0; c < 2; c++) {
        columns[c] = pairs;
        columns[c].rank = 1;
        columns[c].offset += c * sizeof(int32_t);
    }
    CHECK_OK(mix(stream, RIFFLE_CLASS_OTHER, columns[0], columns[1]));
    CHECK_HOLDS(pairs, int32_t, 1, 7, 3, 15, 5, 23);
    riffle_user_kernel broken = {"broken", .count = 100, .function = fail_late, .tile = 7,
                                 .source = "no_such_name = 1;"};
    CHECK(finished(riffle_launch(stream, &broken)) ==
          (on_cpu ? RIFFLE_ERROR_MEMORY : RIFFLE_ERROR_DEVICE));
    CHECK(strstr(riffle_last_error(), "launch: broken"));
    CHECK_FAILS(riffle_launch(stream, &(riffle_user_kernel){"empty", .count = 1}),
                RIFFLE_ERROR_ARGUMENT, "empty needs");
}

TEST(a_forked_child_is_told_of_work_that_it_lost)
{
    if (!on_cpu) skip_test("drivers do not survive a fork");
    static atomic_bool gate;
    gate = false;
    riffle_event *event = new_event();
    riffle_view x = ON_DEVICE(int32_t, 5), y = ON_DEVICE(int32_t, 0);
    CHECK_OK(riffle_stream_call(stream, pass_gate, &gate));
    CHECK_OK(riffle_event_notify(stream, event));
    pid_t child = fork();
    if (child == 0)
        _exit(riffle_event_wait(NULL, event) != RIFFLE_ERROR_UNAVAILABLE ||
              riffle_stream_synchronize(stream) != RIFFLE_ERROR_UNAVAILABLE ||
              finished(riffle_negate(stream, x, y, NULL)) != RIFFLE_OK ||
              !holds(y, (int32_t[]){-5}));
    gate = true;
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}
