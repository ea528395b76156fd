/* What graphs promise: their order, their cuts, their memory and their refusals. */
#include "kernels.h"

#include <unistd.h>

#define FLOATS(count) riffle_view_1d(RIFFLE_F32, NULL, count)

static riffle_graph_info built(riffle_graph *graph, bool interleaved)
{
    CHECK_OK(riffle_graph_build(graph, &(riffle_graph_options){.lowest_first = !interleaved}));
    return riffle_graph_describe(graph);
}

static riffle_stream *captured_stream(riffle_graph *graph)
{
    riffle_stream *other = new_stream();
    CHECK_OK(riffle_graph_capture(graph, other));
    return other;
}

static bool explains(const riffle_graph *graph, const char *words)
{
    char *text;
    CHECK_OK(riffle_graph_explain(graph, &text));
    describe_case("%s", text);
    bool found = strstr(text, words);
    free(text);
    return found;
}

static riffle_view counting(size_t count)
{
    float *x = host_bytes(count * sizeof *x);
    for (size_t i = 0; i < count; i++)
        x[i] = (float)i;
    return to_device(RIFFLE_VIEW(x, count));
}

static riffle_status pause_briefly(void *nothing) { return (void)nothing, usleep(2000), RIFFLE_OK; }

static void add_kernel(riffle_stream *on, riffle_class kernel_class)
{
    CHECK_OK(mix(on, kernel_class, ON_DEVICE(int32_t, 1), ON_DEVICE(int32_t, 1)));
}

TEST(a_graph_is_ordered_by_number_or_interleaved)
{
    for (int interleaved = 0; interleaved < 2; interleaved++) {
        riffle_graph *graph = new_graph();
        riffle_stream *a = stream, *b = captured_stream(graph), *c = captured_stream(graph);
        riffle_event *event = new_event();
        add_kernel(a, RIFFLE_CLASS_VECTOR);
        add_kernel(a, RIFFLE_CLASS_VECTOR);
        CHECK_OK(riffle_event_notify(a, event));
        add_kernel(a, RIFFLE_CLASS_MATRIX);
        add_kernel(b, RIFFLE_CLASS_VECTOR);
        add_kernel(b, RIFFLE_CLASS_MATRIX);
        CHECK_OK(riffle_event_wait(b, event));
        add_kernel(b, RIFFLE_CLASS_MIXED);
        add_kernel(c, RIFFLE_CLASS_MATRIX);
        CHECK_OK(riffle_stream_call(c, pause_briefly, NULL));
        add_kernel(c, RIFFLE_CLASS_MIXED);
        const uint32_t orders[][11] = {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10},
                                       {0, 8, 9, 1, 2, 3, 4, 5, 6, 10, 7}};
        riffle_graph_info info = built(graph, interleaved);
        CHECK(info.nodes == 11 && info.scopes == 3 &&
              memcmp(info.order, orders[interleaved], sizeof *orders) == 0);
        CHECK(explains(graph, "node 9 call is a default node"));
    }
}

TEST(a_chain_of_100_steps_is_one_launch_without_memory)
{
    riffle_view x = counting(5000), out = ROOM_FOR(RIFFLE_F32, 5000), value = x;
    riffle_graph *graph = new_graph();
    for (int step = 1; step <= 100; step++) {
        riffle_view next = step < 100 ? temporary(graph, x) : out;
        CHECK_OK(riffle_add(stream, value, RIFFLE_SCALAR(float, step), next, NULL));
        value = next;
    }
    riffle_graph_info info = built(graph, false);
    CHECK(info.launches == 1 && info.scopes == 1 && (on_cpu || info.scratch_bytes == 0));
    CHECK_OK(riffle_graph_run(stream, graph));
    CHECK_HOLDS(riffle_view_slice(out, 4998, 5000), float, 4998 + 5050, 4999 + 5050);
}

