#ifndef RIFFLE_KERNELS_QUANTIZE_H
#define RIFFLE_KERNELS_QUANTIZE_H

#include "backend/cpu/kernels.h"
#include "backend/cpu/simd/simd.h"

void VERSIONED(widen_range)(const riffle_quantized_line *line);
bool VERSIONED(quantize)(const riffle_quantized_line *line);
void VERSIONED(dequantize)(const riffle_quantized_line *line);

#endif
