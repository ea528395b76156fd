#include "reference.h"

#include <math.h>

ordering next_ordering(void)
{
    static int turn;
    return (ordering){(riffle_type)(RIFFLE_BOOL + turn++ % RIFFLE_TIME64), random_below(2)};
}

typedef struct key_value {
    bool last;
    double real;
    int64_t high, low; /* halves of an integer, so that u64 and i64 both fit */
    int64_t index;
} key_value;

static double half_value(unsigned bits)
{
    unsigned exponent = bits >> 10 & 31, fraction = bits & 1023;
    double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent     ? ldexp(1024 + fraction, (int)exponent - 25)
                                      : ldexp(fraction, -24);
    return bits >> 15 ? -magnitude : magnitude;
}

static key_value value_of(ordering order, const void *key)
{
    union {
        uint64_t u64;
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
        float f32;
        double f64;
    } bits = {0};
    memcpy(&bits, key, riffle_type_bytes(order.type));
    key_value value = {0};
    switch (order.type) {
    case RIFFLE_I8: value.high = (int64_t)bits.i8; break;
    case RIFFLE_I16: value.high = bits.i16; break;
    case RIFFLE_I32: value.high = bits.i32; break;
    case RIFFLE_I64:
    case RIFFLE_TIME64: value.high = bits.i64; break;
    case RIFFLE_F16: value.real = half_value((unsigned)bits.u64); break;
    case RIFFLE_BF16: bits.u64 <<= 16, value.real = bits.f32; break;
    case RIFFLE_F32: value.real = bits.f32; break;
    case RIFFLE_F64: value.real = bits.f64; break;
    default: value.high = (int64_t)(bits.u64 >> 32), value.low = (int64_t)(bits.u64 & UINT32_MAX);
    }
    value.last = isnan(value.real) || (order.type == RIFFLE_TIME64 && bits.i64 == INT64_MIN);
    return value;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_values(const key_value *a, const key_value *b, bool descending)
{
    if (a->last || b->last) return a->last - b->last;
    int ascending = a->real != b->real   ? COMPARE(a->real, b->real)
                    : a->high != b->high ? COMPARE(a->high, b->high)
                                         : COMPARE(a->low, b->low);
    return descending ? -ascending : ascending;
}

int compare_keys(ordering order, const void *a, const void *b)
{
    key_value first = value_of(order, a), second = value_of(order, b);
    return compare_values(&first, &second, order.descending);
}

static int compare_stably(const void *first, const void *second, void *descending)
{
    const key_value *a = first, *b = second;
    int result = compare_values(a, b, *(bool *)descending);
    return result ? result : COMPARE(a->index, b->index);
}

int64_t *stable_argsort(ordering order, const void *keys, size_t count)
{
    key_value *values = host_bytes(count * sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i] = value_of(order, (const char *)keys + i * riffle_type_bytes(order.type));
        values[i].index = (int64_t)i;
    }
    qsort_r(values, count, sizeof *values, compare_stably, &order.descending);
    int64_t *indices = host_bytes(count * sizeof *indices);
    for (size_t i = 0; i < count; i++)
        indices[i] = values[i].index;
    return indices;
}

void *gather(const void *items, size_t item_bytes, const int64_t *indices, size_t count)
{
    char *result = host_bytes(count * item_bytes);
    for (size_t i = 0; i < count; i++)
        memcpy(result + i * item_bytes, (const char *)items + (size_t)indices[i] * item_bytes,
               item_bytes);
    return result;
}

void sort_keys(ordering order, void *keys, size_t count)
{
    size_t bytes = riffle_type_bytes(order.type);
    memcpy(keys, gather(keys, bytes, stable_argsort(order, keys, count), count), count * bytes);
}

/* Zeros, infinities, NaNs, NaT and the ends of the integers, with their neighbours. */
static uint64_t extreme_bits(riffle_type type)
{
    uint64_t sign = (uint64_t)1 << (8 * riffle_type_bytes(type) - 1);
    uint64_t infinity = type == RIFFLE_F16    ? 0x7C00
                        : type == RIFFLE_BF16 ? 0x7F80
                        : type == RIFFLE_F32  ? 0x7F800000
                                              : 0x7FF0000000000000;
    const uint64_t magnitudes[] = {0,           0, 1, sign - 1, sign - 2, infinity, infinity + 1,
                                   infinity - 1};
    return PICK(magnitudes) | (random_below(2) ? sign : 0);
}

void *random_keys(riffle_type type, distribution kind, size_t count)
{
    size_t bytes = riffle_type_bytes(type);
    char *keys = host_bytes(count * bytes);
    const uint64_t few[] = {random_bits(), random_bits(), random_bits(), extreme_bits(type),
                            extreme_bits(type)};
    uint64_t common = PICK(few);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = random_bits();
        if (kind == FEW_DISTINCT) bits = PICK(few);
        if (kind == EXTREMES || (kind == SOME_EXTREMES && random_below(16) == 0))
            bits = extreme_bits(type);
        if (kind == ALL_EQUAL) bits = common;
        if (kind == NARROW) bits = common + bits % (count / 3 + 1);
        if (type == RIFFLE_BOOL) bits &= 1;
        memcpy(keys + i * bytes, &bits, bytes);
    }
    return keys;
}

void *random_bytes(size_t bytes) { return random_keys(RIFFLE_U64, ANY_BITS, bytes / 8 + 1); }

size_t random_length(size_t limit)
{
    size_t power = 1;
    while (2 * power < limit && random_below(12))
        power *= 2;
    switch (random_below(8)) {
    case 0: return random_below(3);
    case 1:
    case 2: return power + random_below(3) - 1;
    default: return random_below(2 * power);
    }
}

size_t next_threshold(size_t length)
{
    bool past_a_power = ((length - 1) & (length - 2)) == 0;
    size_t next = past_a_power ? 2 * length - 3 : length + 1;
    return next <= 700 * effort + 300 ? next : 0;
}
