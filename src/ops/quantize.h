#ifndef RIFFLE_OPS_QUANTIZE_H
#define RIFFLE_OPS_QUANTIZE_H

#include "ops/call.h"

#include <riffle/quantize.h>

/* Whether the types, axis and counts of the parameters fit `q`, which is well formed. */
riffle_status riffle_check_quantization(const char *operation, const riffle_view *q,
                                        const riffle_quantization *parameters);

#endif
