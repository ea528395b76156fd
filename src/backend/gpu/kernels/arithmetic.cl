/* The functions of one type, named as in f32_add. Whoever includes this defines NUMBER, its BITS
 * and its KIND. They have no branches, so that loops over them vectorize. */

#define NAMED(name) JOIN(NUMBER, _##name)
#define UNSIGNED JOIN(u, BITS)
#define SIGNED JOIN(i, BITS)
#define TOP_KEY ((SIGNED)HIGHEST_SIGNED(BITS))
#define SIGN_BIT ((SIGNED)LOWEST_SIGNED(BITS))

#if KIND == TIME_KIND
#define UNLESS_MISSING(a, b, missing, result) \
    ((((a) == SIGN_BIT) | ((b) == SIGN_BIT)) ? (missing) : (result))
#else
#define UNLESS_MISSING(a, b, missing, result) (result)
#endif

FUNCTION u8 NAMED(equal)(NUMBER a, NUMBER b) { return UNLESS_MISSING(a, b, 0, a == b); }
FUNCTION u8 NAMED(not_equal)(NUMBER a, NUMBER b) { return UNLESS_MISSING(a, b, 1, a != b); }
FUNCTION u8 NAMED(less)(NUMBER a, NUMBER b) { return UNLESS_MISSING(a, b, 0, a < b); }
FUNCTION u8 NAMED(less_equal)(NUMBER a, NUMBER b) { return UNLESS_MISSING(a, b, 0, a <= b); }

FUNCTION u8 NAMED(both)(NUMBER a, NUMBER b) { return (a != 0) & (b != 0); }
FUNCTION u8 NAMED(either)(NUMBER a, NUMBER b) { return (a != 0) | (b != 0); }
FUNCTION u8 NAMED(one_of)(NUMBER a, NUMBER b) { return (a != 0) ^ (b != 0); }

/* Of the keys of some numbers, the greatest is that of their maximum, or with a `flip` of -1, of
 * their minimum. NaN and NaT have the greatest of all. `tie` gives -0 the key of +0. */
FUNCTION SIGNED NAMED(key)(NUMBER x, SIGNED flip, bool tie);
FUNCTION NUMBER NAMED(of_key)(SIGNED key, SIGNED flip);

#if KIND != FLOAT_KIND

/* Unsigned, so that it wraps, and too wide to be promoted to a signed type. */
#if BITS == 64
#define WRAPPING u64
#else
#define WRAPPING u32
#endif

FUNCTION NUMBER NAMED(add)(NUMBER a, NUMBER b)
{
    return (NUMBER)UNLESS_MISSING(a, b, (WRAPPING)SIGN_BIT, (WRAPPING)a + (WRAPPING)b);
}

FUNCTION NUMBER NAMED(subtract)(NUMBER a, NUMBER b)
{
    return (NUMBER)UNLESS_MISSING(a, b, (WRAPPING)SIGN_BIT, (WRAPPING)a - (WRAPPING)b);
}

FUNCTION NUMBER NAMED(multiply)(NUMBER a, NUMBER b) { return (NUMBER)((WRAPPING)a * (WRAPPING)b); }
FUNCTION NUMBER NAMED(negate)(NUMBER x) { return (NUMBER)(0 - (WRAPPING)x); }
FUNCTION NUMBER NAMED(minimum)(NUMBER a, NUMBER b) { return (NUMBER)(a < b ? a : b); }

FUNCTION NUMBER NAMED(maximum)(NUMBER a, NUMBER b)
{
    return (NUMBER)UNLESS_MISSING(a, b, SIGN_BIT, a > b ? a : b);
}

/* Vectors divide only floats, whose quotient truncates rightly if they hold the integers exactly.
 */
