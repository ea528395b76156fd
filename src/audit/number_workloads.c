/* The workloads that copy numbers or compute with them. */
#include "audit/workloads.h"

#include <math.h>

#define ONLY_F32 .types = (1U << RIFFLE_F32)

static riffle_status copy(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_copy(stream, arrays[0], arrays[1]);
}

static bool is_copied(const riffle_view *arrays)
{
    return memcmp(arrays[0].data, arrays[1].data, arrays[0].shape[0] * arrays[0].item_bytes) == 0;
}

enum { REALS, QUANTIZED, SCALE };

static riffle_view with_scale(const riffle_view *arrays, riffle_quantization *quantization)
{
    *quantization = (riffle_quantization){RIFFLE_PER_TENSOR, arrays[SCALE]};
    riffle_view quantized = arrays[QUANTIZED];
    quantized.quantization = quantization;
    return quantized;
}

static riffle_status calibrate(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_calibrate(stream, arrays[REALS], with_scale(arrays, &(riffle_quantization){0}),
                            NULL);
}

static riffle_status quantize(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_quantize(stream, arrays[REALS], with_scale(arrays, &(riffle_quantization){0}),
                           NULL);
}

static riffle_status dequantize(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_dequantize(stream, with_scale(arrays, &(riffle_quantization){0}), arrays[REALS],
                             NULL);
}

static bool is_calibrated(const riffle_view *arrays)
{
    const float *reals = arrays[REALS].data, *scale = arrays[SCALE].data;
    float greatest = 0;
    for (size_t i = 0; i < arrays[REALS].shape[0]; i++)
        greatest = reals[i] > greatest ? reals[i] : greatest;
    return fabsf(*scale * 127 - greatest) <= 1e-6F * greatest;
}

static bool is_within(const riffle_view *arrays, float steps)
{
    const float *reals = arrays[REALS].data, *scale = arrays[SCALE].data;
    const int8_t *quantized = arrays[QUANTIZED].data;
    int wrong = 0;
    for (size_t i = 0; i < arrays[REALS].shape[0]; i++)
        wrong |= !(fabsf((float)quantized[i] * *scale - reals[i]) <= steps * *scale);
    return !wrong;
}

static bool is_quantized(const riffle_view *arrays) { return is_within(arrays, 0.5F); }
static bool is_dequantized(const riffle_view *arrays) { return is_within(arrays, 0); }

static double number_at(const riffle_view *array, size_t index)
{
    if (array->type == RIFFLE_F32) return ((const float *)array->data)[index];
    if (array->type == RIFFLE_F64) return ((const double *)array->data)[index];
    return (double)key_at(array, index);
}

/* Allows for the rounding of f32. */
static bool is_near(double value, double exact) { return fabs(value - exact) <= 1e-5 * exact; }

static riffle_status add(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_add(stream, arrays[0], arrays[1], arrays[2], NULL);
}

static bool is_added(const riffle_view *arrays)
{
    for (size_t i = 0; i < arrays[0].shape[0]; i++)
        if (number_at(&arrays[0], i) + number_at(&arrays[1], i) != number_at(&arrays[2], i))
            return false;
    return true;
}

static riffle_status sum(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_sum(stream, arrays[0], arrays[1], NULL);
}

static riffle_status cumsum(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_cumsum(stream, arrays[0], arrays[1], NULL);
}

/* The output has the last of the running sums, or all of them. */
static bool is_summed(const riffle_view *arrays)
{
    size_t skipped = arrays[0].shape[0] - arrays[1].shape[0];
    double total = 0;
    for (size_t i = 0; i < arrays[0].shape[0]; i++) {
        total += number_at(&arrays[0], i);
        if (i >= skipped && !is_near(number_at(&arrays[1], i - skipped), total)) return false;
    }
    return true;
}

enum { SOURCE, PICKS, PICKED, LENGTH };

static riffle_status select_half(riffle_stream *stream, const riffle_view *arrays)
{
    riffle_view out = arrays[PICKED];
    out.length = &arrays[LENGTH];
    return riffle_select(stream, arrays[SOURCE], arrays[PICKS], out, NULL);
}

static bool is_selected(const riffle_view *arrays)
{
    const uint8_t *mask = arrays[PICKS].data;
    size_t count = 0, wrong = 0;
    for (size_t i = 0; i < arrays[SOURCE].shape[0]; count += mask[i++])
        wrong |= mask[i] & (key_at(&arrays[SOURCE], i) != key_at(&arrays[PICKED], count));
    return !wrong && key_at(&arrays[LENGTH], 0) == (int64_t)count;
}

static riffle_status take(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_take(stream, arrays[SOURCE], arrays[PICKS], arrays[PICKED], NULL);
}

static bool is_taken(const riffle_view *arrays)
{
    for (size_t i = 0; i < arrays[PICKS].shape[0]; i++)
        if (key_at(&arrays[SOURCE], (size_t)key_at(&arrays[PICKS], i)) !=
            key_at(&arrays[PICKED], i))
            return false;
    return true;
}

