/* Times a workload beside a plain copy: alternating samples, their medians, and a check. */
#include "workloads.h"

#include "base/order.h"

#include <float.h>
#include <stdlib.h>

enum { SAMPLES = 9, SAMPLE_NS = 1000000, ROTATED_KEYS = 200000, MOST_INPUTS = 64, ARRAYS = 6 };

typedef struct trial {
    const workload *work;
    workbench bench;
    riffle_tensor *tensors[ARRAYS];
    riffle_view host_keys;
    char *host_result;
    riffle_view runs[MOST_INPUTS][MOST_WORKLOAD_RUNS], values[MOST_WORKLOAD_RUNS];
} trial;

static size_t run_start(const trial *s, size_t run)
{
    return share_start(s->bench.count, max_size(s->work->runs, 1), run);
}

/* Random gaps make the runs interleave unpredictably. Non-negative bit patterns
 * in the lower half rise as any type, and are no NaNs. */
static void fill_run(char *keys, size_t count, riffle_type type, bool sorted, uint64_t *state)
{
    size_t bytes = riffle_type_bytes(type);
    double range = (double)(riffle_highest_rank(bytes) >> 1), position = 0;
    for (size_t i = 0; i < count; i++) {
        *state = *state * 6364136223846793005 + 1442695040888963407;
        double uniform = (double)(*state >> 11) / 0x1p53;
        position += 3 * uniform * uniform * range / (double)count;
        int64_t key = (int64_t)(!sorted ? uniform * range : position < range ? position : range);
        /* Evenly spread bits would include subnormal numbers, on which arithmetic is slow. */
        float real = (float)key;
        memcpy(keys + i * bytes, type == RIFFLE_F32 ? (void *)&real : &key, bytes);
    }
}

static riffle_status prepare(trial *s, riffle_device *device, riffle_type type)
{
    workbench *bench = &s->bench;
    size_t count = bench->count, bytes = riffle_type_bytes(type);
    riffle_view *arrays[ARRAYS] = {&bench->keys,       &bench->values,  &bench->out,
                                   &bench->out_values, &bench->indices, &bench->quantized};
    for (size_t i = 0; i < ARRAYS; i++) {
        riffle_view like = riffle_view_1d(arrays[i] == &bench->indices     ? RIFFLE_I64
                                          : arrays[i] == &bench->quantized ? RIFFLE_I8
                                                                           : type,
                                          NULL, i ? count : count * bench->input_count);
        TRY(riffle_tensor_create(device, like, &s->tensors[i]));
        if (arrays[i] == &bench->quantized)
            TRY(riffle_tensor_set_quantization(s->tensors[i], RIFFLE_PER_TENSOR, NULL, NULL, 1));
        *arrays[i] = riffle_tensor_view(s->tensors[i]);
    }
    char *keys = malloc(count * bench->input_count * bytes);
    s->host_keys = riffle_view_1d(type, keys, count * bench->input_count);
    s->host_result = malloc(count * bench->indices.item_bytes);
    if (!keys || !s->host_result) return riffle_fail_memory(count * sizeof(int64_t));
    uint64_t state = 1;
    for (size_t r = 0; r < max_size(s->work->runs, 1); r++) {
        size_t begin = run_start(s, r), end = run_start(s, r + 1);
        s->values[r] = riffle_view_slice(bench->values, begin, end);
        for (size_t input = 0; input < bench->input_count; input++) {
            fill_run(keys + (input * count + begin) * bytes, end - begin, type, s->work->runs > 0,
                     &state);
            s->runs[input][r] =
                riffle_view_slice(bench->keys, input * count + begin, input * count + end);
        }
    }
    TRY(riffle_upload(s->host_keys, bench->keys));
    /* The first input's keys serve as values, so that the values it gives must come out sorted. */
    TRY(riffle_upload(riffle_view_slice(s->host_keys, 0, count), bench->values));
    return is_cpu(device) ? RIFFLE_OK : riffle_stream_create(device, &bench->stream);
}

static riffle_status run_work(const trial *s, size_t input)
{
    return s->work->run(&s->bench, s->runs[input], s->values);
}

static riffle_status run_copy(const trial *s, size_t input)
{
    const workbench *bench = &s->bench;
    if (s->work->result == MOVES_PAIRS)
        TRY(riffle_copy(bench->stream, bench->values, bench->out_values));
    return riffle_copy(
        bench->stream,
        riffle_view_slice(bench->keys, input * bench->count, (input + 1) * bench->count),
        bench->out);
}

/* There and back must be within half a step of the input, whose last number is its greatest. */
static riffle_status check_round_trip(const trial *s)
{
    const workbench *bench = &s->bench;
    const float *before = s->host_keys.data;
    float *after = (float *)s->host_result, step = before[bench->count - 1] / 127;
    TRY(riffle_calibrate(bench->stream, s->runs[0][0], bench->quantized, NULL));
    TRY(riffle_quantize(bench->stream, s->runs[0][0], bench->quantized, NULL));
    TRY(riffle_dequantize(bench->stream, bench->quantized, bench->out, NULL));
    TRY(riffle_download(bench->out, RIFFLE_VIEW(after, bench->count)));
    for (size_t i = 0; i < bench->count; i++)
        if (__builtin_fabsf(after[i] - before[i]) > 0.501F * step + FLT_MIN)
            return fail("%s gave a wrong result", s->work->name);
    return RIFFLE_OK;
}

