#include "audit/trial.h"

#include "base/order.h"

enum { PAGE = 4096, HUGE_PAGE = 2 << 20 };

/* The inputs of all sets together lie well inside the second-level cache, the third, or memory. At
 * the edge of one, times would jump whenever another program shared it. */
static const struct {
    size_t largest_set, total;
} depths[] = {{32 << 10, 256 << 10}, {4 << 20, 4 << 20}, {SIZE_MAX, 60 << 20}};

static size_t elements_of(const riffle_view *array)
{
    return array->shape[0] * (size_t)array->strides[0] / array->item_bytes;
}

/* Gives the arrays their types, shapes, and offsets among the inputs or the outputs. */
static void lay_out(trial *t, riffle_view *arrays)
{
    const workload *work = t->job.work;
    for (size_t i = 0; i < MOST_WORKLOAD_ARRAYS; i++) {
        const workload_array *array = &work->arrays[i];
        arrays[i] = riffle_view_1d(
            array->type ? array->type : t->job.type, NULL,
            min_size(t->job.count, array->most_length ? array->most_length : SIZE_MAX));
    }
    if (work->reshape) work->reshape(t->job.count, arrays);
    for (size_t i = 0; i < MOST_WORKLOAD_ARRAYS && work->arrays[i].contents; i++) {
        size_t *end = work->arrays[i].contents == OUTPUT ? &t->output_bytes : &t->input_bytes;
        arrays[i].offset = *end;
        *end += round_up(elements_of(&arrays[i]) * arrays[i].item_bytes, CACHE_LINE);
    }
}

static size_t copied_bytes(const trial *t) { return max_size(t->input_bytes, t->output_bytes); }

static size_t set_start(const trial *t, size_t set)
{
    return set * round_up(copied_bytes(t), PAGE);
}

/* Half a page out of step with the inputs, since a load waits for a store at the same offset. */
static size_t output_start(const trial *t, size_t set)
{
    return set_start(t, t->set_count + (t->shares_outputs ? 0 : set)) + PAGE / 2;
}

riffle_status trial_open(trial *t, riffle_device *device, job what)
{
    *t = (trial){.job = what};
    riffle_view arrays[MOST_WORKLOAD_ARRAYS];
    lay_out(t, arrays);
    size_t depth = 0;
    while (set_start(t, 1) > depths[depth].largest_set)
        depth++;
    t->shares_outputs = depth == 0 || !what.rotates_outputs;
    t->set_count = divide_up(depths[depth].total, set_start(t, 1));
    size_t bytes = output_start(t, t->set_count - 1) + copied_bytes(t);
    TRY(riffle_tensor_create(device, riffle_view_1d(RIFFLE_U8, NULL, max_size(bytes, HUGE_PAGE)),
                             &t->memory));
    riffle_view whole = riffle_tensor_view(t->memory);
    t->sets = allocate_zeros(t->set_count, sizeof *t->sets);
    t->graphs = allocate_zeros(t->set_count, sizeof(riffle_graph *));
    for (size_t set = 0; set < t->set_count; set++) {
        for (size_t i = 0; i < MOST_WORKLOAD_ARRAYS; i++) {
            t->sets[set][i] = arrays[i];
            t->sets[set][i].storage = whole.storage;
            t->sets[set][i].offset +=
                what.work->arrays[i].contents == OUTPUT ? output_start(t, set) : set_start(t, set);
        }
    }
    return device == riffle_device_at(0) ? RIFFLE_OK : riffle_stream_create(device, &t->stream);
}

void trial_close(trial *t)
{
    for (size_t set = 0; t->graphs && set < t->set_count; set++)
        riffle_graph_destroy(t->graphs[set]);
    free(t->graphs);
    riffle_stream_destroy(t->stream);
    riffle_tensor_destroy(t->memory);
    free(t->sets);
    *t = (trial){0};
}

static void show_on_host(const trial *t, size_t set, char *memory, riffle_view *arrays)
{
    for (size_t i = 0; i < MOST_WORKLOAD_ARRAYS; i++) {
        arrays[i] = t->sets[set][i];
        arrays[i].data = memory + arrays[i].offset;
        arrays[i].storage = NULL;
        arrays[i].offset = 0;
    }
}

/* 16-bit floats get the number as their bits, which is as good for a key. */
ALWAYS_INLINE void store(const riffle_view *array, size_t index, int64_t number)
{
    void *data = array->data;
    if (array->type == RIFFLE_F32)
        ((float *)data)[index] = (float)number;
    else if (array->type == RIFFLE_F64)
        ((double *)data)[index] = (double)number;
    else if (array->item_bytes == sizeof number)
        ((int64_t *)data)[index] = number;
    else
        for (size_t byte = 0; byte < array->item_bytes; byte++)
            ((char *)data)[index * array->item_bytes + byte] = (char)(number >> 8 * byte);
}

static double key_range(const riffle_view *array)
{
    return array->type == RIFFLE_BOOL ? 1 : (double)(riffle_highest_rank(array->item_bytes) >> 1);
}

static void fill_evenly(riffle_view array, int64_t least, double range, uint64_t *state)
{
    uint64_t local_state = *state;
    for (size_t i = 0, count = elements_of(&array); i < count; i++)
        store(&array, i, least + (int64_t)(next_random(&local_state) * range));
    *state = local_state;
}