TEST(a_chain_with_more_arrays_than_a_kernel_takes_is_split)
{
    riffle_view x = counting(300), out = ROOM_FOR(RIFFLE_F32, 1), value = RIFFLE_SCALAR(float, 0);
    riffle_graph *graph = new_graph();
    size_t count = on_cpu ? 300 : 48;
    for (size_t i = 0; i < count; i++) {
        riffle_view next = i + 1 < count ? temporary(graph, out) : out;
        CHECK_OK(riffle_add(stream, value, riffle_view_slice(x, i, i + 1), next, NULL));
        value = next;
    }
    CHECK(built(graph, false).launches == (on_cpu ? 1 : 2));
    CHECK_OK(riffle_graph_run(stream, graph));
    CHECK_HOLDS(out, float, (float)count *(float)(count - 1) / 2);
}

TEST(independent_branches_share_a_launch_unless_a_scope_is_marked)
{
    for (int marked = 0; marked < 3; marked++) {
        riffle_view x = counting(100),
                    outs[] = {ROOM_FOR(RIFFLE_F32, 100), ROOM_FOR(RIFFLE_F32, 3)};
        riffle_graph *graph = new_graph();
        riffle_stream *other = captured_stream(graph);
        CHECK_OK(riffle_negate(stream, x, outs[0], NULL));
        if (marked == 1) riffle_scope_end(stream);
        if (marked == 2) riffle_scope_begin(other);
        CHECK_OK(riffle_sqrt(other, riffle_view_slice(x, 81, 82), outs[1], NULL));
        CHECK(built(graph, true).launches == (marked ? 2 : 1));
        CHECK(explains(graph, (const char *[]){"the graph ends", "node 0 negate is marked",
                                               "node 1 sqrt is marked"}[marked]));
        CHECK_OK(riffle_graph_run(stream, graph));
        CHECK_HOLDS(riffle_view_slice(outs[0], 99, 100), float, -99);
        CHECK_HOLDS(outs[1], float, 9, 9, 9);
    }
}

TEST(reductions_of_any_depth_share_a_launch_with_other_branches)
{
    enum { COUNT = 16500 };
    riffle_view x = counting(COUNT), grid = shaped(x, COUNT / 3, 3),
                few = riffle_view_slice(x, 0, 5), negated = ROOM_FOR(RIFFLE_F32, 5),
                sums = ROOM_FOR(RIFFLE_F32, 1), places = ROOM_FOR(RIFFLE_I64, 3),
                least = ROOM_FOR(RIFFLE_F32, 1);
    riffle_graph *graph = new_graph();
    riffle_view shifted = temporary(graph, x);
    CHECK_OK(riffle_argmax(stream, grid, places, &(riffle_reduce_options){true, 0}));
    CHECK_OK(riffle_negate(captured_stream(graph), few, negated, NULL));
    CHECK_OK(riffle_sum(captured_stream(graph), few, sums, NULL));
    CHECK_OK(riffle_subtract(stream, RIFFLE_SCALAR(float, 2), x, shifted, NULL));
    CHECK_OK(riffle_min(stream, shifted, least, NULL));
    CHECK(built(graph, true).launches == 1);
    CHECK_OK(riffle_graph_run(stream, graph));
    CHECK_HOLDS(places, int64_t, COUNT / 3 - 1, COUNT / 3 - 1, COUNT / 3 - 1);
    CHECK_HOLDS(negated, float, -0.0F, -1, -2, -3, -4);
    CHECK_HOLDS(sums, float, 10);
    CHECK_HOLDS(least, float, 3 - COUNT);
}

TEST(fusion_does_not_swallow_a_join)
{
    riffle_view x = counting(3), total = ROOM_FOR(RIFFLE_F32, 1), out = ROOM_FOR(RIFFLE_F32, 3);
    riffle_graph *graph = new_graph();
    riffle_stream *slow = captured_stream(graph);
    riffle_event *event = new_event();
    CHECK_OK(riffle_stream_call(slow, pause_briefly, NULL));
    CHECK_OK(riffle_sum(slow, x, total, NULL));
    CHECK_OK(riffle_event_notify(slow, event));
    CHECK_OK(riffle_negate(stream, x, out, NULL));
    CHECK_OK(riffle_event_wait(stream, event));
    CHECK_OK(riffle_add(stream, out, total, out, NULL));
    built(graph, true);
    CHECK(on_cpu || explains(graph, "node 5 add must wait for all of node 1 sum"));
    CHECK_OK(riffle_graph_run(stream, graph));
    CHECK_HOLDS(out, float, 3, 2, 1);
}

