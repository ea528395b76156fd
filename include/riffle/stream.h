/* Streams: queues of operations that one device runs in order, while the caller goes on.
 *
 * Every operation takes a stream first. A null stream means now, on the CPU. On a stream a call
 * reports bad arguments at once, and the next synchronization reports what a kernel finds, such
 * as unsorted input. Host memory that queued work uses must stay as it is until then. Streams have
 * no order between them but that of events. */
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

/* Calls the function, on any thread, when the work before it is done, and holds back the work after
 * it. Its failure is a fault of the stream. It must not use streams, events or tensors. */
RIFFLE_API riffle_status riffle_stream_call(riffle_stream *stream,
                                            riffle_status (*function)(void *context),
                                            void *context);

/* Orders streams, of any devices. */
typedef struct riffle_event riffle_event;

RIFFLE_API riffle_status riffle_event_create(riffle_event **event);
/* Queued waits are unaffected. Null is ignored. */
RIFFLE_API void riffle_event_destroy(riffle_event *event);

/* Marks the work queued on the stream so far. */
RIFFLE_API riffle_status riffle_event_notify(riffle_stream *stream, riffle_event *event);

/* Holds the stream back until the work is done that the latest notify before this call marked, and
 * passes on that work's fault. With no such notify since the last reset it is an error, so no wait
 * lasts forever. */
RIFFLE_API riffle_status riffle_event_wait(riffle_stream *stream, riffle_event *event);

RIFFLE_API riffle_status riffle_event_reset(riffle_stream *stream, riffle_event *event);

#endif
