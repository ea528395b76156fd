/* Quantization of one line, as plain loops that the compiler vectorizes. int8 is handled as uint8
 * with its top bit flipped. */
#include "quantize.h"

#if LANE_BITS >= 32

/* Adding ROUNDER to a small number rounds it half to even, and leaves it in the low bits. */
#if LANE_BITS == 32
typedef float real;
#define ROUNDER 0x1.8p23F
#else
typedef double real;
#define ROUNDER 0x1.8p52
#endif

/* Callers owe no alignment. */
typedef real loose_real __attribute__((aligned(1)));
typedef float loose_float __attribute__((aligned(1)));

ALWAYS_INLINE uint32_t float_bits(real number)
{
    float rounded = (float)number;
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    return bits;
}

/* As a signed integer, a float's bits are greatest for the highest; as an unsigned one, for the
 * lowest. NaNs exceed both, and integer maxima vectorize. */
void VERSIONED(widen_range)(const riffle_quantized_line *line)
{
    const loose_real *restrict x = (const loose_real *)line->x;
    int32_t *restrict highest = line->highest, high = *highest;
    uint32_t *restrict lowest = line->lowest, low = *lowest;
    size_t count = line->count;
    if (line->varying) {
        for (size_t i = 0; i < count; i++) {
            uint32_t bits = float_bits(x[i]);
            highest[i] = (int32_t)bits > highest[i] ? (int32_t)bits : highest[i];
            lowest[i] = bits > lowest[i] ? bits : lowest[i];
        }
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = float_bits(x[i]);
        high = (int32_t)bits > high ? (int32_t)bits : high;
        low = bits > low ? bits : low;
    }
    *highest = high;
    *lowest = low;
}

ALWAYS_INLINE bool quantize_as(const loose_real *restrict x, uint8_t *restrict q,
                               const loose_float *restrict scales,
                               const uint8_t *restrict zero_points, uint8_t flip, size_t count,
                               size_t step)
{
    lane nan = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t zero_point = zero_points[i * step] ^ flip;
        real steps = x[i] / scales[i * step], low = (real)-zero_point,
             high = (real)(255 - zero_point);
        nan |= -(lane)(steps != steps);
        steps = steps > low ? steps : low;
        steps = (steps < high ? steps : high) + ROUNDER;
        lane bits;
        memcpy(&bits, &steps, sizeof bits);
        q[i] = (uint8_t)(((uint8_t)bits + (uint8_t)zero_point) ^ flip);
    }
    return !nan;
}

bool VERSIONED(quantize)(const riffle_quantized_line *line)
{
    const loose_real *x = (const loose_real *)line->x;
    const loose_float *scales = (const loose_float *)line->scales;
    return line->varying
               ? quantize_as(x, line->q, scales, line->zero_points, line->flip, line->count, 1)
               : quantize_as(x, line->q, scales, line->zero_points, line->flip, line->count, 0);
}

ALWAYS_INLINE void dequantize_as(loose_real *restrict x, const uint8_t *restrict q,
                                 const loose_float *restrict scales,
                                 const uint8_t *restrict zero_points, uint8_t flip, size_t count,
                                 size_t step)
{
    for (size_t i = 0; i < count; i++)
        x[i] = (real)((uint8_t)(q[i] ^ flip) - (uint8_t)(zero_points[i * step] ^ flip)) *
               scales[i * step];
}

void VERSIONED(dequantize)(const riffle_quantized_line *line)
{
    loose_real *x = (loose_real *)line->x;
    const loose_float *scales = (const loose_float *)line->scales;
    if (line->varying)
        dequantize_as(x, line->q, scales, line->zero_points, line->flip, line->count, 1);
    else
        dequantize_as(x, line->q, scales, line->zero_points, line->flip, line->count, 0);
}

#endif