TEST(temporaries_share_memory_only_within_a_stream)
{
    enum { COUNT = 1 << 16 };
    size_t scratch[2];
    for (int apart = 0; apart < 2; apart++) {
        riffle_view x = ROOM_FOR(RIFFLE_F32, COUNT),
                    outs[] = {ROOM_FOR(RIFFLE_F32, COUNT), ROOM_FOR(RIFFLE_F32, COUNT)};
        riffle_graph *graph = new_graph();
        for (int k = 0; k < 2; k++) {
            riffle_stream *on = k && apart ? captured_stream(graph) : stream;
            riffle_view between = temporary(graph, x);
            CHECK_OK(riffle_copy(on, x, between));
            CHECK_OK(riffle_copy(on, between, outs[k]));
        }
        scratch[apart] = built(graph, false).scratch_bytes;
    }
    CHECK(scratch[0] == 4 * (size_t)COUNT && scratch[1] == 2 * scratch[0]);
}

static riffle_graph *sum_of_squares(riffle_view x, riffle_view out)
{
    riffle_graph *graph;
    riffle_tensor *squares;
    CHECK_OK(riffle_graph_create(device, &graph));
    CHECK_OK(riffle_graph_capture(graph, stream));
    CHECK_OK(riffle_graph_variable(graph, x, &squares));
    CHECK_OK(riffle_multiply(stream, x, x, riffle_tensor_view(squares), NULL));
    CHECK_OK(riffle_sum(stream, riffle_tensor_view(squares), out, NULL));
    riffle_tensor_destroy(squares);
    return graph;
}

TEST(a_graph_is_reused_only_for_the_same_structure)
{
    float ones[513];
    for (size_t i = 0; i < LENGTH_OF(ones); i++)
        ones[i] = i < 512 ? 1 : 2;
    riffle_view x = to_device(RIFFLE_VIEW(ones, 513)), out = ROOM_FOR(RIFFLE_F32, 1);
    riffle_graph *first = sum_of_squares(riffle_view_slice(x, 0, 256), out), *longer, *moved;
    CHECK(built(first, false).launches == 1);
    bool same;
    CHECK_OK(riffle_graph_update(first, longer = sum_of_squares(riffle_view_slice(x, 0, 512), out),
                                 &same));
    CHECK(!same && built(longer, false).launches == 1);
    CHECK_OK(riffle_graph_update(first, moved = sum_of_squares(riffle_view_slice(x, 257, 513), out),
                                 &same));
    CHECK(same);
    riffle_graph_destroy(moved);
    CHECK_OK(riffle_graph_run(stream, first));
    riffle_graph_destroy(first);
    CHECK_HOLDS(out, float, 259);
    CHECK_OK(riffle_graph_run(stream, longer));
    CHECK_HOLDS(out, float, 512);
    riffle_graph_destroy(longer);
}