static void fill_rising(riffle_view array, uint64_t *state)
{
    int64_t number = 0;
    for (size_t i = 0; i < array.shape[0]; i++, number += (int64_t)(3 * next_random(state)))
        store(&array, i, number);
}

/* Random gaps make the runs interleave unpredictably. */
static void fill_run(riffle_view array, size_t begin, size_t end, uint64_t *state)
{
    uint64_t local_state = *state;
    double range = key_range(&array), step = 3 * range / (double)(end - begin), position = 0;
    for (size_t i = begin; i < end; i++) {
        double gap = next_random(&local_state);
        position += gap * gap * step;
        store(&array, i, (int64_t)(position < range ? position : range));
    }
    *state = local_state;
}

static void fill_array(const workload *work, const riffle_view *arrays, size_t i, uint64_t *state)
{
    size_t count = elements_of(&arrays[i]);
    switch (work->arrays[i].contents) {
    case RANDOM_KEYS: fill_evenly(arrays[i], 0, key_range(&arrays[i]), state); break;
    case SMALL_NUMBERS: fill_evenly(arrays[i], 1, 8, state); break;
    case COIN_FLIPS: fill_evenly(arrays[i], 0, 2, state); break;
    case POSITIONS: fill_evenly(arrays[i], 0, (double)arrays[0].shape[0], state); break;
    case FIRST_AGAIN: memcpy(arrays[i].data, arrays[0].data, count * arrays[i].item_bytes); break;
    case RISING: fill_rising(arrays[i], state); break;
    case SORTED_RUNS:
        for (size_t r = 0; r < work->runs; r++)
            fill_run(arrays[i], share_start(count, work->runs, r),
                     share_start(count, work->runs, r + 1), state);
        break;
    default: break;
    }
}

riffle_status trial_fill(trial *t)
{
    void *memory;
    TRY(riffle_tensor_map(NULL, t->memory, &memory));
    uint64_t state = 1;
    for (size_t set = 0; set < t->set_count; set++) {
        riffle_view arrays[MOST_WORKLOAD_ARRAYS];
        show_on_host(t, set, memory, arrays);
        /* The copy reads these too, and pages that were never written would all be the same one. */
        memset((char *)memory + set_start(t, set) + t->input_bytes, 1,
               copied_bytes(t) - t->input_bytes);
        if (set && !t->shares_outputs)
            memset((char *)memory + output_start(t, set), 0, t->output_bytes);
        for (size_t i = 0; i < MOST_WORKLOAD_ARRAYS; i++)
            fill_array(t->job.work, arrays, i, &state);
    }
    return riffle_tensor_unmap(NULL, t->memory);
}

static size_t take_set(trial *t)
{
    if (t->next_set == t->set_count) t->next_set = 0;
    return t->next_set++;
}

static riffle_status build_graph(trial *t, riffle_stream *stream, size_t set)
{
    riffle_graph **graph = &t->graphs[set];
    riffle_graph_destroy(*graph);
    *graph = NULL;
    TRY(riffle_graph_create(riffle_tensor_device(t->memory), graph));
    TRY(riffle_graph_capture(*graph, stream));
    TRY(t->job.work->record(*graph, stream, t->sets[set]));
    return riffle_graph_build(*graph, NULL);
}

riffle_status trial_plan(trial *t)
{
    if (!t->job.work->record) return RIFFLE_OK;
    riffle_stream *stream;
    TRY(riffle_stream_create(riffle_tensor_device(t->memory), &stream));
    riffle_status status = RIFFLE_OK;
    for (size_t set = 0; set < t->set_count && status == RIFFLE_OK; set++)
        status = build_graph(t, stream, set);
    riffle_stream_destroy(stream);
    return status;
}

riffle_status trial_run(trial *t)
{
    size_t set = take_set(t);
    return t->job.work->record ? riffle_graph_run(t->stream, t->graphs[set])
                               : t->job.work->run(t->stream, t->sets[set]);
}

riffle_status trial_copy(trial *t)
{
    riffle_view from = riffle_view_1d(RIFFLE_U64, NULL, copied_bytes(t) / sizeof(uint64_t));
    from.storage = t->sets[0][0].storage;
    riffle_view to = from;
    size_t set = take_set(t);
    from.offset = set_start(t, set);
    to.offset = output_start(t, set);
    return riffle_copy(t->stream, from, to);
}

riffle_status trial_check(trial *t)
{
    void *memory;
    TRY(riffle_tensor_map(NULL, t->memory, &memory));
    memset((char *)memory + output_start(t, 0), 0xA5, t->output_bytes);
    TRY(riffle_tensor_unmap(NULL, t->memory));
    t->next_set = 0;
    TRY(trial_plan(t));
    TRY(trial_run(t));
    TRY(riffle_stream_synchronize(t->stream));
    TRY(riffle_tensor_map(NULL, t->memory, &memory));
    riffle_view arrays[MOST_WORKLOAD_ARRAYS];
    show_on_host(t, 0, memory, arrays);
    bool right = t->job.work->is_right(arrays);
    TRY(riffle_tensor_unmap(NULL, t->memory));
    return right ? RIFFLE_OK : fail(WRONG_RESULT " from %s", t->job.work->name);
}
