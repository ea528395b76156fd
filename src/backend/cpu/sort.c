/* The sort operation on the CPU: scratch, and what follows from the order for each output. */
#include "backend/cpu/sort.h"

#include "backend/cpu/merge_span.h"
#include "backend/cpu/move_item.h"
#include "backend/scratch.h"
#include "base/pool.h"

enum { BLOCK_BYTES, THREAD_BYTES, COUNTING_KEYS };

/* What each thread may use beyond one copy of the keys and values. */
enum { SPARE_BYTES = 512 << 10 };

typedef struct sort_work {
    const riffle_sort_job *job;
    const size_t *parameters;
    size_t *counts;
    size_t element_bytes; /* of scratch */
    size_t spare_bytes;   /* that each worker has besides */
    size_t worker_bytes;  /* if a worker needs only a fixed amount of it; else 0 */
    char *scratch;
} sort_work;

static bool values_stay(const riffle_sort_job *job)
{
    return job->value_bytes && riffle_same_address(job->values, job->out_values);
}

ALWAYS_INLINE void lay_out(sort_work *work, const riffle_plan *plan, riffle_address *rest)
{
    const riffle_sort_job *job = work->job;
    const riffle_order *order = &job->columns->order;
    work->parameters = plan->parameters;
    if (riffle_is_counted(&(riffle_sort_tuning){.counting_keys = plan->parameters[COUNTING_KEYS]},
                          order, job->length))
        work->counts = riffle_carve_host(rest, plan->tiles * riffle_counting_bytes(order->bytes));
    /* Indices are their own slots. Values that fit a slot pass through it to be sorted in place. */
    work->element_bytes =
        job->indices.memory ? 0
        : job->value_bytes
            ? sizeof(uint64_t) +
                  (values_stay(job) && job->value_bytes > sizeof(uint64_t) ? job->value_bytes : 0)
        : order->infinity ? order->bytes
                          : 0;
    work->spare_bytes = CACHE_LINE;
    if (job->value_bytes && order->bytes + job->value_bytes < sizeof(uint64_t) &&
        job->length > SPARE_BYTES / sizeof(uint64_t)) {
        work->element_bytes = order->bytes + job->value_bytes;
        work->spare_bytes = SPARE_BYTES;
    }
    size_t batch = max_size(job->length, RIFFLE_BATCH_KEYS),
           all = job->count * work->element_bytes + plan->tiles * work->spare_bytes;
    work->worker_bytes = plan->tiles * batch < job->count
                             ? round_up(batch * work->element_bytes + work->spare_bytes, CACHE_LINE)
                             : 0;
    if (work->element_bytes)
        work->scratch =
            riffle_carve_host(rest, work->worker_bytes ? plan->tiles * work->worker_bytes : all);
}

typedef struct unpacking {
    const riffle_arrangement *arrangement;
    char *to;
    size_t addend, item_bytes;
} unpacking;

static void unpack_keys(void *context, size_t share, size_t begin, size_t end)
{
    (void)share;
    const unpacking *work = context;
    const riffle_arrangement *a = work->arrangement;
    riffle_kernels_for(work->item_bytes)
        ->unpack_keys(&a->columns->order, a->slots + 8 * begin, end - begin, a->format,
                      work->to + begin * work->item_bytes);
}

static void unpack_indices(void *context, size_t share, size_t begin, size_t end)
{
    (void)share;
    const unpacking *work = context;
    char *slots = work->arrangement->slots + 8 * begin;
    riffle_kernels_for(8)->unpack_indices(slots, end - begin, work->arrangement->format.index_bits,
                                          work->addend, slots);
}

static void copy_back_values(void *context, size_t share, size_t begin, size_t end)
{
    (void)share;
    const unpacking work = *(const unpacking *)context;
    const char *from = work.arrangement->slots + work.addend;
    if (work.item_bytes >= 8)
        memcpy(work.to + begin * work.item_bytes, from + begin * work.item_bytes,
               (end - begin) * work.item_bytes);
    for (size_t i = begin; work.item_bytes < 8 && i < end; i++)
        move_item(work.to + i * work.item_bytes, from + 8 * i, work.item_bytes);
}