TEST(a_replay_follows_its_bindings_and_allocates_nothing)
{
    riffle_view inputs[] = {ON_DEVICE(float, 3, -1, 2), ON_DEVICE(float, 0, -7, 5)},
                outs[] = {ROOM_FOR(RIFFLE_F32, 3), ROOM_FOR(RIFFLE_F32, 3)};
    riffle_graph *graph = new_graph();
    riffle_tensor *x = new_variable(graph, FLOATS(3)), *out = new_variable(graph, FLOATS(3)),
                  *between = new_variable(graph, FLOATS(3));
    CHECK_OK(riffle_abs(stream, riffle_tensor_view(x), riffle_tensor_view(between), NULL));
    CHECK_OK(riffle_sort(stream, riffle_tensor_view(between), riffle_tensor_view(out), NULL));
    CHECK_OK(riffle_graph_bind(graph, x, (riffle_view){0}));
    CHECK_OK(riffle_graph_bind(graph, out, outs[0]));
    built(graph, false);
    CHECK_FAILS(riffle_graph_run(stream, graph), RIFFLE_ERROR_ARGUMENT, "variable 0 is not bound");
    CHECK_FAILS(riffle_graph_bind(graph, between, outs[0]), RIFFLE_ERROR_ARGUMENT,
                "is a temporary");
    CHECK_FAILS(riffle_graph_bind(graph, x, riffle_view_slice(inputs[0], 0, 2)),
                RIFFLE_ERROR_ARGUMENT, "the variable is f32[3] and the view is f32[2]");
    CHECK_OK(riffle_graph_bind(graph, x, outs[0]));
    CHECK_FAILS(riffle_graph_run(stream, graph), RIFFLE_ERROR_ARGUMENT, "overlaps another array");
    CHECK_FAILS(riffle_abs(stream, riffle_tensor_view(x), outs[0], NULL), RIFFLE_ERROR_ARGUMENT,
                "x is a variable of a graph");
    size_t allocations = 0;
    for (size_t round = 0; round < 6; round++) {
        CHECK_OK(riffle_graph_bind(graph, x, inputs[round % 2]));
        CHECK_OK(riffle_graph_bind(graph, out, outs[round % 2]));
        CHECK_OK(riffle_graph_run(stream, graph));
        if (round >= 3) CHECK_OK(riffle_stream_synchronize(stream));
        size_t now = riffle_device_memory_usage(device).system_allocations;
        CHECK(round < 4 || now == allocations);
        allocations = now;
    }
    CHECK_HOLDS(outs[0], float, 1, 2, 3);
    CHECK_HOLDS(outs[1], float, 0, 5, 7);
}

TEST(a_graph_keeps_its_tensors_and_follows_their_memory)
{
    riffle_tensor *input = tensor_of(RIFFLE_VIEW(((float[]){1, 2}), 2));
    riffle_view out = ROOM_FOR(RIFFLE_F32, 2);
    riffle_graph *graph = new_graph();
    CHECK_OK(riffle_negate(stream, riffle_tensor_view(input), out, NULL));
    built(graph, false);
    CHECK_OK(riffle_tensor_free(input));
    CHECK_FAILS(riffle_graph_run(stream, graph), RIFFLE_ERROR_ARGUMENT, "has no memory");
    kept(tensor_of(RIFFLE_VIEW(((float[]){8, 9}), 2)));
    CHECK_OK(riffle_tensor_allocate(input));
    CHECK_OK(riffle_upload(RIFFLE_VIEW(((float[]){3, 4}), 2), riffle_tensor_view(input)));
    riffle_tensor_destroy(input);
    CHECK_OK(riffle_graph_run(stream, graph));
    CHECK_HOLDS(out, float, -3, -4);
}

