/* The text form of tuning tables, which docs/tuning.md specifies. It knows no operation. */
#ifndef RIFFLE_TUNING_TABLE_H
#define RIFFLE_TUNING_TABLE_H

#include "base/status.h"

#define RIFFLE_TUNING_FORMAT 1
#define RIFFLE_MAX_TABLE_BYTES ((size_t)4 << 20)
#define RIFFLE_MAX_FIELDS 8

/* name=low..high; a single number sets both. */
typedef struct riffle_field {
    const char *name;
    size_t low, high;
} riffle_field;

typedef struct riffle_fields {
    size_t count;
    riffle_field items[RIFFLE_MAX_FIELDS];
} riffle_fields;

typedef struct riffle_row {
    const char *architectures, *operation; /* each may list several, with commas */
    riffle_fields dimensions, parameters;
    bool measured;
    /* These three are 0 or null if the row does not give them. */
    double cost;         /* time relative to a plain copy */
    double noise;        /* the share by which the cost varied */
    const char *release; /* of the Riffle that wrote the row */
    uint64_t name_bits;  /* the riffle_name_bit of each of its operations */
    const char *file;
    size_t line;
} riffle_row;

typedef struct riffle_table {
    char *text; /* holds every string of the rows */
    riffle_row *rows;
    size_t row_count;
} riffle_table;

/* Lets a lookup pass over most rows without comparing strings. `name` ends at a comma too. */
uint64_t riffle_name_bit(const char *name);

/* Parses all of `text` or nothing. Messages start with `file` and the line. */
riffle_status riffle_table_parse(const char *file, const char *text, size_t bytes,
                                 riffle_table *table);
riffle_status riffle_table_read(const char *path, riffle_table *table);
void riffle_table_free(riffle_table *table);

/* Appends a row, whose strings stay the caller's. */
riffle_status riffle_table_add(riffle_table *table, const riffle_row *row);

/* Parses "name=number name=number", cutting `text` into the names. */
riffle_status riffle_parse_parameters(char *text, riffle_fields *parameters);

#endif