static void write_indices(const riffle_sort_job *job, const riffle_batch *batch,
                          const riffle_arrangement *arrangement)
{
    unpacking work = {arrangement, .addend = job->offsets.memory ? batch->first : 0};
    if (batch->rows == 1)
        riffle_parallel_shares(unpack_indices, &work, batch->length, batch->threads);
    for (size_t row = 0; batch->rows > 1 && row < batch->rows; row++, work.addend -= batch->length)
        unpack_indices(&work, 0, row * batch->length, (row + 1) * batch->length);
}

static void write_values(const riffle_sort_job *job, const riffle_batch *batch,
                         const riffle_arrangement *arrangement)
{
    size_t count = batch->rows * batch->length, bytes = job->value_bytes;
    unpacking back = {arrangement, riffle_element(job->out_values, batch->first, bytes),
                      bytes > 8 ? 8 * count : 0, bytes};
    bool staged = values_stay(job);
    riffle_gather(arrangement->slots, arrangement->format.index_bits, count,
                  riffle_element(job->values, batch->first, bytes), bytes,
                  staged ? arrangement->slots + back.addend : back.to,
                  staged ? max_size(bytes, 8) : bytes, batch->threads);
    if (staged) riffle_parallel_shares(copy_back_values, &back, count, batch->threads);
}

/* False if the keys are left to be sorted by themselves, which in place needs no further memory. */
static bool write_pairs(const riffle_sort_job *job, const riffle_batch *batch,
                        const riffle_arrangement *arrangement)
{
    size_t count = batch->rows * batch->length, bytes = job->columns->order.bytes;
    char *from = riffle_element(job->columns->keys, batch->first, bytes),
         *to = riffle_element(job->out_keys, batch->first, bytes);
    if (arrangement->holds_keys)
        riffle_parallel_shares(unpack_keys, &(unpacking){arrangement, to, 0, bytes}, count,
                               batch->threads);
    else if (from != to)
        riffle_gather(arrangement->slots, arrangement->format.index_bits, count, from, bytes, to,
                      bytes, batch->threads);
    write_values(job, batch, arrangement);
    return arrangement->holds_keys || from != to;
}

static void sort_whole(const riffle_sort_job *job, const riffle_sort_tuning *tuning,
                       const riffle_batch *batch, char *scratch)
{
    const riffle_order *order = &job->columns->order;
    if (job->indices.memory || job->value_bytes) {
        riffle_arrangement arrangement = {
            job->columns,
            job->column_count,
            batch->first,
            batch->rows,
            batch->length,
            job->value_bytes ? scratch : riffle_element(job->indices, batch->first, 8)};
        riffle_arrange(tuning, &arrangement);
        if (!job->value_bytes) write_indices(job, batch, &arrangement);
        if (!job->value_bytes || write_pairs(job, batch, &arrangement)) return;
    }
    char *from = riffle_element(job->columns->keys, batch->first, order->bytes),
         *to = riffle_element(job->out_keys, batch->first, order->bytes);
    if (batch->length == 1)
        memmove(to, from, batch->rows * order->bytes);
    else if (batch->rows > 1)
        riffle_sort_short_rows(tuning, order, from, to, batch->rows, batch->length, scratch);
    else
        riffle_sort_keys(tuning, order, from, to, batch->length, scratch);
}

typedef struct halves {
    riffle_merge_style style;
    riffle_run staged, out;
    size_t middle;
} halves;

static void stage_halves(void *context, size_t share, size_t begin, size_t end)
{
    (void)share;
    const halves *work = context;
    riffle_run from = riffle_run_part(&work->style, &work->out, begin, end),
               to = riffle_run_part(&work->style, &work->staged, begin, end);
    memcpy(riffle_host_pointer(to.keys), riffle_host_pointer(from.keys),
           from.capacity * work->style.order.bytes);
    memcpy(riffle_host_pointer(to.values), riffle_host_pointer(from.values),
           from.capacity * work->style.value_bytes);
}

