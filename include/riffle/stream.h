/* Streams: queues of operations that one device runs in order.
 *
 * Every operation takes a stream first. A null stream means now, on the CPU. On a stream a call
 * reports bad arguments at once, and the next synchronization reports what a kernel finds, such
 * as unsorted input. Streams have no order between them: synchronize one before another uses what
 * it wrote. */
#ifndef RIFFLE_STREAM_H
#define RIFFLE_STREAM_H

#include <riffle/device.h>

typedef struct riffle_stream riffle_stream;

RIFFLE_API riffle_status riffle_stream_create(riffle_device *device, riffle_stream **stream);

/* Waits for all queued work and reports its first fault, once. The stream stays usable. */
RIFFLE_API riffle_status riffle_stream_synchronize(riffle_stream *stream);

/* Waits for all queued work. A fault that nobody has seen is still reported by a download of its
 * result. Null is ignored. No other call may be using the stream. */
RIFFLE_API void riffle_stream_destroy(riffle_stream *stream);

#endif
