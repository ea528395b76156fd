#ifndef RIFFLE_GRAPH_STREAM_H
#define RIFFLE_GRAPH_STREAM_H

#include "backend/queue.h"

#include <riffle/graph.h>

struct riffle_stream {
    riffle_queue *queue;
    riffle_graph *graph; /* that is capturing it, or null */
    size_t number;       /* among that graph's streams */
};

static inline riffle_graph *riffle_capturing(const riffle_stream *stream)
{
    return stream ? stream->graph : NULL;
}

/* For calls that cannot be recorded. */
static inline riffle_status riffle_refuse_capture(const char *name, const riffle_stream *stream)
{
    return riffle_capturing(stream) ? riffle_fail(RIFFLE_ERROR_ARGUMENT,
                                                  "%s: the stream is being captured, so its work "
                                                  "has not run and this cannot follow it",
                                                  name)
                                    : RIFFLE_OK;
}

typedef struct riffle_callback {
    riffle_status (*function)(void *context);
    void *context;
} riffle_callback;

/* With the queue's lock, if there is a queue. */
riffle_status riffle_run_callback(riffle_queue *queue, riffle_callback callback);

#endif
