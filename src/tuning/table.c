#include "tuning/table.h"

#include "base/text.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define bad_text(...) riffle_fail(RIFFLE_ERROR_SETTING, __VA_ARGS__)

static char *next_word(char **cursor, const char *separators)
{
    return strtok_r(*cursor, separators, cursor);
}

static bool parse_range(char *text, riffle_field *field)
{
    char *dots = strstr(text, "..");
    if (!dots) return riffle_parse_size(text, &field->low) && riffle_parse_size(text, &field->high);
    *dots = '\0';
    field->low = 0;
    field->high = SIZE_MAX;
    bool valid = (!text[0] || riffle_parse_size(text, &field->low)) &&
                 (!dots[2] || riffle_parse_size(dots + 2, &field->high));
    *dots = '.';
    return valid && field->low <= field->high;
}

static riffle_status parse_fields(char *text, bool ranges, riffle_fields *fields)
{
    fields->count = 0;
    for (char *word; (word = next_word(&text, BLANKS ","));) {
        char *equals = strchr(word, '=');
        riffle_field field = {.name = word};
        if (!equals || equals == word || !parse_range(equals + 1, &field) ||
            (!ranges && field.low != field.high))
            return bad_text("'%s' is not name=number%s", word, ranges ? " or name=low..high" : "");
        *equals = '\0';
        for (size_t i = 0; i < fields->count; i++)
            if (strcmp(fields->items[i].name, word) == 0)
                return bad_text("%s is given twice", word);
        if (fields->count == RIFFLE_MAX_FIELDS)
            return bad_text("more than %d fields", RIFFLE_MAX_FIELDS);
        fields->items[fields->count++] = field;
    }
    return RIFFLE_OK;
}

riffle_status riffle_parse_parameters(char *text, riffle_fields *parameters)
{
    return parse_fields(text, false, parameters);
}