static void merge_halves(void *context, size_t share, size_t begin, size_t end)
{
    (void)share;
    const halves *work = context;
    riffle_run low = riffle_run_part(&work->style, &work->staged, 0, work->middle),
               high =
                   riffle_run_part(&work->style, &work->staged, work->middle, work->out.capacity);
    riffle_merge_span(&work->style, &low, &high, &work->out, begin, end);
}

/* Pairs narrower than a slot may have no `room` for all their slots, only for one copy of them. */
static void sort_within(const riffle_sort_job *job, const riffle_sort_tuning *tuning,
                        riffle_batch batch, char *scratch, size_t room)
{
    size_t count = batch.length, bytes = job->columns->order.bytes, middle = count / 2;
    if (count * sizeof(uint64_t) <= room) {
        sort_whole(job, tuning, &batch, scratch);
        return;
    }
    halves work = {
        {job->columns->order, job->value_bytes, .tile_keys = RIFFLE_MAX_TILE_BYTES / 2 / bytes},
        {{scratch, 0}, {scratch, count * bytes}, .capacity = count},
        .middle = middle};
    work.out = riffle_run_part(&work.style, &(riffle_run){job->out_keys, job->out_values},
                               batch.first, batch.first + count);
    batch.length = middle;
    sort_within(job, tuning, batch, scratch, room);
    batch.first += middle;
    batch.length = count - middle;
    sort_within(job, tuning, batch, scratch, room);
    riffle_parallel_shares(stage_halves, &work, count, batch.threads);
    riffle_parallel_shares(merge_halves, &work, count, batch.threads);
}

static void sort_batch(void *context, const riffle_batch *batch)
{
    const sort_work *work = context;
    riffle_sort_tuning tuning = {work->parameters[BLOCK_BYTES], work->parameters[COUNTING_KEYS],
                                 batch->threads, work->counts};
    if (tuning.counts)
        tuning.counts += batch->worker * riffle_counting_bytes(work->job->columns->order.bytes) /
                         sizeof *tuning.counts;
    size_t skipped = work->worker_bytes ? batch->worker * work->worker_bytes
                                        : batch->worker_first * work->element_bytes +
                                              batch->worker * work->spare_bytes;
    char *scratch = work->scratch ? work->scratch + skipped : NULL;
    if (work->spare_bytes == SPARE_BYTES)
        sort_within(work->job, &tuning, *batch, scratch,
                    batch->length * work->element_bytes + SPARE_BYTES);
    else
        sort_whole(work->job, &tuning, batch, scratch);
}

static riffle_status plan_sort(const riffle_device *device, const void *description,
                               riffle_plan *plan)
{
    (void)device;
    const riffle_sort_job *job = description;
    plan->tiles =
        riffle_threads_for(job->count * riffle_sorted_bytes(job), plan->parameters[THREAD_BYTES]);
    riffle_address rest = {0};
    lay_out(&(sort_work){job}, plan, &rest);
    plan->scratch_bytes = rest.offset;
    return RIFFLE_OK;
}

static riffle_status run_sort(riffle_queue *queue, const void *job, const riffle_plan *plan,
                              riffle_address scratch)
{
    sort_work work = {job};
    lay_out(&work, plan, &scratch);
    return riffle_cpu_report(
        queue,
        riffle_for_each_batch(job, plan->tiles, plan->parameters[THREAD_BYTES], sort_batch, &work));
}

const riffle_kernel riffle_cpu_sort = {
    .parameters = {3,
                   {[BLOCK_BYTES] = {"block_bytes", 64, 8192},
                    [THREAD_BYTES] = {"thread_bytes", 64, (size_t)1 << 40},
                    [COUNTING_KEYS] = {"counting_keys", 1, (size_t)1 << 56}}},
    .plan = plan_sort,
    .run = run_sort,
};
