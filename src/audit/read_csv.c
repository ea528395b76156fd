/* Records from a table, as people and spreadsheets save one. */
#include "audit/csv.h"
#include "audit/read.h"

#include <ctype.h>
#include <strings.h>

enum { MOST_TITLE_ROWS = 50 };

enum { NAME, CLASS, CONFIG, ERROR, TEXT_COLUMNS };
static const char *const text_headings[TEXT_COLUMNS] = {"name", "class", "config", "error"};

typedef struct table_layout {
    size_t width;
    /* One that is absent is the last cell of a row, which is always empty. */
    size_t text_columns[TEXT_COLUMNS];
    size_t value_columns[MOST_DIMENSIONS];
    bool headed[MOST_CELLS];
    char decimal_mark;
} table_layout;

#define ABSENT (MOST_CELLS - 1)

static size_t find_heading(const csv_row *row, size_t kind)
{
    for (size_t column = 0; column < row->count; column++)
        if (strcasecmp(row->cells[column], text_headings[kind]) == 0) return column;
    return ABSENT;
}

static bool is_header(const csv_row *row, bool is_model)
{
    return row->count > 1 &&
           (find_heading(row, NAME) != ABSENT || (is_model && find_heading(row, CLASS) != ABSENT));
}

/* Sets the separator: the one that gives the first header. Rows above that are a title. */
static riffle_status find_header(csv_reader *reader, bool is_model, csv_row *header)
{
    csv_reader attempts[] = {*reader, *reader, *reader, *reader};
    for (size_t skipped = 0; skipped <= MOST_TITLE_ROWS; skipped++) {
        for (size_t s = 0; s < COUNT_OF(attempts); s++) {
            attempts[s].separator = ",;\t|"[s];
            riffle_status status = csv_next_row(&attempts[s], header);
            if (!is_header(header, is_model)) continue;
            *reader = attempts[s];
            return status;
        }
    }
    return fail_at(reader->file, 1, "expected a header with a '%s' column and a numeric one%s",
                   text_headings[is_model ? CLASS : NAME],
                   is_model ? "" : ", or the JSON or YAML of a benchmark");
}

static riffle_status add_value_column(const csv_row *header, size_t column, table_layout *layout,
                                      record_set *set)
{
    TRY(records_add_dimension(set, header->cells[column], header->line));
    for (char *letter = set->dimensions[set->dimension_count - 1]; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    layout->value_columns[set->dimension_count - 1] = column;
    return RIFFLE_OK;
}

static riffle_status read_header(const csv_row *header, table_layout *layout, record_set *set)
{
    *layout = (table_layout){.width = header->count};
    for (size_t kind = 0; kind < TEXT_COLUMNS; kind++)
        layout->text_columns[kind] = find_heading(header, kind);
    for (size_t column = 0; column < min_size(header->count, ABSENT); column++) {
        const char *heading = header->cells[column];
        size_t kind = 0;
        while (kind < TEXT_COLUMNS && strcasecmp(heading, text_headings[kind]) != 0)
            kind++;
        layout->headed[column] = *heading;
        if (kind == TEXT_COLUMNS && *heading) TRY(add_value_column(header, column, layout, set));
        if (kind < TEXT_COLUMNS && layout->text_columns[kind] != column)
            return fail_at(set->file, header->line, "there are two '%s' columns", heading);
    }
    if (layout->text_columns[NAME] == ABSENT)
        layout->text_columns[NAME] = layout->text_columns[CLASS];
    if (set->dimension_count) return RIFFLE_OK;
    return fail_at(set->file, header->line, "the header names no column of numbers");
}

/* The first number that shows the mark decides for the file. If none does, "1.234" is taken as
 * written by a program, and "1,234" as by a spreadsheet that uses semicolons for that reason. */
static char find_decimal_mark(csv_reader reader, const table_layout *layout, size_t dimension_count)
{
    csv_row row;
    while (csv_next_row(&reader, &row) == RIFFLE_OK && row.count) {
        for (size_t d = 0; d < dimension_count; d++) {
            char mark = csv_decimal_mark(row.cells[layout->value_columns[d]]);
            if (mark) return mark;
        }
    }
    return '\0';
}

static riffle_status read_value(const csv_reader *reader, const table_layout *layout,
                                const csv_row *row, const char *dimension, const char *cell,
                                double *value)
{
    char mark = layout->decimal_mark, usual = reader->separator == ';' ? ',' : '.';
    if (!mark && strchr(cell, usual)) mark = usual;
    if (csv_number(cell, mark, value)) return RIFFLE_OK;
    const char *problem = "is not a number; only name, class, config and error hold text";
    if (!*cell)
        problem = "is empty; give a number, or a reason in an 'error' column";
    else if (csv_number(cell, '.', value) || csv_number(cell, ',', value))
        problem = mark ? "has another decimal mark than the numbers above it"
                       : "may have a decimal mark or group thousands; add a decimal 0 or remove it";
    return fail_at(reader->file, row->line, "'%.80s' in the column '%.80s' %s", cell, dimension,
                   problem);
}

static const char *error_in(const char *cell)
{
    static const char *const successes[] = {"", "0", "false", "no"};
    for (size_t i = 0; i < COUNT_OF(successes); i++)
        if (strcasecmp(cell, successes[i]) == 0) return NULL;
    return cell;
}

/* As where files were joined end to end. */
static bool repeats_header(const csv_row *row, const table_layout *layout, const record_set *set)
{
    for (size_t d = 0; d < set->dimension_count; d++)
        if (strcasecmp(row->cells[layout->value_columns[d]], set->dimensions[d]) != 0) return false;
    return is_header(row, true);
}

static riffle_status read_row(const csv_reader *reader, const table_layout *layout,
                              const csv_row *row, record_set *set)
{
    if (repeats_header(row, layout, set)) return RIFFLE_OK;
    for (size_t column = 0; column < row->count; column++)
        if (*row->cells[column] && !layout->headed[column])
            return fail_at(set->file, row->line, "'%.80s' is in column %zu, which has no heading%s",
                           row->cells[column], column + 1,
                           column < layout->width ? "" : "; quote a cell that holds a separator");
    const size_t *columns = layout->text_columns;
    const char *error = error_in(row->cells[columns[ERROR]]);
    double values[MOST_DIMENSIONS];
    for (size_t d = 0; d < set->dimension_count && !error; d++)
        TRY(read_value(reader, layout, row, set->dimensions[d],
                       row->cells[layout->value_columns[d]], &values[d]));
    benchmark identity = {row->cells[columns[NAME]], row->cells[columns[CLASS]],
                          row->cells[columns[CONFIG]]};
    return records_add(set, identity, row->line, error, values);
}

static riffle_status read_table(csv_reader *reader, bool is_model, record_set *set)
{
    csv_row row;
    table_layout layout;
    TRY(find_header(reader, is_model, &row));
    TRY(read_header(&row, &layout, set));
    layout.decimal_mark = find_decimal_mark(*reader, &layout, set->dimension_count);
    for (;;) {
        TRY(csv_next_row(reader, &row));
        if (row.count == 0) return RIFFLE_OK;
        TRY(read_row(reader, &layout, &row, set));
    }
}

riffle_status read_csv(const char *text, bool is_model, record_set *set)
{
    char *buffer = allocate_zeros(strlen(text) + 1, 1);
    csv_reader reader = {.file = set->file, .next = text, .next_line = 1, .buffer = buffer};
    riffle_status status = read_table(&reader, is_model, set);
    free(buffer);
    return status;
}
