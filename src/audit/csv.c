#include "audit/csv.h"

#include <ctype.h>

#define DIGITS "0123456789"

/* The bytes of a space, tab or no-break space at `text`; 0 for anything else. */
static size_t blank_bytes(const char *text, char separator)
{
    if (*text == ' ' || (*text == '\t' && separator != '\t')) return 1;
    if (text[0] == '\xC2' && text[1] == '\xA0') return 2;
    return text[0] == '\xE2' && text[1] == '\x80' && text[2] == '\xAF' ? 3 : 0;
}

static const char *skip_blanks(const char *text, char separator)
{
    for (size_t bytes; (bytes = blank_bytes(text, separator));)
        text += bytes;
    return text;
}

static bool ends_cell(const csv_reader *reader, char letter)
{
    return !letter || letter == '\n' || letter == reader->separator;
}

static riffle_status copy_quoted(csv_reader *reader, char **to)
{
    const char *from = reader->next + 1;
    size_t lines = 0;
    for (; *from != '"' || from[1] == '"'; from += 1 + (*from == '"')) {
        if (!*from) return fail_at(reader->file, reader->next_line, "a quote is never closed");
        lines += *from == '\n';
        *(*to)++ = *from;
    }
    from = skip_blanks(from + 1, reader->separator);
    if (!ends_cell(reader, *from))
        return fail_at(reader->file, reader->next_line,
                       "text follows a closing quote; write a quote inside quotes twice");
    reader->next = from;
    reader->next_line += lines;
    return RIFFLE_OK;
}

/* Ends the cell after its last letter, and returns its first. */
static const char *trim(char *cell)
{
    cell = (char *)skip_blanks(cell, '\0');
    char *end = cell;
    for (const char *letter = cell; *letter; letter = skip_blanks(end, '\0'))
        end = (char *)letter + 1;
    *end = '\0';
    return cell;
}

static riffle_status read_cells(csv_reader *reader, csv_row *row)
{
    char *to = reader->buffer;
    for (size_t column = 0;; column++, reader->next++) {
        char *start = to;
        reader->next = skip_blanks(reader->next, reader->separator);
        if (*reader->next == '"') TRY(copy_quoted(reader, &to));
        while (!ends_cell(reader, *reader->next))
            *to++ = *reader->next++;
        *to++ = '\0';
        const char *cell = trim(start);
        if (*cell && column >= MOST_CELLS)
            return fail_at(reader->file, row->line, "more columns than the limit of %d",
                           MOST_CELLS);
        if (*cell) row->cells[column] = cell, row->count = column + 1;
        if (*reader->next != reader->separator) return RIFFLE_OK;
    }
}

riffle_status csv_next_row(csv_reader *reader, csv_row *row)
{
    for (size_t column = 0; column < MOST_CELLS; column++)
        row->cells[column] = "";
    for (row->count = 0; row->count == 0 && *reader->next;) {
        row->line = reader->next_line;
        riffle_status status = read_cells(reader, row);
        reader->next += strcspn(reader->next, "\n");
        reader->next += *reader->next == '\n';
        reader->next_line++;
        TRY(status);
    }
    return RIFFLE_OK;
}

char csv_decimal_mark(const char *cell)
{
    double unused;
    bool point = csv_number(cell, '.', &unused), comma = csv_number(cell, ',', &unused);
    return (char)(point == comma ? 0 : point ? '.' : ',');
}

/* The bytes of a mark between thousands at `text`; 0 for anything else. */
static size_t grouping_bytes(const char *text, char mark)
{
    bool other_mark = mark && *text != mark && (*text == '.' || *text == ',');
    size_t bytes = other_mark || *text == '\'' ? 1 : blank_bytes(text, '\t');
    return bytes && strspn(text + bytes, DIGITS) == 3 ? bytes : 0;
}

bool csv_number(const char *cell, char mark, double *number)
{
    char plain[512], *to = plain, *end;
    if (strlen(cell) >= sizeof plain) return false;
    /* U+2212 is the typographer's minus. */
    if (strncmp(cell, "\xE2\x88\x92", 3) == 0)
        *to++ = '-', cell += 3;
    else if (*cell == '-' || *cell == '+')
        *to++ = *cell++;
    const char *first = to;
    while (isdigit((unsigned char)*cell))
        *to++ = *cell++;
    if (to > first && to <= first + 3 && *first != '0')
        for (size_t bytes; (bytes = grouping_bytes(cell, mark)); cell += bytes + 3)
            to = mempcpy(to, cell + bytes, 3);
    if (mark && *cell == mark) *to++ = '.', cell++;
    /* Keeps strtod from its hexadecimal numbers, "inf" and "nan". */
    for (; *cell; *to++ = *cell++)
        if (!isdigit((unsigned char)*cell) && !strchr("eE+-", *cell)) return false;
    *to = '\0';
    *number = strtod(plain, &end);
    return end > plain && !*end;
}

void csv_write_text(FILE *out, const char *text)
{
    char first = text[strspn(text, " \t\r\n")];
    bool formula = first && strchr("=+-@", first);
    bool quoted = formula || strpbrk(text, "\",;\t\r\n");
    if (!quoted) {
        fputs(text, out);
        return;
    }
    fputs(formula ? "\"'" : "\"", out);
    for (; *text; fputc(*text++, out))
        if (*text == '"') fputc('"', out);
    fputc('"', out);
}

void csv_write_number(FILE *out, double number)
{
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (strtod(text, NULL) == number) break;
    }
    fputs(text, out);
}
