/* Each input has a window in memory. A round finds the window that ends earliest in merge order
 * among those with more to read: nothing unread can precede its last key, so everything up to that
 * key, in every window, is merged and written. */
#include "file_merge.h"

#include "array_output.h"
#include "base/order.h"
#include "progress.h"

#include <stdlib.h>

/* Windows on the CPU stay in the cache. A device needs larger ones to pay for its transfers. */
#define CPU_WINDOWS_BYTES ((size_t)4 << 20)
#define DEVICE_WINDOWS_BYTES ((size_t)64 << 20)
#define LEAST_WINDOW_BYTES ((size_t)16 << 10)

typedef struct input_window {
    char *memory;
    size_t capacity;
    size_t consumed;   /* keys of the file that have been merged */
    int64_t last_rank; /* of the latest of them */
} input_window;

typedef struct merger {
    input_file *inputs;
    size_t count;
    riffle_type type;
    riffle_order order;
    input_window *windows;
    riffle_keys *pending; /* what each window holds */
    size_t *cuts;
    riffle_view *runs;
    char *memory, *merged;
    riffle_stream *stream; /* null on the CPU, as are the tensors */
    riffle_tensor *device_keys, *device_merged;
} merger;

static riffle_status prepare(merger *m, riffle_device *device)
{
    bool on_cpu = is_cpu(device);
    m->windows = calloc(m->count, sizeof *m->windows);
    m->pending = calloc(m->count, sizeof *m->pending);
    m->cuts = calloc(m->count, sizeof *m->cuts);
    m->runs = calloc(m->count, sizeof *m->runs);
    if (!m->windows || !m->pending || !m->cuts || !m->runs)
        return riffle_fail_memory(m->count * sizeof *m->runs);

    size_t share = max_size((on_cpu ? CPU_WINDOWS_BYTES : DEVICE_WINDOWS_BYTES) / m->count,
                            LEAST_WINDOW_BYTES) /
                   max_size(m->order.bytes, 1),
           total = 0;
    for (size_t r = 0; r < m->count; r++)
        total += m->windows[r].capacity = min_size(m->inputs[r].count, share);
    m->memory = malloc(2 * total * m->order.bytes + 1);
    if (!m->memory) return riffle_fail_memory(2 * total * m->order.bytes);
    m->merged = m->memory;
    for (size_t r = 0; r < m->count; r++) {
        m->pending[r].data = m->windows[r].memory = m->merged;
        m->merged += m->windows[r].capacity * m->order.bytes;
    }
    if (on_cpu) return RIFFLE_OK;
    TRY(riffle_stream_create(device, &m->stream));
    TRY(riffle_tensor_create(device, riffle_view_1d(m->type, NULL, total), &m->device_keys));
    return riffle_tensor_create(device, riffle_view_1d(m->type, NULL, total), &m->device_merged);
}

/* Waiting until half is gone keeps each key from being moved more than once. */
static riffle_status refill(merger *m, size_t r)
{
    input_window *window = &m->windows[r];
    riffle_keys *pending = &m->pending[r];
    size_t fresh = min_size(window->capacity - pending->count, m->inputs[r].unread),
           bytes = m->order.bytes;
    if (fresh == 0 || pending->count > window->capacity / 2) return RIFFLE_OK;
    pending->data = memmove(window->memory, pending->data, pending->count * bytes);
    pending->count += fresh;
    return input_read(&m->inputs[r], window->memory + (pending->count - fresh) * bytes, fresh);
}

static void choose_cuts(merger *m)
{
    size_t earliest = m->count;
    int64_t earliest_rank = 0;
    for (size_t r = 0; r < m->count; r++) {
        m->cuts[r] = m->pending[r].count;
        if (!m->inputs[r].unread) continue;
        int64_t rank = riffle_rank(&m->order, m->pending[r].data, m->pending[r].count - 1);
        if (earliest == m->count || rank < earliest_rank) earliest = r, earliest_rank = rank;
    }
    if (earliest < m->count)
        riffle_cut_runs(&m->order, m->pending, m->count, earliest, m->pending[earliest].count - 1,
                        m->cuts);
}

