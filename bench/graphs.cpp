// Replays beside oneTBB's flow graph and Taskflow, the two orders beside each other, and builds.
#include "compare.hpp"

#include <chrono>
#include <cstdio>
#include <deque>
#include <memory>
#include <tbb/flow_graph.h>
#include <tbb/global_control.h>
#if __has_include(<taskflow/taskflow.hpp>)
#include <taskflow/taskflow.hpp>
#endif

namespace
{

// A capture on some streams of the CPU.
struct Capture {
    riffle_graph *graph = nullptr;
    riffle_event *event = nullptr;
    std::vector<riffle_stream *> streams;

    explicit Capture(size_t count) : streams(count)
    {
        require(riffle_graph_create(riffle_device_at(0), &graph));
        require(riffle_event_create(&event));
        for (riffle_stream *&stream : streams) {
            require(riffle_stream_create(riffle_device_at(0), &stream));
            require(riffle_graph_capture(graph, stream));
        }
    }
    Capture(const Capture &) = delete;
    ~Capture()
    {
        riffle_graph_destroy(graph);
        riffle_event_destroy(event);
        for (riffle_stream *stream : streams)
            riffle_stream_destroy(stream);
    }
    riffle_view temporary(riffle_view like) const
    {
        riffle_tensor *variable;
        require(riffle_graph_variable(graph, like, &variable));
        riffle_view own = riffle_tensor_view(variable);
        riffle_tensor_destroy(variable);
        return own;
    }
    void build(bool interleaved = true) const
    {
        riffle_graph_options options = {!interleaved, false};
        require(riffle_graph_build(graph, &options));
    }
    Job replay() const
    {
        return [this](size_t) { require(riffle_graph_run(nullptr, graph)); };
    }
};

riffle_status increment(void *, void *const *arrays, size_t, size_t)
{
    ++*static_cast<uint64_t *>(arrays[0]);
    return RIFFLE_OK;
}

void launch_increment(riffle_stream *stream, riffle_view counter)
{
    riffle_user_kernel kernel = {
        "increment", RIFFLE_CLASS_VECTOR, 1,       nullptr, 0,      &counter,
        1,           increment,           nullptr, 0,       nullptr};
    require(riffle_launch(stream, &kernel));
}

// Chains of nodes that each add 1 to their chain's counter.
void compare_replay(size_t chains, bool built_in)
{
    constexpr size_t nodes = 1000;
    std::string job = "replay, " + std::to_string(chains) + (built_in ? " x add" : " x function");
    if (!wanted(job, "u64", nodes)) return;
    Array<uint64_t> ours(chains), theirs(chains);
    Capture capture(chains);
    for (size_t n = 0; n < nodes; n++) {
        riffle_view counter = RIFFLE_VIEW(&ours[n % chains], 1);
        if (built_in)
            require(riffle_add(capture.streams[n % chains], counter, RIFFLE_SCALAR(uint64_t, 1),
                               counter, nullptr));
        else
            launch_increment(capture.streams[n % chains], counter);
    }
    capture.build();
    auto agree = [&] {
        return ours.back() > 0 && theirs.back() > 0 && ours.back() % (nodes / chains) == 0 &&
               theirs.back() % (nodes / chains) == 0;
    };

    tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);
    tbb::flow::graph flow;
    std::deque<tbb::flow::continue_node<tbb::flow::continue_msg>> steps;
    for (size_t n = 0; n < nodes; n++) {
        steps.emplace_back(
            flow, [counter = &theirs[n % chains]](tbb::flow::continue_msg) { ++*counter; });
        if (n >= chains) tbb::flow::make_edge(steps[n - chains], steps[n]);
    }
    compare({job, "u64", "oneTBB flow graph", nodes, 1, 2, capture.replay(),
             [&](size_t) {
                 for (size_t c = 0; c < chains; c++)
                     steps[c].try_put({});
                 flow.wait_for_all();
             },
             agree});
#if __has_include(<taskflow/taskflow.hpp>)
    tf::Executor executor(1);
    tf::Taskflow tasks;
    std::vector<tf::Task> made;
    for (size_t n = 0; n < nodes; n++) {
        made.push_back(tasks.emplace([counter = &theirs[n % chains]] { ++*counter; }));
        if (n >= chains) made[n - chains].precede(made[n]);
    }
    // Several runs to a call, so that waking its thread does not count against it.
    Comparison row = {job,
                      "u64",
                      "Taskflow",
                      nodes,
                      1,
                      2,
                      [&, replay = capture.replay()](size_t) {
                          for (int k = 0; k < 16; k++)
                              replay(0);
                      },
                      [&](size_t) { executor.run_n(tasks, 16).wait(); },
                      agree};
    row.repeats = 16;
    compare(row);
#endif
}

