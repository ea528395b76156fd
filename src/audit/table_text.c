#include "audit/table_text.h"

#include "base/text.h"

#include <errno.h>

static const char *next_line(const char *line)
{
    line += strcspn(line, "\r\n");
    return line + (*line != '\0') + (line[0] == '\r' && line[1] == '\n');
}

static bool is_same_key(const riffle_row *a, const riffle_row *b)
{
    bool same = strcmp(a->architectures, b->architectures) == 0 &&
                strcmp(a->operation, b->operation) == 0 &&
                a->dimensions.count == b->dimensions.count;
    for (size_t d = 0; same && d < a->dimensions.count; d++) {
        const riffle_field *first = &a->dimensions.items[d], *second = &b->dimensions.items[d];
        same = strcmp(first->name, second->name) == 0 && first->low == second->low &&
               first->high == second->high;
    }
    return same;
}

/* Where a new row goes: in place of one with its key, or ahead of one that would hide it. */
typedef struct placement {
    size_t line; /* SIZE_MAX for the end */
    size_t replaced_line;
} placement;

static riffle_status place_row(const riffle_table *table, const subject *s, const char *row,
                               placement *place)
{
    char *alone = format_text("riffle-tuning %d\n%s", RIFFLE_TUNING_FORMAT, row);
    riffle_table new_row;
    riffle_status status = riffle_table_parse("the new row", alone, strlen(alone), &new_row);
    free(alone);
    TRY(status);
    *place = (placement){SIZE_MAX, SIZE_MAX};
    for (size_t r = table->row_count; r-- > 0;)
        if (is_same_key(&table->rows[r], new_row.rows)) place->replaced_line = table->rows[r].line;
    riffle_table_free(&new_row);
    /* It finds the first row even where that leaves parameters out, and so fails. */
    riffle_choice choice;
    riffle_lookup_in(table, 1, &s->query, &choice);
    place->line = min_size(place->replaced_line, choice.row ? choice.row->line : SIZE_MAX);
    return RIFFLE_OK;
}

static char *with_row(const char *text, const char *row, placement place)
{
    char *edited;
    size_t bytes, number = 1;
    FILE *out = or_exit(open_memstream(&edited, &bytes));
    for (const char *line = text; *line; line = next_line(line), number++) {
        if (number == place.line) fprintf(out, "%s\n", row);
        if (number != place.replaced_line) fprintf(out, "%.*s\n", (int)strcspn(line, "\r\n"), line);
    }
    if (place.line == SIZE_MAX) fprintf(out, "%s\n", row);
    fclose(out);
    return or_exit(edited);
}

static riffle_status put_row(const char *path, const subject *s, char **text)
{
    riffle_table table;
    TRY(riffle_table_parse(path, *text, strlen(*text), &table));
    char *row = format_row(s), *old = *text;
    placement place;
    riffle_status status = place_row(&table, s, row, &place);
    if (status == RIFFLE_OK) *text = with_row(old, row, place), free(old);
    free(row);
    riffle_table_free(&table);
    return status;
}

riffle_status table_with_rows(const char *path, const subject_list *subjects, char **text)
{
    size_t bytes;
    *text = riffle_read_file(path, RIFFLE_MAX_TABLE_BYTES, &bytes);
    if (!*text && errno != ENOENT) return fail("%s: cannot read it: %s", path, strerror(errno));
    if (!*text)
        *text =
            format_text("riffle-tuning %d\n# Measured by 'riffle tune'.\n", RIFFLE_TUNING_FORMAT);
    for (size_t i = 0; i < subjects->count; i++)
        if (subjects->items[i].cost_count) TRY(put_row(path, &subjects->items[i], text));
    return RIFFLE_OK;
}
