#include "backend/operation.h"

const riffle_signature riffle_signatures[RIFFLE_OP_COUNT] = {
    [RIFFLE_OP_COPY] = {"copy", 0},
    [RIFFLE_OP_MATMUL] = {"matmul", 2, {{"element_bytes", 1, 4}, {"rows", 0, 512}}},
    [RIFFLE_OP_MERGE] = {"merge",
                         3,
                         {{"key_bytes", 1, 4}, {"value_bytes", 0, 0}, {"size_class", 0, 20}}},
    [RIFFLE_OP_SORT] = {"sort",
                        3,
                        {{"key_bytes", 1, 4}, {"value_bytes", 0, 0}, {"size_class", 0, 20}}},
    [RIFFLE_OP_TOP_K] = {"top_k", 3, {{"key_bytes", 1, 4}, {"k", 1, 10}, {"size_class", 0, 20}}},
    [RIFFLE_OP_CALIBRATE] = {"calibrate", 2, {{"element_bytes", 1, 4}, {"size_class", 0, 20}}},
    [RIFFLE_OP_QUANTIZE] = {"quantize", 2, {{"element_bytes", 1, 4}, {"size_class", 0, 20}}},
    [RIFFLE_OP_DEQUANTIZE] = {"dequantize", 2, {{"element_bytes", 1, 4}, {"size_class", 0, 20}}},
    [RIFFLE_OP_ELEMENTWISE] = {"elementwise", 2, {{"element_bytes", 1, 4}, {"size_class", 0, 20}}},
    [RIFFLE_OP_REDUCE] = {"reduce", 2, {{"element_bytes", 1, 4}, {"size_class", 0, 20}}},
    [RIFFLE_OP_SCAN] = {"scan", 2, {{"element_bytes", 1, 4}, {"size_class", 0, 20}}},
    [RIFFLE_OP_SELECT] = {"select", 2, {{"element_bytes", 1, 4}, {"size_class", 0, 20}}},
    [RIFFLE_OP_TAKE] = {"take", 2, {{"element_bytes", 1, 4}, {"size_class", 0, 20}}},
    [RIFFLE_OP_HISTOGRAM] = {"histogram", 2, {{"element_bytes", 1, 4}, {"size_class", 0, 20}}},
    [RIFFLE_OP_USER] = {"launch", 0},
    [RIFFLE_OP_FUSED] = {"fused", 2, {{"element_bytes", 1, 4}, {"size_class", 0, 20}}},
};
