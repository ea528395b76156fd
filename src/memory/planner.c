/* Plans memory: checks the buffers, cuts time into sections, packs greedily and then searches. */
#include "memory/planner.h"

#include "base/view.h"

#include <riffle/group.h>

#include <stdlib.h>

/* The quick plan's share of the search: some 10 ms, but counted so that the result repeats. */
enum { QUICK_STEPS = 12000000 };
#define MOST_SECONDS 1e6

#define refuse(...) riffle_fail(RIFFLE_ERROR_ARGUMENT, "plan_memory: " __VA_ARGS__)

static riffle_status check_buffers(const riffle_lifetime *buffers, size_t count)
{
    size_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        const riffle_lifetime *buffer = &buffers[i];
        if (buffer->end < buffer->begin)
            return refuse("buffer %zu ends at %lld, before it begins at %lld", i,
                          (long long)buffer->end, (long long)buffer->begin);
        if (buffer->alignment & (buffer->alignment - 1))
            return refuse("the alignment of buffer %zu is %zu, which is no power of two", i,
                          buffer->alignment);
        if (buffer->bytes > RIFFLE_MAX_BYTES || buffer->alignment > RIFFLE_MAX_BYTES ||
            (sum += buffer->bytes + buffer->alignment) > RIFFLE_MAX_BYTES)
            return refuse("the buffers together are past the limit of 2^56 bytes");
    }
    return RIFFLE_OK;
}

typedef struct timed_event {
    int64_t time;
    uint32_t buffer;
    bool begins;
} timed_event;

/* Ends come first at one time, since lifetimes are half-open. */
static int compare_events(const void *first, const void *second)
{
    const timed_event *a = first, *b = second;
    if (a->time != b->time) return a->time < b->time ? -1 : 1;
    return a->begins != b->begins ? a->begins - b->begins
                                  : (a->buffer > b->buffer) - (a->buffer < b->buffer);
}

/* A section ends where a buffer ends after another began. `places` is room for a number per buffer.
 */
static void cut_sections(const riffle_lifetime *buffers, size_t count, timed_event *events,
                         size_t *places, riffle_span *spans, size_t *loads, riffle_packing *packing)
{
    size_t event_count = 0, live = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (buffers[i].bytes == 0 || buffers[i].begin == buffers[i].end) continue;
        events[event_count++] = (timed_event){buffers[i].begin, i, true};
        events[event_count++] = (timed_event){buffers[i].end, i, false};
    }
    qsort(events, event_count, sizeof *events, compare_events);
    for (size_t e = 0; e < event_count; e++) {
        size_t i = events[e].buffer;
        if (events[e].begins) {
            places[i] = packing->count;
            spans[packing->count++] =
                (riffle_span){(uint32_t)packing->sections, 0, buffers[i].bytes,
                              max_size(buffers[i].alignment, 1), i};
            live += buffers[i].bytes;
            continue;
        }
        if (events[e - 1].begins) loads[packing->sections++] = live;
        packing->peak = max_size(packing->peak, live);
        spans[places[i]].end = (uint32_t)packing->sections;
        live -= buffers[i].bytes;
    }
}

static riffle_status pack(riffle_packing *packing, int64_t deadline)
{
    if (packing->count == 0) return RIFFLE_OK;
    packing->total = SIZE_MAX;
    TRY(riffle_pack_greedily(packing));
    return packing->total == packing->peak ? RIFFLE_OK
                                           : riffle_pack_by_search(packing, QUICK_STEPS, deadline);
}

riffle_status riffle_plan_memory(const riffle_lifetime *buffers, size_t count, double seconds,
                                 size_t *offsets, size_t *total_bytes)
{
    if (count > RIFFLE_MAX_PLANNED)
        return refuse("%zu buffers are past the limit of %zu", count, RIFFLE_MAX_PLANNED);
    if (count && (!buffers || !offsets))
        return refuse("%s is null", buffers ? "offsets" : "buffers");
    if (!(seconds >= 0 && seconds <= MOST_SECONDS))
        return refuse("seconds is %g; it must be from 0 to %g", seconds, MOST_SECONDS);
    int64_t deadline = seconds > 0 ? monotonic_ns() + (int64_t)(seconds * 1e9) : 0;
    TRY(check_buffers(buffers, count));

    size_t bytes =
        (count + 1) * (sizeof(riffle_span) + 2 * sizeof(timed_event) + 2 * sizeof(size_t));
    riffle_span *spans = malloc(bytes);
    if (!spans) return riffle_fail_memory(bytes);
    size_t *loads = (size_t *)(spans + count), *planned = loads + count;
    riffle_packing packing = {.spans = spans, .loads = loads, .offsets = planned};
    cut_sections(buffers, count, (timed_event *)(planned + count), planned, spans, loads, &packing);
    riffle_status status = pack(&packing, deadline);
    if (status == RIFFLE_OK) {
        /* A buffer that is never live conflicts with nothing, but must still lie within the whole.
         */
        for (size_t i = 0; i < count; i++) {
            offsets[i] = 0;
            packing.total = max_size(packing.total, buffers[i].bytes);
        }
        for (size_t i = 0; i < packing.count; i++)
            offsets[spans[i].index] = planned[i];
        if (total_bytes) *total_bytes = packing.total;
    }
    free(spans);
    return status;
}
