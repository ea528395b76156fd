/* Events, and calls to the host. A wait can only be for a notify that is queued already, so streams
 * never wait for each other in a circle. Devices meet through the host, which lets a fault travel
 * with the event. */
#include "graph/capture.h"
#include "tensor/tensor.h"

#include <stdlib.h>

struct riffle_event {
    uint64_t identity;     /* in graphs, where an address could be that of an earlier event */
    riffle_signal *latest; /* null before a notify and after a reset */
};

riffle_status riffle_event_create(riffle_event **event)
{
    static atomic_uint_fast64_t created;
    REQUIRE_POINTER("event_create", event);
    if (!(*event = malloc(sizeof **event))) return riffle_fail_memory(sizeof **event);
    **event = (riffle_event){atomic_fetch_add(&created, 1)};
    return RIFFLE_OK;
}

void riffle_event_destroy(riffle_event *event)
{
    if (event) riffle_signal_release(event->latest);
    free(event);
}

/* Takes over a reference to the signal. */
static riffle_status queue_signal(riffle_stream *stream, riffle_signal *signal,
                                  riffle_event *notified)
{
    riffle_chore *chore = riffle_chore_create(sizeof *chore, NULL);
    if (!chore) {
        riffle_signal_release(signal);
        return RIFFLE_ERROR_MEMORY;
    }
    chore->signal = signal;
    chore->awaits = !notified;
    /* It is queued before a wait can see it, which keeps waits out of circles. */
    if (notified) atomic_fetch_add(&signal->references, 1);
    riffle_backlog_add(stream->queue, chore);
    if (!notified) return RIFFLE_OK;
    riffle_signal_store(&notified->latest, signal);
    riffle_signal_release(signal);
    return RIFFLE_OK;
}

riffle_status riffle_event_notify(riffle_stream *stream, riffle_event *event)
{
    REQUIRE_POINTER("event_notify", event);
    if (riffle_capturing(stream))
        return riffle_capture_event(stream, RIFFLE_NODE_NOTIFY, event->identity);
    riffle_signal *signal = riffle_signal_create(!stream);
    if (!signal) return RIFFLE_ERROR_MEMORY;
    if (stream) return queue_signal(stream, signal, event);
    riffle_signal_store(&event->latest, signal);
    riffle_signal_release(signal);
    return RIFFLE_OK;
}

riffle_status riffle_event_wait(riffle_stream *stream, riffle_event *event)
{
    REQUIRE_POINTER("event_wait", event);
    if (riffle_capturing(stream))
        return riffle_capture_event(stream, RIFFLE_NODE_WAIT, event->identity);
    riffle_signal *signal = riffle_signal_load(&event->latest);
    if (!signal)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "event_wait: this wait can never be met, since the event has not been "
                           "notified, or has been reset");
    if (stream) return queue_signal(stream, signal, NULL);
    riffle_status status = riffle_signal_await(signal);
    riffle_signal_release(signal);
    return status;
}

riffle_status riffle_event_reset(riffle_stream *stream, riffle_event *event)
{
    REQUIRE_POINTER("event_reset", event);
    if (riffle_capturing(stream))
        return riffle_capture_event(stream, RIFFLE_NODE_RESET, event->identity);
    riffle_signal_store(&event->latest, NULL);
    return RIFFLE_OK;
}

riffle_status riffle_run_callback(riffle_queue *queue, riffle_callback callback)
{
    if (queue) riffle_queue_drain(queue);
    riffle_status status = callback.function(callback.context);
    return status == RIFFLE_OK
               ? status
               : riffle_fail(status, "stream_call: the function failed with status %d",
                             (int)status);
}

typedef struct call_chore {
    riffle_chore base;
    riffle_callback callback;
} call_chore;

static riffle_status run_call(riffle_queue *queue, riffle_chore *chore)
{
    return riffle_run_callback(queue, ((call_chore *)chore)->callback);
}

riffle_status riffle_stream_call(riffle_stream *stream, riffle_status (*function)(void *context),
                                 void *context)
{
    REQUIRE_POINTER("stream_call", function);
    riffle_callback callback = {function, context};
    if (!stream) return riffle_run_callback(NULL, callback);
    if (stream->graph) return riffle_capture_callback(stream, callback);
    call_chore *chore = (call_chore *)riffle_chore_create(sizeof *chore, run_call);
    if (!chore) return RIFFLE_ERROR_MEMORY;
    chore->callback = callback;
    riffle_backlog_add(stream->queue, &chore->base);
    return RIFFLE_OK;
}
