/* What arithmetic.cl needs for all types. The CPU compiles both files as C, so that each rule of
 * arithmetic is written once. */

typedef short i16;
typedef int i32;
typedef float f32;
typedef i64 time64;
typedef u16 f16;
typedef u16 bf16;

#define JOIN_TOKENS(a, b) a##b
#define JOIN(a, b) JOIN_TOKENS(a, b)

#define UNSIGNED_KIND 0
#define SIGNED_KIND 1
#define FLOAT_KIND 2
#define TIME_KIND 3

#define HIGHEST_SIGNED(bits) ((i64)(~(u64)0 >> (65 - (bits))))
#define LOWEST_SIGNED(bits) (-HIGHEST_SIGNED(bits) - 1)
#define HIGHEST_UNSIGNED(bits) (~(u64)0 >> (64 - (bits)))

/* From a float to an integer. The highest integer may round up, to the first float past it. */
#define SATURATE(Real, x, Integer, lowest, highest) \
    ((x) >= (Real)(highest) ? (Integer)(highest)    \
     : (x) > (Real)(lowest) ? (Integer)(x)          \
     : (x) == (x)           ? (Integer)(lowest)     \
                            : (Integer)0)
#define TO_SIGNED(Real, x, bits) \
    SATURATE(Real, x, JOIN(i, bits), LOWEST_SIGNED(bits), HIGHEST_SIGNED(bits))
#define TO_UNSIGNED(Real, x, bits) SATURATE(Real, x, JOIN(u, bits), 0, HIGHEST_UNSIGNED(bits))

/* Hardware differs in the NaNs that it makes. */
FUNCTION f32 f32_settle(f32 x) { return x == x ? x : BITS_FLOAT(0x7FC00000U); }

FUNCTION f32 f32_of_bf16(bf16 x) { return f32_settle(BITS_FLOAT((u32)x << 16)); }

FUNCTION bf16 bf16_of_f32(f32 x)
{
    u32 bits = FLOAT_BITS(f32_settle(x));
    return (bf16)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

FUNCTION f32 f32_of_f16(f16 x)
{
    u32 sign = (u32)(x & 0x8000) << 16, magnitude = x & 0x7FFFU;
    u32 normal = (magnitude << 13) + ((127U - 15) << 23);
    u32 subnormal = FLOAT_BITS((f32)(i32)magnitude * 0x1p-24F);
    u32 bits = magnitude < 0x400 ? subnormal : magnitude < 0x7C00 ? normal : 0x7F800000U;
    return BITS_FLOAT(magnitude > 0x7C00 ? 0x7FC00000U : sign | bits);
}

FUNCTION f16 f16_of_f32(f32 x)
{
    u32 sign = FLOAT_BITS(x) >> 16 & 0x8000, magnitude = FLOAT_BITS(x) & 0x7FFFFFFFU;
    u32 normal = (magnitude - ((127U - 15) << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    /* Beside one half, a unit in the last place is that of a subnormal f16. */
    u32 subnormal = FLOAT_BITS(BITS_FLOAT(magnitude) + 0.5F) - FLOAT_BITS(0.5F);
    u32 bits = magnitude < (127U - 14) << 23 ? subnormal : normal < 0x7C00 ? normal : 0x7C00;
    return (f16)(magnitude > 0x7F800000U ? 0x7E00 : sign | bits);
}

/* Correctly rounded. Where division is not, neither is the device's own root; the signs of two
 * exact remainders then say whether a neighbour is nearer. */
FUNCTION f32 square_root(f32 x)
{
#ifdef INEXACT_DIVISION
    f32 scale = x < 0x1p-64F ? 0x1p32F : 1;
    x *= scale * scale;
    f32 root = sqrt(x);
    if (!isnormal(root)) return root;
    root += fma(-root, root, x) / (2 * root);
    f32 below = BITS_FLOAT(FLOAT_BITS(root) - 1), above = BITS_FLOAT(FLOAT_BITS(root) + 1);
    root = fma(-below, root, x) <= 0 ? below : fma(-above, root, x) > 0 ? above : root;
    return scale == 1 ? root : root * 0x1p-32F;
#else
    return SQRT_FLOAT(x);
#endif
}

#ifdef HAS_DOUBLES

typedef double f64;

FUNCTION f64 f64_settle(f64 x) { return x == x ? x : BITS_DOUBLE((u64)0x7FF8 << 48); }

/* The bin of x, or `count` if it has none. The estimate is off by less than half a bin, so only
 * the nearest edge need be looked at. The parameters are those of riffle_bins. */
FUNCTION u32 bin_of(f64 x, f64 low, f64 high, f64 step, f64 scale, bool narrow_product,
                    bool narrow_edge, f64 count)
{
    f64 nearest = (x - low) * scale + 0x1.8p52 - 0x1.8p52;
    f64 product = narrow_product ? (f32)(nearest * step) : nearest * step;
    f64 edge = narrow_edge ? (f32)(product + low) : product + low;
    f64 bin = x < edge ? nearest - 1 : nearest;
    f64 first = narrow_edge ? (f32)low : low;
    bin = bin < count ? bin : count - 1;
    bin = x >= first ? bin : count;
    return (u32)(i32)(x <= high ? bin : count);
}

#endif