/* Keys are below a power of two, so dividing by the width of a bin is exact. */
enum { BINS = 256 };

static double bin_width(const riffle_view *keys)
{
    return ldexp(1, 8 * (int)keys->item_bytes - 2) / BINS;
}

static void shape_histogram(size_t count, riffle_view *arrays)
{
    (void)count;
    arrays[1].shape[0] = BINS;
}

static riffle_status histogram(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_histogram(stream, arrays[0], 0, BINS * bin_width(arrays), arrays[1], NULL);
}

static bool is_counted(const riffle_view *arrays)
{
    int64_t counts[BINS] = {0};
    double width = bin_width(arrays);
    for (size_t i = 0; i < arrays[0].shape[0]; i++)
        counts[min_size((size_t)(number_at(&arrays[0], i) / width), BINS - 1)]++;
    return memcmp(counts, arrays[1].data, sizeof counts) == 0;
}

enum { B, A, PRODUCT };

/* b is a square of about `count` elements, and a has as many rows as its array is long. */
static void shape_product(size_t count, riffle_view *arrays)
{
    size_t side = (size_t)sqrt((double)count), rows = arrays[A].shape[0];
    if (arrays[B].type == RIFFLE_I8) arrays[PRODUCT].type = RIFFLE_I32;
    for (size_t i = B; i <= PRODUCT; i++)
        arrays[i] = riffle_view_nd(arrays[i].type, NULL, 2, (size_t[]){i == B ? side : rows, side});
}

static riffle_status matmul(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_matmul(stream, arrays[A], arrays[B], arrays[PRODUCT], NULL);
}

/* Freivalds's check: a (b v) must equal the product times v. All of it is exact in doubles. */
static bool is_multiplied(const riffle_view *arrays)
{
    size_t side = arrays[B].shape[0];
    double *b_times_v = allocate_zeros(side, sizeof(double));
    for (size_t k = 0; k < side; k++)
        for (size_t j = 0; j < side; j++)
            b_times_v[k] += number_at(&arrays[B], k * side + j) * (double)(j + 1);
    bool right = true;
    for (size_t i = 0; i < arrays[A].shape[0]; i++) {
        double difference = 0;
        for (size_t j = 0; j < side; j++)
            difference += number_at(&arrays[A], i * side + j) * b_times_v[j] -
                          number_at(&arrays[PRODUCT], i * side + j) * (double)(j + 1);
        right &= difference == 0;
    }
    free(b_times_v);
    return right;
}

#define PRODUCT_OF(name, rows)                                                              \
    {                                                                                       \
        name, matmul, is_multiplied, {{SMALL_NUMBERS}, {SMALL_NUMBERS, 0, rows}, {OUTPUT}}, \
            .types = 1U << RIFFLE_F32 | 1U << RIFFLE_I8, .reshape = shape_product           \
    }

const workload number_workloads[] = {
    {"copy", copy, is_copied, {{RANDOM_KEYS}, {OUTPUT}}, ONLY_F32},
    {"calibrate",
     calibrate,
     is_calibrated,
     {{RANDOM_KEYS}, {OUTPUT, RIFFLE_I8}, {OUTPUT, 0, 1}},
     ONLY_F32},
    {"quantize",
     quantize,
     is_quantized,
     {{SMALL_NUMBERS}, {OUTPUT, RIFFLE_I8}, {SMALL_NUMBERS, 0, 1}},
     ONLY_F32},
    {"dequantize",
     dequantize,
     is_dequantized,
     {{OUTPUT}, {SMALL_NUMBERS, RIFFLE_I8}, {SMALL_NUMBERS, 0, 1}},
     ONLY_F32},
    {"add", add, is_added, {{SMALL_NUMBERS}, {SMALL_NUMBERS}, {OUTPUT}}, WIDE_NUMBERS},
    {"sum", sum, is_summed, {{SMALL_NUMBERS}, {OUTPUT, 0, 1}}, WIDE_NUMBERS},
    {"cumsum", cumsum, is_summed, {{SMALL_NUMBERS}, {OUTPUT}}, WIDE_NUMBERS},
    {"select",
     select_half,
     is_selected,
     {{RANDOM_KEYS}, {COIN_FLIPS, RIFFLE_BOOL}, {OUTPUT}, {OUTPUT, RIFFLE_I64, 1}}},
    {"take", take, is_taken, {{RANDOM_KEYS}, {POSITIONS, RIFFLE_I64}, {OUTPUT}}},
    {"histogram",
     histogram,
     is_counted,
     {{RANDOM_KEYS}, {OUTPUT, RIFFLE_I64}},
     WIDE_NUMBERS,
     .reshape = shape_histogram},
    PRODUCT_OF("matmul_1", 1),
    PRODUCT_OF("matmul_16", 16),
    PRODUCT_OF("matmul_256", 256),
    {0},
};
