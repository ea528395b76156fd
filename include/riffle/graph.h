/* Graphs: calls on several streams, recorded once and replayed as a few fused launches, with the
 * same results bit for bit. The order of calls is:
 *
 *   riffle_graph_create
 *   riffle_graph_capture, for each stream; then ordinary calls on those streams
 *   riffle_graph_build
 *   riffle_graph_bind and riffle_graph_run, as often as wanted
 *   riffle_graph_destroy, at any point
 *
 * Threads may record on different streams at once. Otherwise one uses a graph at a time. */
#ifndef RIFFLE_GRAPH_H
#define RIFFLE_GRAPH_H

#include <riffle/tensor.h>

typedef struct riffle_graph riffle_graph;

#define RIFFLE_MAX_GRAPH_STREAMS 256
#define RIFFLE_MAX_GRAPH_NODES ((size_t)1 << 22)

RIFFLE_API riffle_status riffle_graph_create(riffle_device *device, riffle_graph **graph);

/* Waits for its replays, and ends its capture. Null is ignored. */
RIFFLE_API void riffle_graph_destroy(riffle_graph *graph);

/* Until the build, calls on this stream become nodes, numbered from 0, and do not run. One that
 * fails records nothing. The graph keeps the tensors that they use; host memory must outlast it. */
RIFFLE_API riffle_status riffle_graph_capture(riffle_graph *graph, riffle_stream *stream);

/* A dense tensor like `like`, quantized if that is, for use only on the graph's streams. If it is
 * bound before the build it is an input or output. Otherwise it is a temporary, which gets memory
 * only while it is needed, and none if fusion keeps it in registers. Unless it is quantized, its
 * view outlasts the tensor, until the graph is destroyed or updated. */
RIFFLE_API riffle_status riffle_graph_variable(riffle_graph *graph, riffle_view like,
                                               riffle_tensor **variable);

/* Later replays use `view`, which is dense and has the variable's type and shape. A view of all
 * zeros makes it an input or output that has no memory yet. What is written may overlap nothing
 * else. */
RIFFLE_API riffle_status riffle_graph_bind(riffle_graph *graph, const riffle_tensor *variable,
                                           riffle_view view);

/* A scope must begin at the stream's next node, or end after its latest. Outside a capture these do
 * nothing. */
RIFFLE_API void riffle_scope_begin(riffle_stream *stream);
RIFFLE_API void riffle_scope_end(riffle_stream *stream);

/* A null pointer or all zeros means the defaults. */
typedef struct riffle_graph_options {
    bool lowest_first; /* take ready nodes by number, and not by alternating classes and streams */
    bool unfused;      /* every node is a scope */
} riffle_graph_options;

/* Ends the capture, even if it fails. It refuses a wait that can never be met, a temporary that is
 * only read, and streams that touch the same memory with a write and no order between them. */
RIFFLE_API riffle_status riffle_graph_build(riffle_graph *graph,
                                            const riffle_graph_options *options);

/* Queues a replay, which allocates nothing. It follows this graph's replays on other streams. */
RIFFLE_API riffle_status riffle_graph_run(riffle_stream *stream, riffle_graph *graph);

/* Ends the capture of `recorded`. If that has the nodes of `built`, on memory that is laid out
 * alike, `built` takes over its memory and bindings and *same is set; that costs less than a build.
 */
RIFFLE_API riffle_status riffle_graph_update(riffle_graph *built, riffle_graph *recorded,
                                             bool *same);

/* Of a built graph; otherwise all zeros. */
typedef struct riffle_graph_info {
    size_t nodes, scopes;
    size_t launches; /* an operation that takes several passes counts once */
    size_t scratch_bytes;
    const uint32_t *order; /* the nodes' numbers, for as long as the graph exists */
} riffle_graph_info;

RIFFLE_API riffle_graph_info riffle_graph_describe(const riffle_graph *graph);

/* Whether a built graph writes to the variable. */
RIFFLE_API bool riffle_graph_writes(const riffle_graph *graph, const riffle_tensor *variable);

/* These give text for free(): the scopes, launches and reasons for cuts; the same for Graphviz; and
 * a replay, timed and waited for, as a trace that Perfetto opens. */
RIFFLE_API riffle_status riffle_graph_explain(const riffle_graph *graph, char **text);
RIFFLE_API riffle_status riffle_graph_to_dot(const riffle_graph *graph, char **text);
RIFFLE_API riffle_status riffle_graph_trace(riffle_stream *stream, riffle_graph *graph,
                                            char **text);

#endif
