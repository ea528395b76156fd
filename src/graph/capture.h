/* Recording on a stream that is being captured. */
#ifndef RIFFLE_GRAPH_CAPTURE_H
#define RIFFLE_GRAPH_CAPTURE_H

#include "base/view.h"
#include "graph/stream.h"

typedef enum riffle_node_kind {
    RIFFLE_NODE_KERNEL,
    RIFFLE_NODE_COPY, /* this and the next are the default nodes, which nothing fuses with */
    RIFFLE_NODE_CALLBACK,
    RIFFLE_NODE_NOTIFY,
    RIFFLE_NODE_WAIT,
    RIFFLE_NODE_RESET
} riffle_node_kind;

/* An array that an operation touches. */
typedef struct riffle_use {
    riffle_storage *storage; /* or null */
    riffle_address address;
    const riffle_view *view; /* whose strides count only if the extent is not dense */
    riffle_extent extent;
    bool writes;
} riffle_use;

typedef riffle_use riffle_use_finder(const void *call, size_t index);

riffle_status riffle_capture_operation(riffle_stream *stream, const riffle_operation *operation,
                                       riffle_use_finder *find_use, const void *call,
                                       size_t use_count);
riffle_status riffle_capture_event(riffle_stream *stream, riffle_node_kind kind, uint64_t event);
riffle_status riffle_capture_callback(riffle_stream *stream, riffle_callback callback);

/* A reference to a new variable of that size. */
riffle_status riffle_capture_temporary(riffle_graph *graph, size_t bytes, riffle_storage **storage);
bool riffle_is_variable_of(const riffle_graph *graph, const riffle_storage *storage);

/* For a stream that is being destroyed. */
void riffle_capture_forget(riffle_stream *stream);

#endif