#if defined(DIVIDES_IN_VECTORS) && BITS <= 16
#define QUOTIENT(a, b) (i32)((f32)(a) / (f32)(b))
#elif defined(DIVIDES_IN_VECTORS) && BITS == 32
#define QUOTIENT(a, b) ((f64)(a) / (f64)(b))
#elif defined(DIVIDES_IN_VECTORS) && defined(__AVX512DQ__)
#if KIND == UNSIGNED_KIND
/* The inverse is low by more than all roundings, so neither estimate is ever high. The first is
 * within 2^16 of the quotient, and the second within 1 of what remains. */
FUNCTION u64 quotient_by_floats(u64 a, u64 b)
{
    f64 inverse = (1 - 0x1p-50) / (f64)b;
    u64 first = (u64)((f64)a * inverse), rest = a - first * b, second = (u64)((f64)rest * inverse);
    return first + second + (rest - second * b >= b);
}
#define QUOTIENT quotient_by_floats
#else
#define MAGNITUDE(x) ((x) < 0 ? 0 - (u64)(x) : (u64)(x))
#define QUOTIENT(a, b) \
    (quotient_by_floats(MAGNITUDE(a), MAGNITUDE(b)) * (u64)(((a) ^ (b)) >> 63 | 1))
#endif
#else
#define QUOTIENT(a, b) ((a) / (b))
#endif

#if KIND == UNSIGNED_KIND
FUNCTION NUMBER NAMED(abs)(NUMBER x) { return x; }
FUNCTION NUMBER NAMED(divide)(NUMBER a, NUMBER b)
{
    return (NUMBER)QUOTIENT(b ? a : 0, b | (b == 0));
}
#else
FUNCTION NUMBER NAMED(abs)(NUMBER x) { return (NUMBER)(x < 0 ? NAMED(negate)(x) : x); }

FUNCTION NUMBER NAMED(divide)(NUMBER a, NUMBER b)
{
    /* By 0 or -1, the product is the quotient. */
    NUMBER is_special = (NUMBER) - ((b == 0) | (b == -1)),
           divisor = (NUMBER)((b & ~is_special) - is_special);
    NUMBER quotient = (NUMBER)QUOTIENT(a, divisor);
    quotient = (NUMBER)(quotient - (((NUMBER)(quotient * divisor) != a) & ((a ^ b) < 0)));
    return (NUMBER)((quotient & ~is_special) | (NAMED(multiply)(a, b) & is_special));
}
#endif

#if KIND == UNSIGNED_KIND
#define KEY_BIAS SIGN_BIT
#elif KIND == TIME_KIND
#define KEY_BIAS (~flip) /* takes NaT around to the top */
#else
#define KEY_BIAS 0
#endif

FUNCTION SIGNED NAMED(key)(NUMBER x, SIGNED flip, bool tie)
{
    (void)tie;
    return (SIGNED)(((WRAPPING)x + (WRAPPING)KEY_BIAS) ^ (WRAPPING)flip);
}

FUNCTION NUMBER NAMED(of_key)(SIGNED key, SIGNED flip)
{
    return (NUMBER)((WRAPPING)(key ^ flip) - (WRAPPING)KEY_BIAS);
}

#undef QUOTIENT
#undef KEY_BIAS
#undef WRAPPING

#else

/* ROUNDER, added to a small number, rounds it to an integer and leaves that in the low bits. The
 * high part of ln 2 is short enough that its product with an exponent is exact. */
#if BITS == 32
#define REAL(digits) digits##F
#define BITS_OF FLOAT_BITS
#define OF_BITS BITS_FLOAT
#define FRACTION_BITS 23
#define EXPONENT_BIAS 127
#define ROUNDER 0x1.8p23F
#define LN2_HIGH 0x1.62e4p-1F
#define LN2_LOW 1.4286068203094173e-6F
#define RATIO divide
FUNCTION f32 f32_divide(f32 a, f32 b) { return f32_settle(divide(a, b)); }
FUNCTION f32 f32_sqrt(f32 x) { return f32_settle(square_root(x)); }
#else
#define REAL(digits) digits
#define BITS_OF DOUBLE_BITS
#define OF_BITS BITS_DOUBLE
#define FRACTION_BITS 52
#define EXPONENT_BIAS 1023
#define ROUNDER 0x1.8p52
#define LN2_HIGH 0x1.62e42fep-1
#define LN2_LOW 1.8206359985041462e-09
#define RATIO(a, b) ((a) / (b))
FUNCTION f64 f64_divide(f64 a, f64 b) { return f64_settle(a / b); }
FUNCTION f64 f64_sqrt(f64 x) { return f64_settle(SQRT_DOUBLE(x)); }

