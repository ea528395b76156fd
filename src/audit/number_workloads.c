/* The workloads that copy numbers or compute with them. */
#include "audit/workloads.h"

#include <math.h>

#define ONLY_F32 .types = 1U << RIFFLE_F32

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
    {0},
};