static riffle_status merge_on_device(merger *m, riffle_view out,
                                     const riffle_merge_options *options)
{
    for (size_t r = 0, start = 0; r < m->count; start += m->cuts[r++]) {
        riffle_view there =
            riffle_view_slice(riffle_tensor_view(m->device_keys), start, start + m->cuts[r]);
        TRY(riffle_upload(m->runs[r], there));
        m->runs[r] = there;
    }
    riffle_view merged = riffle_view_slice(riffle_tensor_view(m->device_merged), 0, out.shape[0]);
    TRY(riffle_merge_many(m->stream, m->runs, m->count, merged, options));
    return riffle_download(merged, out);
}

static bool continues_in_order(const merger *m, size_t r)
{
    return !m->windows[r].consumed || !m->pending[r].count ||
           m->windows[r].last_rank <= riffle_rank(&m->order, m->pending[r].data, 0);
}

/* The library knows neither the file's name nor where the window lies in it. */
static riffle_status name_unsorted_file(const merger *m)
{
    for (size_t r = 0; r < m->count; r++) {
        size_t index =
            continues_in_order(m, r)
                ? riffle_first_disorder(&m->order, m->pending[r].data, m->pending[r].count)
                : 0;
        if (index < m->pending[r].count)
            return fail("%s: it is not sorted in %s order: the key at index %zu belongs before the "
                        "previous one",
                        m->inputs[r].path, m->order.descending ? "descending" : "ascending",
                        m->windows[r].consumed + index);
    }
    return RIFFLE_ERROR_UNSORTED;
}

static riffle_status merge_round(merger *m, size_t *done)
{
    for (size_t r = 0; r < m->count; r++) {
        TRY(refill(m, r));
        if (!continues_in_order(m, r)) return name_unsorted_file(m);
    }
    choose_cuts(m);
    size_t total = 0;
    for (size_t r = 0; r < m->count; total += m->cuts[r++])
        m->runs[r] = riffle_view_1d(m->type, m->pending[r].data, m->cuts[r]);
    riffle_view out = riffle_view_1d(m->type, m->merged, total);
    riffle_merge_options options = {.descending = m->order.descending};
    riffle_status status = m->stream ? merge_on_device(m, out, &options)
                                     : riffle_merge_many(NULL, m->runs, m->count, out, &options);
    if (status != RIFFLE_OK)
        return status == RIFFLE_ERROR_UNSORTED ? name_unsorted_file(m) : status;

    for (size_t r = 0; r < m->count; r++) {
        if (m->cuts[r])
            m->windows[r].last_rank = riffle_rank(&m->order, m->pending[r].data, m->cuts[r] - 1);
        m->windows[r].consumed += m->cuts[r];
        m->pending[r].data += m->cuts[r] * m->order.bytes;
        m->pending[r].count -= m->cuts[r];
    }
    *done += total;
    return array_output_write(m->merged, total);
}

riffle_status merge_files(input_file *inputs, size_t count, riffle_device *device, bool descending)
{
    merger m = {inputs, count, inputs->type.type, riffle_order_of(inputs->type.type, descending)};
    size_t total = 0;
    for (size_t r = 0; r < count; r++)
        total += inputs[r].count;
    if (total == 0) return RIFFLE_OK;
    riffle_status status = prepare(&m, device);
    for (size_t done = 0; status == RIFFLE_OK && done < total;) {
        progress_show("merging", done, total);
        status = merge_round(&m, &done);
    }
    progress_clear();
    riffle_stream_destroy(m.stream);
    riffle_tensor_destroy(m.device_keys);
    riffle_tensor_destroy(m.device_merged);
    free(m.memory);
    free(m.runs);
    free(m.cuts);
    free(m.pending);
    free(m.windows);
    return status;
}
