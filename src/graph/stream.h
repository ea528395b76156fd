#ifndef RIFFLE_GRAPH_STREAM_H
#define RIFFLE_GRAPH_STREAM_H

#include "backend/queue.h"

#include <riffle/stream.h>

struct riffle_stream {
    riffle_queue *queue;
};

#endif