// Each stream has a product, some steps, a sum along its rows, and more steps.
void record_layers(const Capture &capture, Array<float> &x, Array<float> &out, size_t side)
{
    const size_t shape[] = {side, side};
    riffle_view input = riffle_view_nd(RIFFLE_F32, x.data(), 2, shape);
    riffle_reduce_options along_rows = {true, 1, false, nullptr};
    for (size_t s = 0; s < capture.streams.size(); s++) {
        riffle_stream *stream = capture.streams[s];
        riffle_view value = capture.temporary(input),
                    sums = capture.temporary(RIFFLE_VIEW(x.data(), side));
        require(riffle_matmul(stream, input, input, value, nullptr));
        for (size_t step = 0; step < 8 + s; step++) {
            if (step == 2 + s) require(riffle_max(stream, value, sums, &along_rows));
            require(riffle_maximum(stream, value, step > 2 + s ? sums : input, value, nullptr));
        }
        require(riffle_max(stream, value, RIFFLE_VIEW(&out[s], 1), nullptr));
    }
}

void compare_orders(size_t side)
{
    const char *job = "interleaved, 2 threads";
    if (!wanted(job, "f32", side * side)) return;
    require(riffle_set_threads(2));
    Array<float> x = random_array<float>(side * side), ours(4), theirs(4);
    Capture by_number(4), interleaved(4);
    record_layers(by_number, x, ours, side);
    record_layers(interleaved, x, theirs, side);
    by_number.build(false);
    interleaved.build();
    compare({job, "f32", "lowest number first", side * side, 1, 0, interleaved.replay(),
             by_number.replay(), [&] { return ours == theirs; }});
    require(riffle_set_threads(1));
}

void time_build(const char *shape, bool interleaved)
{
    constexpr size_t nodes = 100000, streams = 8;
    if (!wanted(std::string("build ") + shape, "u64", nodes)) return;
    auto start = std::chrono::steady_clock::now();
    Array<uint64_t> data(nodes);
    Capture capture(streams);
    std::vector<riffle_view> values(streams, RIFFLE_SCALAR(uint64_t, 0));
    for (size_t n = 0; n < nodes; n++) {
        riffle_stream *stream = capture.streams[n % streams];
        riffle_view own = RIFFLE_VIEW(&data[n], 1), &value = values[n % streams];
        if (n % 50 >= 48) {
            require(
                (n % 50 == 48 ? riffle_event_notify : riffle_event_wait)(stream, capture.event));
        } else if (shape[0] == 'k') {
            launch_increment(stream, own);
        } else {
            riffle_view next = capture.temporary(own);
            require(shape[0] == 'c'
                        ? riffle_add(stream, value, own, next, nullptr)
                        : riffle_cumsum(stream, value.rank ? value : own, next, nullptr));
            value = next;
        }
    }
    capture.build(interleaved);
    double seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    std::printf("capturing and building 100K nodes, %s%s: %.2f s; the ceiling is 1 %s\n", shape,
                interleaved ? ", interleaved" : "", seconds, seconds < 1 ? "" : "MISSED");
}

const Group graphs([] {
    for (size_t chains : {1, 8})
        for (bool built_in : {false, true})
            compare_replay(chains, built_in);
    for (size_t side : {32, 128, 512})
        compare_orders(side);
    for (const char *shape : {"kernels", "chains", "scans"})
        for (bool interleaved : {false, true})
            time_build(shape, interleaved);
});

} // namespace
