/* The header is a Python literal, but a flat one: this reads exactly its three entries. */
#include "npy.h"

#include "base/view.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

static bool take(const char **cursor, const char *token)
{
    *cursor += strspn(*cursor, BLANKS);
    if (strncmp(*cursor, token, strlen(token)) != 0) return false;
    *cursor += strlen(token);
    return true;
}

/* Only printable ASCII, since it may end up in a message. */
static bool take_string(const char **cursor, char *text, size_t capacity)
{
    if (!take(cursor, "'") && !take(cursor, "\"")) return false;
    char quote = (*cursor)[-1];
    for (size_t length = 0; length < capacity && **cursor >= ' ' && **cursor <= '~'; length++) {
        text[length] = *(*cursor)++;
        if (text[length] != quote) continue;
        text[length] = '\0';
        return true;
    }
    return false;
}

static riffle_status damaged(const char *part)
{
    return fail("the .npy header is damaged: %s", part);
}

static riffle_status parse_descr(const char **cursor, npy_header *header)
{
    char descr[32];
    if (take(cursor, "["))
        return fail("it holds records with fields; keys must be numbers or times");
    if (!take_string(cursor, descr, sizeof descr)) return damaged("'descr' is no type");
    if (type_from_descr(descr, &header->type)) return RIFFLE_OK;
    if (strchr(descr, 'O'))
        return fail("it holds pickled Python objects; keys must be numbers or times");
    return fail(
        "its type is '%s'; keys must be booleans, integers, floats of up to 64 bits, or times",
        descr);
}

static riffle_status parse_order(const char **cursor, npy_header *header)
{
    (void)header;
    return take(cursor, "False") || take(cursor, "True")
               ? RIFFLE_OK
               : damaged("'fortran_order' is neither True nor False");
}

static riffle_status parse_shape(const char **cursor, npy_header *header)
{
    header->count = 1;
    if (!take(cursor, "(")) return damaged("'shape' is no tuple");
    for (bool separated = true; !take(cursor, ")"); separated = take(cursor, ",")) {
        if (!separated || **cursor < '0' || **cursor > '9')
            return damaged("'shape' is no tuple of lengths");
        char *end;
        size_t length = strtoull(*cursor, &end, 10);
        /* Python 2 wrote its long integers with an L. */
        *cursor = end + (*end == 'L');
        header->rank++;
        if (__builtin_mul_overflow(header->count, length, &header->count) ||
            header->count > RIFFLE_MAX_BYTES)
            return fail("its shape is past the limit of 2^56 elements");
    }
    return RIFFLE_OK;
}

riffle_status npy_parse(const char *text, npy_header *header)
{
    static const struct {
        const char *key;
        riffle_status (*parse)(const char **cursor, npy_header *header);
    } entries[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};
    *header = (npy_header){0};
    unsigned seen = 0;
    if (!take(&text, "{")) return damaged("it is no dictionary");
    for (bool separated = true; !take(&text, "}"); separated = take(&text, ",")) {
        char key[16];
        if (!separated || !take_string(&text, key, sizeof key) || !take(&text, ":"))
            return damaged("it is no dictionary");
        size_t e = 0;
        while (e < COUNT_OF(entries) && strcmp(key, entries[e].key) != 0)
            e++;
        if (e == COUNT_OF(entries) || seen & 1U << e)
            return damaged("an entry is unknown or repeated");
        seen |= 1U << e;
        TRY(entries[e].parse(&text, header));
    }
    if (text[strspn(text, BLANKS)]) return damaged("text follows the dictionary");
    return seen == 7 ? RIFFLE_OK : damaged("it lacks 'descr', 'fortran_order' or 'shape'");
}

void npy_format(const file_type *type, size_t count, char header[NPY_WRITTEN_HEADER_BYTES])
{
    const char start[] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, NPY_WRITTEN_HEADER_BYTES - 10, 0};
    memcpy(header, start, sizeof start);
    size_t used = sizeof start;
    used += (size_t)snprintf(header + used, NPY_WRITTEN_HEADER_BYTES - used,
                             "{'descr': '%c%s', 'fortran_order': False, 'shape': (%zu,), }",
                             riffle_type_bytes(type->type) == 1 ? '|' : '<', type->code, count);
    memset(header + used, ' ', NPY_WRITTEN_HEADER_BYTES - used);
    header[NPY_WRITTEN_HEADER_BYTES - 1] = '\n';
}