/* Rounds to the odd neighbour, after which rounding to fewer bits is as if done at once. */
FUNCTION f32 f64_narrow(f64 x)
{
    f32 nearest = f32_settle((f32)x);
    u32 too_far = x < 0 ? nearest < x : nearest > x, inexact = (nearest < x) | (nearest > x);
    return BITS_FLOAT((FLOAT_BITS(nearest) - too_far) | inexact);
}
#endif

#define POWER_OF_TWO(exponent) OF_BITS((UNSIGNED)((exponent) + EXPONENT_BIAS) << FRACTION_BITS)
#define REAL_INFINITY POWER_OF_TWO(EXPONENT_BIAS + 1)
#define REAL_NAN NAMED(settle)(OF_BITS(TOP_KEY))

FUNCTION NUMBER NAMED(add)(NUMBER a, NUMBER b) { return NAMED(settle)(a + b); }
FUNCTION NUMBER NAMED(subtract)(NUMBER a, NUMBER b) { return NAMED(settle)(a - b); }
FUNCTION NUMBER NAMED(multiply)(NUMBER a, NUMBER b) { return NAMED(settle)(a * b); }
FUNCTION NUMBER NAMED(negate)(NUMBER x) { return OF_BITS(BITS_OF(x) ^ (UNSIGNED)SIGN_BIT); }
FUNCTION NUMBER NAMED(abs)(NUMBER x) { return OF_BITS(BITS_OF(x) & TOP_KEY); }

/* Each choice falls to another side for equal or unordered numbers, so their bits can be joined. */
FUNCTION NUMBER NAMED(minimum)(NUMBER a, NUMBER b)
{
    return NAMED(settle)(OF_BITS(BITS_OF(a < b ? a : b) | BITS_OF(b < a ? b : a)));
}

FUNCTION NUMBER NAMED(maximum)(NUMBER a, NUMBER b)
{
    UNSIGNED first = BITS_OF(a > b ? a : b), second = BITS_OF(b > a ? b : a);
    return NAMED(settle)(OF_BITS((first | second) ^ ((first ^ second) & (UNSIGNED)SIGN_BIT)));
}

FUNCTION SIGNED NAMED(key)(NUMBER x, SIGNED flip, bool tie)
{
    SIGNED bits = (SIGNED)BITS_OF(x), negative = bits >> (BITS - 1);
    SIGNED key = ((bits & TOP_KEY) ^ negative) - (tie ? negative : 0);
    SIGNED missing = -(SIGNED)(x != x);
    return ((key ^ flip) & ~missing) | (TOP_KEY & missing);
}

FUNCTION NUMBER NAMED(of_key)(SIGNED key, SIGNED flip)
{
    key ^= flip;
    return NAMED(settle)(OF_BITS((UNSIGNED)(key < 0 ? key ^ TOP_KEY : key)));
}

/* The next two functions come in halves, which the CPU runs on different elements at once. */
typedef struct {
    NUMBER n, fraction, ratio;
} NAMED(parts);

/* e^x = 2^n e^r, with the polynomial of least greatest error for the small r. */
FUNCTION NAMED(parts) NAMED(split_exp)(NUMBER x)
{
    /* So far out that the factors of 2^n are 0, which is quicker than a product that underflows. */
    const NUMBER limit = 2 * EXPONENT_BIAS * LN2_HIGH;
    NUMBER within = x < -limit ? -limit : x > limit ? limit : x;
    NUMBER rounded = within * REAL(1.4426950408889634) + ROUNDER, n = rounded - ROUNDER;
    NAMED(parts) parts = {rounded, within - n * LN2_HIGH - n * LN2_LOW, 0};
    return parts;
}