TEST(a_build_refuses_races_and_waits_that_can_never_be_met)
{
    riffle_view x = counting(8), matrix = shaped(ROOM_FOR(RIFFLE_F32, 8), 4, 2),
                columns = riffle_view_swap_axes(matrix, 0, 1);
    riffle_event *event = new_event();
    riffle_graph *graph = new_graph();
    CHECK_OK(riffle_abs(stream, x, x, NULL));
    CHECK_OK(riffle_sum(captured_stream(graph), riffle_view_slice(x, 7, 8), ROOM_FOR(RIFFLE_F32, 1),
                        NULL));
    CHECK_FAILS(riffle_graph_build(graph, NULL), RIFFLE_ERROR_ARGUMENT,
                "node 1 (sum) reads memory that node 0 (abs) writes");

    graph = new_graph();
    for (size_t c = 0; c < 2; c++)
        CHECK_OK(riffle_abs(captured_stream(graph), riffle_view_slice(x, 4 * c, 4 * c + 4),
                            riffle_view_slice(columns, c, c + 1), NULL));
    built(graph, false);
    CHECK_OK(riffle_graph_run(stream, graph));
    CHECK_HOLDS(matrix, float, 0, 4, 1, 5, 2, 6, 3, 7);

    graph = new_graph();
    CHECK_OK(riffle_event_wait(stream, event));
    CHECK_OK(riffle_event_notify(captured_stream(graph), event));
    CHECK_FAILS(riffle_graph_build(graph, NULL), RIFFLE_ERROR_ARGUMENT,
                "node 0 is a wait that can never be met");

    graph = new_graph();
    CHECK_OK(riffle_event_notify(stream, event));
    CHECK_OK(riffle_event_reset(stream, event));
    CHECK_OK(riffle_event_wait(stream, event));
    CHECK_FAILS(riffle_graph_build(graph, NULL), RIFFLE_ERROR_ARGUMENT,
                "node 2 is a wait that can never be met: node 1 resets");

    graph = new_graph();
    CHECK_OK(riffle_abs(stream, temporary(graph, x), x, NULL));
    CHECK_FAILS(riffle_graph_build(graph, NULL), RIFFLE_ERROR_ARGUMENT,
                "node 0 (abs) reads a variable that is not bound");
    CHECK_FAILS(riffle_graph_run(stream, graph), RIFFLE_ERROR_ARGUMENT, "not built");
}

TEST(an_abandoned_capture_frees_its_stream)
{
    riffle_view x = ON_DEVICE(float, 2, 1), out = ROOM_FOR(RIFFLE_F32, 1),
                merged = ROOM_FOR(RIFFLE_F32, 4);
    riffle_graph *abandoned = sum_of_squares(x, out);
    CHECK_FAILS(riffle_add(stream, x, x, out, NULL), RIFFLE_ERROR_ARGUMENT, "must broadcast");
    CHECK_FAILS(riffle_stream_synchronize(stream), RIFFLE_ERROR_ARGUMENT, "is being captured");
    riffle_graph_destroy(abandoned);
    riffle_graph *graph = new_graph();
    CHECK_OK(riffle_merge(stream, x, x, merged, NULL));
    CHECK_OK(riffle_max(stream, x, out, NULL));
    built(graph, false);
    CHECK_FAILS(finished(riffle_graph_run(stream, graph)), RIFFLE_ERROR_UNSORTED,
                "merge: a is not sorted");
    CHECK_HOLDS(out, float, 2);
}

typedef struct meeting {
    _Atomic size_t arrived;
    size_t expected;
} meeting;

static riffle_status meet(void *context, void *const *arrays, size_t begin, size_t end)
{
    (void)arrays, (void)begin, (void)end;
    meeting *own = context;
    own->arrived++;
    for (int tries = 0; own->arrived < own->expected && tries < 20000; tries++)
        usleep(500);
    return own->arrived == own->expected ? RIFFLE_OK : RIFFLE_ERROR_UNAVAILABLE;
}

TEST(branches_run_side_by_side_each_on_its_own_threads)
{
    if (!on_cpu) skip_test("the test's kernels are host functions");
    for (size_t width = 1; width <= 3; width++) {
        meeting both = {0, 1 + width}, alone = {0, 1 + width};
        CHECK_OK(riffle_set_threads((int)both.expected));
        riffle_graph *graph = new_graph();
        const riffle_user_kernel branches[] = {
            {.count = 1 + width, .tile = 1, .function = meet, .context = &alone},
            {.count = 1, .function = meet, .context = &both},
            {.count = width, .tile = 1, .function = meet, .context = &both}};
        for (size_t b = 0; b < LENGTH_OF(branches); b++)
            CHECK_OK(riffle_launch(captured_stream(graph), &branches[b]));
        CHECK(built(graph, false).launches == 1);
        CHECK_OK(riffle_graph_run(NULL, graph));
    }
}