static riffle_status parse_real(const char *word, bool may_be_zero, double *number)
{
    /* The program's locale may want a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) return riffle_fail(RIFFLE_ERROR_MEMORY, "out of memory");
    const char *text = strchr(word, '=') + 1;
    char *end;
    *number = strtod_l(text, &end, plain);
    freelocale(plain);
    if (end > text && !*end && isfinite(*number) && (*number > 0 || (may_be_zero && *number == 0)))
        return RIFFLE_OK;
    return bad_text("'%s' is not %.*snumber with a positive number such as 1.25", word,
                    (int)(text - word), word);
}

static const char *value_of(const char *word, const char *name)
{
    size_t length = strlen(name);
    return strncmp(word, name, length) == 0 && word[length] == '=' ? word + length + 1 : NULL;
}

static riffle_status parse_note(const char *word, riffle_row *row)
{
    if (value_of(word, "cost") && row->cost == 0) return parse_real(word, false, &row->cost);
    if (value_of(word, "noise") && row->noise == 0) return parse_real(word, true, &row->noise);
    const char *release = value_of(word, "release");
    if (!release || !*release || row->release)
        return bad_text("'%s' is not one each of cost=, noise= and release=", word);
    row->release = release;
    return RIFFLE_OK;
}

static riffle_status parse_origin(char *text, riffle_row *row)
{
    const char *word = next_word(&text, BLANKS);
    row->measured = word && strcmp(word, "measured") == 0;
    if (!word || (!row->measured && strcmp(word, "default") != 0))
        return bad_text("a row must end in 'measured' or 'default'");
    while ((word = next_word(&text, BLANKS)))
        TRY(parse_note(word, row));
    return RIFFLE_OK;
}

uint64_t riffle_name_bit(const char *name)
{
    uint64_t hash = 0;
    for (; *name && *name != ','; name++)
        hash = (hash + (unsigned char)*name) * 0x9E3779B97F4A7C15;
    return (uint64_t)1 << (hash >> 58);
}

static riffle_status parse_row(char *line, riffle_row *row)
{
    char *key = strsep(&line, ":"), *parameters = strsep(&line, ":");
    row->architectures = next_word(&key, BLANKS);
    row->operation = next_word(&key, BLANKS);
    if (!line || !row->operation || strchr(row->operation, '='))
        return bad_text("expected 'architecture operation dimensions : parameters : origin'");
    for (const char *name = row->operation; *name; name++)
        if (name == row->operation || name[-1] == ',') row->name_bits |= riffle_name_bit(name);
    TRY(parse_fields(key, true, &row->dimensions));
    TRY(riffle_parse_parameters(parameters, &row->parameters));
    if (row->parameters.count == 0) return bad_text("the row has no parameters");
    return parse_origin(line, row);
}

static riffle_status parse_header(char *line)
{
    const char *name = next_word(&line, BLANKS), *number = next_word(&line, BLANKS);
    size_t format;
    if (strcmp(name, "riffle-tuning") != 0 || !number || !riffle_parse_size(number, &format) ||
        format == 0 || next_word(&line, BLANKS))
        return bad_text("a table must start with 'riffle-tuning %d'", RIFFLE_TUNING_FORMAT);
    if (format > RIFFLE_TUNING_FORMAT)
        return bad_text("format %zu needs a newer Riffle; this one reads up to %d", format,
                        RIFFLE_TUNING_FORMAT);
    return RIFFLE_OK;
}

/* Cuts off the next line, in lower case and without its comment. */
static char *next_line(char **cursor)
{
    char *line = *cursor, *end = line + strcspn(line, "\r\n");
    *cursor = *end ? end + 1 + (end[0] == '\r' && end[1] == '\n') : NULL;
    *end = '\0';
    line[strcspn(line, "#")] = '\0';
    for (char *letter = line; *letter; letter++)
        if (*letter >= 'A' && *letter <= 'Z') *letter += 'a' - 'A';
    return line + strspn(line, BLANKS);
}

riffle_status riffle_table_add(riffle_table *table, const riffle_row *row)
{
    size_t count = table->row_count;
    if ((count & (count - 1)) == 0) {
        size_t bytes = max_size(2 * count, 1) * sizeof *row;
        riffle_row *grown = realloc(table->rows, bytes);
        if (!grown) return riffle_fail_memory(bytes);
        table->rows = grown;
    }
    table->rows[table->row_count++] = *row;
    return RIFFLE_OK;
}

static riffle_status parse_lines(const char *file, char *cursor, riffle_table *table)
{
    if (strncmp(cursor, "\xEF\xBB\xBF", 3) == 0) cursor += 3;
    bool seen_header = false;
    for (size_t number = 1; cursor; number++) {
        char *line = next_line(&cursor);
        if (!*line) continue;
        riffle_row row = {.file = file, .line = number};
        riffle_status status = seen_header ? parse_row(line, &row) : parse_header(line);
        if (status != RIFFLE_OK)
            return riffle_fail(status, "%s:%zu: %s", file, number, riffle_last_error());
        if (seen_header) TRY(riffle_table_add(table, &row));
        seen_header = true;
    }
    return seen_header ? RIFFLE_OK : bad_text("%s:1: the table is empty", file);
}

riffle_status riffle_table_parse(const char *file, const char *text, size_t bytes,
                                 riffle_table *table)
{
    *table = (riffle_table){0};
    if (memchr(text, '\0', bytes)) return bad_text("%s:1: not UTF-8 text; it has zero bytes", file);
    size_t name_bytes = strlen(file) + 1;
    table->text = malloc(name_bytes + bytes + 1);
    if (!table->text) return riffle_fail_memory(name_bytes + bytes + 1);
    char *copy = mempcpy(table->text, file, name_bytes);
    memcpy(copy, text, bytes);
    copy[bytes] = '\0';
    riffle_status status = parse_lines(table->text, copy, table);
    if (status != RIFFLE_OK) riffle_table_free(table);
    return status;
}

riffle_status riffle_table_read(const char *path, riffle_table *table)
{
    size_t bytes;
    char *text = riffle_read_file(path, RIFFLE_MAX_TABLE_BYTES, &bytes);
    if (!text)
        return riffle_fail(errno == ENOMEM ? RIFFLE_ERROR_MEMORY : RIFFLE_ERROR_SETTING,
                           "%s: cannot read the tuning table: %s", path,
                           errno == EFBIG ? "it is past the limit of 4 MiB" : strerror(errno));
    riffle_status status = riffle_table_parse(path, text, bytes, table);
    free(text);
    return status;
}

void riffle_table_free(riffle_table *table)
{
    free(table->text);
    free(table->rows);
    *table = (riffle_table){0};
}
