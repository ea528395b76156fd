/* Measurements, whatever their source. A record is one run of a benchmark, a point with a value in
 * each dimension. A benchmark is a name and a configuration within a class. */
#ifndef RIFFLE_AUDIT_RECORDS_H
#define RIFFLE_AUDIT_RECORDS_H

#include "audit/names.h"

#define MOST_DIMENSIONS 64
#define MOST_RECORDS 20000000
#define MOST_NAME_BYTES 16384
/* Sums of squares stay finite. */
#define LARGEST_VALUE 1e100

typedef struct record {
    uint32_t benchmark, class_number, line;
    uint32_t error; /* NO_NAME, unless the measurement failed */
} record;

/* All zeros but for `file` is an empty one. */
typedef struct record_set {
    const char *file;
    size_t header_line; /* where the dimensions are named */
    bool timings;       /* so distances are relative */
    size_t dimension_count;
    char *dimensions[MOST_DIMENSIONS];
    size_t count;
    record *records;
    double *values; /* a row for each record; zeros if it failed */
    name_table benchmarks, classes, errors;
} record_set;

typedef struct benchmark {
    const char *name, *class_name, *config;
} benchmark;

/* Dimensions may be added for as long as every record is a failure. */
riffle_status records_add_dimension(record_set *set, const char *name, size_t line);

/* Whatever the letter case; `dimension_count` if there is none. */
size_t records_find_dimension(const record_set *set, const char *name);

/* A null or empty class is the name, and a null config empty. With an `error`, `values` is unused.
 */
riffle_status records_add(record_set *set, benchmark identity, size_t line, const char *error,
                          const double *values);

/* Keeps the dimensions at these positions, in this order. */
void records_keep_dimensions(record_set *set, const size_t *positions, size_t count);

benchmark benchmark_at(const record_set *set, uint32_t number);

static inline const double *values_of(const record_set *set, size_t index)
{
    return set->values + index * set->dimension_count;
}

void records_free(record_set *set);

#endif