FUNCTION NUMBER NAMED(join_exp)(NAMED(parts) parts)
{
    NUMBER r = parts.fraction, r2 = r * r, r4 = r2 * r2;
    /* In pairs of terms, which need not wait for each other. */
#if BITS == 32
    NUMBER series = (0.49999994F + r * 0.1666652F) + r2 * (0.041668393F + r * 0.008368781F) +
                    r4 * 0.0013814502F;
#else
    NUMBER series = (0.5000000000000011 + r * 0.1666666666666641) +
                    r2 * (0.04166666666652917 + r * 0.008333333333495565) +
                    r4 * ((0.0013888888943927279 + r * 1.9841269504922805e-4) +
                          r2 * (2.480149275823578e-5 + r * 2.7557587178703823e-6) +
                          r4 * (2.763038016889666e-7 + r * 2.5000023684114236e-8));
#endif
    series = 1 + (r + r2 * series);
    /* In two factors, since 2^n itself may be out of range. */
    UNSIGNED exponent = BITS_OF(parts.n) - BITS_OF(ROUNDER);
    UNSIGNED part = ((exponent + 2 * EXPONENT_BIAS) >> 1) - EXPONENT_BIAS;
    return NAMED(settle)(series * POWER_OF_TWO(part) * POWER_OF_TWO(exponent - part));
}

/* ln x = n ln 2 + ln(1 + f), and ln(1 + f) is twice the inverse hyperbolic tangent of s. */
FUNCTION NAMED(parts) NAMED(split_log)(NUMBER x)
{
    UNSIGNED scaling = -(UNSIGNED)(x < POWER_OF_TWO(1 - EXPONENT_BIAS)) & BITS;
    UNSIGNED bits = BITS_OF(x * POWER_OF_TWO(scaling));
    UNSIGNED biased =
        (bits + BITS_OF(REAL(1.0)) - BITS_OF(REAL(0.7071067811865476))) >> FRACTION_BITS;
    NUMBER n = OF_BITS(BITS_OF(ROUNDER) + biased - scaling) - (ROUNDER + EXPONENT_BIAS);
    NUMBER f = OF_BITS(bits - ((biased - EXPONENT_BIAS) << FRACTION_BITS)) - 1;
    /* Both parts of ln 2 are positive, so an n that is not finite becomes the result. */
    n = x < REAL_INFINITY ? n : x;
    NUMBER least = x == 0 ? -REAL_INFINITY : REAL_NAN;
    NAMED(parts) parts = {x > 0 ? n : least, f, RATIO(f, 2 + f)};
    return parts;
}

FUNCTION NUMBER NAMED(join_log)(NAMED(parts) parts)
{
    NUMBER n = parts.n, f = parts.fraction, s = parts.ratio, z = s * s, z2 = z * z;
#if BITS == 32
    NUMBER series = (0.66666776F + z * 0.39977536F) + z2 * 0.29871878F;
#else
    NUMBER series =
        (0.6666666666666734 + z * 0.3999999999941429) +
        z2 * (0.2857142874248149 + z * 0.22222198562827766) +
        z2 * z2 * ((0.1818356490038252 + z * 0.15314034975607152) + z2 * 0.1479611407339193);
#endif
    return NAMED(settle)(n * LN2_HIGH + (f - (s * (f - z * series) - n * LN2_LOW)));
}

FUNCTION NUMBER NAMED(exp)(NUMBER x) { return NAMED(join_exp)(NAMED(split_exp)(x)); }
FUNCTION NUMBER NAMED(log)(NUMBER x) { return NAMED(join_log)(NAMED(split_log)(x)); }

#undef REAL

#undef BITS_OF
#undef OF_BITS
#undef FRACTION_BITS
#undef EXPONENT_BIAS
#undef ROUNDER
#undef LN2_HIGH
#undef LN2_LOW
#undef RATIO

#endif

#undef UNLESS_MISSING
