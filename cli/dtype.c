#include "dtype.h"

#include "base/order.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    riffle_type type;
    const char *code, *name;
} known[] = {
    {RIFFLE_BOOL, "b1", "bool"},
    {RIFFLE_U8, "u1", "uint8"},
    {RIFFLE_I8, "i1", "int8"},
    {RIFFLE_U16, "u2", "uint16"},
    {RIFFLE_I16, "i2", "int16"},
    {RIFFLE_U32, "u4", "uint32"},
    {RIFFLE_I32, "i4", "int32"},
    {RIFFLE_U64, "u8", "uint64"},
    {RIFFLE_I64, "i8", "int64"},
    {RIFFLE_F16, "f2", "float16"},
    {RIFFLE_F32, "f4", "float32"},
    {RIFFLE_F64, "f8", "float64"},
    {RIFFLE_BF16, "", "bfloat16"},
    {RIFFLE_TIME64, "M8", "datetime64"},
    {RIFFLE_TIME64, "m8", "timedelta64"},
};

/* Nothing, or as in "[ns]" and "[15m]". */
static bool is_time_unit(const char *text)
{
    static const char *const units[] = {"Y]",  "M]",  "W]",  "D]",  "h]",  "m]", "s]",
                                        "ms]", "us]", "ns]", "ps]", "fs]", "as]"};
    if (*text != '[') return !*text;
    size_t digits = strspn(text + 1, "0123456789");
    for (size_t i = 0; i < COUNT_OF(units) && digits < 10; i++)
        if (strcmp(text + 1 + digits, units[i]) == 0) return true;
    return false;
}

static bool fill(size_t entry, const char *unit, file_type *type)
{
    if (known[entry].type == RIFFLE_TIME64 ? !is_time_unit(unit) : *unit) return false;
    *type = (file_type){.type = known[entry].type};
    snprintf(type->code, sizeof type->code, "%s%s", known[entry].code, unit);
    snprintf(type->name, sizeof type->name, "%s%s", known[entry].name, unit);
    return true;
}

bool type_from_descr(const char *descr, file_type *type)
{
    const char *code = descr + (*descr && strchr("<>|=", *descr));
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (!*known[i].code || strncmp(code, known[i].code, 2) != 0 || !fill(i, code + 2, type))
            continue;
        type->big_endian = *descr == '>';
        return true;
    }
    return false;
}

riffle_status type_from_option(const char *text, file_type *type)
{
    if (strcasecmp(text, "i8") == 0 || strcasecmp(text, "u8") == 0) {
        const char *prefix = (*text | ' ') == 'u' ? "u" : "";
        return fail("--dtype %s may mean 8 bits or 8 bytes; write %sint8 or %sint64", text, prefix,
                    prefix);
    }
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        size_t length = strlen(known[i].name);
        if (strncasecmp(text, known[i].name, length) == 0 && fill(i, text + length, type))
            return RIFFLE_OK;
        if (strcasecmp(text, riffle_type_name(known[i].type)) == 0 && fill(i, "", type))
            return RIFFLE_OK;
    }
    if (type_from_descr(text, type)) return RIFFLE_OK;
    return fail("--dtype %s is no key type; try int32, uint64, float32, 'datetime64[ns]' or '>f8'",
                text);
}

static double real_of(riffle_type type, int64_t bits)
{
    union {
        int64_t bits;
        float narrow;
        double wide;
    } number = {type == RIFFLE_BF16 ? (bits & 0xFFFF) << 16 : bits};
    if (type != RIFFLE_F16) return type == RIFFLE_F64 ? number.wide : number.narrow;
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent     ? (1024 + fraction) * 0x1p-25 * (1 << exponent)
                                      : fraction * 0x1p-24;
    return bits < 0 ? -magnitude : magnitude;
}

bool format_key(riffle_type type, const char *keys, size_t index, char text[KEY_TEXT_BYTES])
{
    riffle_order order = riffle_order_of(type, false);
    int64_t bits = riffle_load_signed(keys + index * order.bytes, order.bytes);
    if (type == RIFFLE_TIME64 && bits == INT64_MIN)
        return snprintf(text, KEY_TEXT_BYTES, "NaT"), false;
    if (order.flip)
        snprintf(text, KEY_TEXT_BYTES, "%llu",
                 (unsigned long long)bits &
                     (2ULL * (uint64_t)riffle_highest_rank(order.bytes) + 1));
    else
        snprintf(text, KEY_TEXT_BYTES, "%lld", (long long)bits);
    if (!order.infinity) return true;
    double real = isnan(real_of(type, bits)) ? NAN : real_of(type, bits);
    for (int digits = 6; digits <= 17; digits++) {
        snprintf(text, KEY_TEXT_BYTES, "%.*g", digits, real);
        if (type == RIFFLE_F64 ? strtod(text, NULL) == real : strtof(text, NULL) == real) break;
    }
    return isfinite(real);
}

ALWAYS_INLINE void swap_sized(char *elements, size_t count, size_t bytes)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, elements + i * bytes, bytes);
        bits = __builtin_bswap64(bits) >> (64 - 8 * bytes);
        memcpy(elements + i * bytes, &bits, bytes);
    }
}

void swap_bytes(char *elements, size_t count, size_t element_bytes)
{
    if (element_bytes == 2) swap_sized(elements, count, 2);
    if (element_bytes == 4) swap_sized(elements, count, 4);
    if (element_bytes == 8) swap_sized(elements, count, 8);
}
