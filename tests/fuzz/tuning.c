/* A tuning table is refused whole and by name, or has only rows that a lookup can use. */
#include "fuzz.h"

#include "tuning/table.h"

#include <math.h>

static void check_fields(const riffle_fields *fields, bool ranges)
{
    REQUIRE(fields->count <= RIFFLE_MAX_FIELDS);
    for (const riffle_field *field = fields->items; field < fields->items + fields->count; field++)
        REQUIRE(strlen(field->name) &&
                (ranges ? field->low <= field->high : field->low == field->high));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    riffle_table table;
    if (riffle_table_parse("table", (const char *)data, bytes, &table) != RIFFLE_OK)
        REQUIRE(error_names("table") && table.row_count == 0);
    for (size_t i = 0; i < table.row_count; i++) {
        const riffle_row *row = &table.rows[i];
        REQUIRE(strlen(row->architectures) && strlen(row->operation) && row->parameters.count);
        REQUIRE(isfinite(row->cost) && row->cost >= 0 && isfinite(row->noise) && row->noise >= 0);
        check_fields(&row->dimensions, true);
        check_fields(&row->parameters, false);
    }
    riffle_table_free(&table);
    return 0;
}
