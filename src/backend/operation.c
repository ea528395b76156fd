#include "backend/operation.h"

const riffle_signature riffle_signatures[RIFFLE_OP_COUNT] = {
    [RIFFLE_OP_COPY] = {"copy", 0, {0}},
    [RIFFLE_OP_MERGE] = {"merge", 3, {"key_bytes", "value_bytes", "size_class"}},
};
