/* Lets the CPU compile the parts of gpu/kernels/ that it shares, from numbers.cl on. */
#ifndef RIFFLE_CPU_DIALECT_H
#define RIFFLE_CPU_DIALECT_H

#include "base/common.h"

typedef int8_t i8;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef int64_t i64;
typedef uint64_t u64;

#define FUNCTION ALWAYS_INLINE __attribute__((unused))
#define GLOBAL
#define HAS_DOUBLES
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define REINTERPRET(From, To, x) \
    ((union {                    \
         From from;              \
         To to;                  \
     }){x}                       \
         .to)
#define FLOAT_BITS(x) REINTERPRET(float, u32, x)
#define BITS_FLOAT(x) REINTERPRET(u32, float, x)
#define DOUBLE_BITS(x) REINTERPRET(double, u64, x)
#define BITS_DOUBLE(x) REINTERPRET(u64, double, x)
#define SQRT_FLOAT __builtin_sqrtf
#define SQRT_DOUBLE __builtin_sqrt
FUNCTION float divide(float a, float b) { return a / b; }

#include "backend/gpu/kernels/numbers.cl"

#endif