/* Fewer than k keys may be below the last result, and at least k not above it. */
static riffle_status check_selection(const trial *s)
{
    size_t k = min_size(WORKLOAD_K, s->bench.count), bytes = s->host_keys.item_bytes, below = 0,
           up_to = 0;
    TRY(run_work(s, 0));
    TRY(riffle_download(riffle_view_slice(s->bench.out, k - 1, k),
                        riffle_view_1d(s->host_keys.type, s->host_result, 1)));
    int64_t last = riffle_load_signed(s->host_result, bytes);
    for (size_t i = 0; i < s->bench.count; i++) {
        int64_t key = riffle_load_signed((const char *)s->host_keys.data + i * bytes, bytes);
        below += key < last;
        up_to += key <= last;
    }
    return below < k && up_to >= k ? RIFFLE_OK : fail("%s gave a wrong result", s->work->name);
}

/* The result must be in order, and have the sum of the input. */
static riffle_status check_result(const trial *s)
{
    const workbench *bench = &s->bench;
    bool indexed = s->work->result == GIVES_INDICES;
    riffle_view result = indexed                          ? bench->indices
                         : s->work->result == MOVES_PAIRS ? bench->out_values
                                                          : bench->out;
    TRY(run_work(s, 0));
    TRY(riffle_download(result, riffle_view_1d(result.type, s->host_result, bench->count)));
    const char *keys = s->host_keys.data;
    size_t bytes = s->host_keys.item_bytes;
    uint64_t balance = 0;
    bool ordered = true;
    for (int64_t i = 0, previous = 0; i < (int64_t)bench->count; i++) {
        int64_t key =
            riffle_load_signed(s->host_result + (size_t)i * result.item_bytes, result.item_bytes);
        if (indexed) key = riffle_load_signed(keys + (size_t)key % bench->count * bytes, bytes);
        balance += (uint64_t)key - (uint64_t)riffle_load_signed(keys + (size_t)i * bytes, bytes);
        ordered &= previous <= key;
        previous = key;
    }
    return ordered && balance == 0 ? RIFFLE_OK : fail("%s gave a wrong result", s->work->name);
}

static riffle_status sample(const trial *s, riffle_status (*job)(const trial *, size_t),
                            size_t calls, double *ns)
{
    int64_t start = monotonic_ns();
    for (size_t call = 0; call < calls; call++)
        TRY(job(s, call % s->bench.input_count));
    TRY(riffle_stream_synchronize(s->bench.stream));
    *ns = (double)(monotonic_ns() - start) / (double)calls;
    return RIFFLE_OK;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static riffle_status measure(const trial *s, timing *result)
{
    riffle_status (*const jobs[])(const trial *, size_t) = {run_work, run_copy};
    double times[2][SAMPLES];
    size_t calls[2];
    for (size_t j = 0; j < 2; j++) {
        /* The first call compiles kernels and touches pages; the second sets the pace. */
        TRY(sample(s, jobs[j], 1, &times[j][0]));
        TRY(sample(s, jobs[j], s->bench.input_count, &times[j][0]));
        calls[j] = 1 + (size_t)(SAMPLE_NS / (times[j][0] + 1));
    }
    for (size_t round = 0; round < SAMPLES; round++)
        for (size_t j = 0; j < 2; j++)
            TRY(sample(s, jobs[j], calls[j], &times[j][round]));
    for (size_t j = 0; j < 2; j++)
        qsort(times[j], SAMPLES, sizeof(double), compare_times);
    *result = (timing){times[0][SAMPLES / 2] / (double)s->bench.count,
                       times[1][SAMPLES / 2] / (double)s->bench.count};
    return s->work->result == QUANTIZES ? check_round_trip(s)
           : s->work->result == SELECTS ? check_selection(s)
                                        : check_result(s);
}

riffle_status time_workload(const workload *work, riffle_device *device, riffle_type type,
                            size_t count, timing *result)
{
    trial *s = calloc(1, sizeof *s);
    if (!s) return riffle_fail_memory(sizeof *s);
    s->work = work;
    s->bench =
        (workbench){.count = count, .input_count = min_size(ROTATED_KEYS / count + 1, MOST_INPUTS)};
    riffle_status status = prepare(s, device, type);
    if (status == RIFFLE_OK) status = measure(s, result);
    riffle_stream_destroy(s->bench.stream);
    for (size_t i = 0; i < ARRAYS; i++)
        riffle_tensor_destroy(s->tensors[i]);
    free(s->host_keys.data);
    free(s->host_result);
    free(s);
    return status;
}
