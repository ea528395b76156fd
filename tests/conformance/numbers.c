#include "numbers.h"

bool is_float(riffle_type type) { return type >= RIFFLE_F16 && type <= RIFFLE_F64; }
bool is_integer(riffle_type type) { return type >= RIFFLE_U8 && type <= RIFFLE_I64; }

static bool has_sign(riffle_type type) { return strchr("it", riffle_type_name(type)[0]); }
static int bits_of(riffle_type type)
{
    size_t bytes = riffle_type_bytes(type);
    return bytes == 1 ? 8 : bytes == 2 ? 16 : bytes == 4 ? 32 : 64;
}

static int fraction_bits(riffle_type type)
{
    return type == RIFFLE_F16 ? 10 : type == RIFFLE_BF16 ? 7 : type == RIFFLE_F32 ? 23 : 52;
}

static int highest_exponent(riffle_type type)
{
    return type == RIFFLE_F16 ? 15 : type == RIFFLE_F64 ? 1023 : 127;
}

number highest_of(riffle_type type)
{
    return is_float(type)        ? INFINITY
           : type == RIFFLE_BOOL ? 1
                                 : ldexpl(1, bits_of(type) - has_sign(type)) - 1;
}

number lowest_of(riffle_type type)
{
    return is_float(type) || has_sign(type) ? -highest_of(type) - (type != RIFFLE_TIME64) : 0;
}

number wrapped_to(riffle_type type, uint64_t bits)
{
    number x = (number)(bits & UINT64_MAX >> (64 - bits_of(type)));
    if (has_sign(type) && x > highest_of(type)) x -= ldexpl(1, bits_of(type));
    return type == RIFFLE_TIME64 && x < lowest_of(type) ? NAN : x;
}

uint64_t low_bits(number x) { return x < 0 ? -(uint64_t)-x : (uint64_t)x; }

number number_at(riffle_type type, const void *array, size_t index)
{
    uint64_t bits = 0;
    memcpy(&bits, (const char *)array + index * riffle_type_bytes(type), riffle_type_bytes(type));
    if (!is_float(type)) return wrapped_to(type, bits);
    int shift = fraction_bits(type), bias = highest_exponent(type);
    int exponent = (int)(bits >> shift) & (2 * bias + 1);
    uint64_t one = (uint64_t)1 << shift, fraction = bits & (one - 1);
    number magnitude = exponent > 2 * bias ? (fraction ? NAN : INFINITY)
                       : exponent ? ldexpl((number)(one + fraction), exponent - bias - shift)
                                  : ldexpl((number)fraction, 1 - bias - shift);
    return bits >> (bits_of(type) - 1) ? -magnitude : magnitude;
}

number ulp_of(riffle_type type, number x)
{
    int exponent = x == 0 || !isfinite(x) ? INT16_MIN : ilogbl(x),
        least = 1 - highest_exponent(type);
    return ldexpl(1, (exponent > least ? exponent : least) - fraction_bits(type));
}

number rounded_to(riffle_type type, number x)
{
    if (!isfinite(x)) return x;
    x = rintl(x / ulp_of(type, x)) * ulp_of(type, x);
    return fabsl(x) < ldexpl(1, highest_exponent(type) + 1) ? x : copysignl(INFINITY, x);
}

bool same_number(number a, number b)
{
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

void *mixed_numbers(riffle_type type, size_t count)
{
    size_t bytes = riffle_type_bytes(type);
    char *mixed = random_keys(type, ANY_BITS, count);
    const char *others[] = {random_keys(type, EXTREMES, count), random_keys(type, NARROW, count)};
    for (size_t i = 0; i < count; i++) {
        size_t choice = random_below(4);
        if (choice < 2) memcpy(mixed + i * bytes, others[choice] + i * bytes, bytes);
        if (choice != 2 || type == RIFFLE_BOOL) continue;
        uint64_t small = random_below(9) - 4;
        if (is_float(type)) {
            int shift = fraction_bits(type);
            small = ((uint64_t)highest_exponent(type) + random_below(16) - 6) << shift |
                    random_bits() >> (64 - shift) | random_below(2) << (bits_of(type) - 1);
        }
        memcpy(mixed + i * bytes, &small, bytes);
    }
    return mixed;
}

bool is_sampled(riffle_type type, size_t count)
{
    static size_t rotation;
    if (type == RIFFLE_BOOL) rotation = random_below(RIFFLE_TIME64);
    size_t place = (5 * (size_t)type + rotation) % RIFFLE_TIME64;
    return on_cpu || place * 100 < count * effort;
}

const char *random_parameters(void)
{
    if (on_cpu) CHECK_OK(riffle_set_threads(1 + (int)random_below(5)));
    return random_below(2) ? NULL : on_cpu ? "thread_bytes=64" : "block_size=32";
}
