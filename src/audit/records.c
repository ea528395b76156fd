#include "audit/records.h"

#include <math.h>
#include <strings.h>

size_t records_find_dimension(const record_set *set, const char *name)
{
    size_t d = 0;
    while (d < set->dimension_count && strcasecmp(set->dimensions[d], name) != 0)
        d++;
    return d;
}

riffle_status records_add_dimension(record_set *set, const char *name, size_t line)
{
    if (records_find_dimension(set, name) < set->dimension_count)
        return fail_at(set->file, line, "the dimension '%.80s' is given twice", name);
    if (set->dimension_count == MOST_DIMENSIONS)
        return fail_at(set->file, line, "more dimensions than the limit of %d", MOST_DIMENSIONS);
    set->dimensions[set->dimension_count++] = format_text("%s", name);
    set->header_line = line;
    free(set->values);
    /* As much as with_room expects there to be. */
    set->values = allocate_zeros(2 * set->count, set->dimension_count * sizeof(double));
    return RIFFLE_OK;
}

riffle_status records_add(record_set *set, benchmark identity, size_t line, const char *error,
                          const double *values)
{
    if (!identity.name || !*identity.name)
        return fail_at(set->file, line, "the record has no name");
    if (!identity.class_name || !*identity.class_name) identity.class_name = identity.name;
    if (set->count == MOST_RECORDS)
        return fail_at(set->file, line, "more records than the limit of %d", MOST_RECORDS);
    for (size_t d = 0; d < set->dimension_count && !error; d++)
        if (!(fabs(values[d]) <= LARGEST_VALUE))
            return fail_at(set->file, line, "%.80s is %g; a value must be a number within %g of 0",
                           set->dimensions[d], values[d], LARGEST_VALUE);

    char key[3 * (MOST_NAME_BYTES + 1)], *end = key;
    const char *parts[] = {identity.name, identity.class_name,
                           identity.config ? identity.config : ""};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (!(end = memccpy(end, parts[i], '\0', MOST_NAME_BYTES + 1)))
            return fail_at(set->file, line, "a name is past the limit of %d bytes",
                           MOST_NAME_BYTES);

    size_t row_bytes = set->dimension_count * sizeof(double);
    set->values = with_room(set->values, set->count, row_bytes);
    for (size_t d = 0; d < set->dimension_count; d++)
        set->values[set->count * set->dimension_count + d] = error ? 0 : values[d];
    set->records = with_room(set->records, set->count, sizeof(record));
    set->records[set->count++] =
        (record){names_add(&set->benchmarks, key, (size_t)(end - key)),
                 names_add(&set->classes, identity.class_name, strlen(identity.class_name)),
                 (uint32_t)line, error ? names_add(&set->errors, error, strlen(error)) : NO_NAME};
    return RIFFLE_OK;
}

void records_keep_dimensions(record_set *set, const size_t *positions, size_t count)
{
    for (size_t i = 0; i < set->count; i++) {
        double row[MOST_DIMENSIONS];
        for (size_t d = 0; d < count; d++)
            row[d] = values_of(set, i)[positions[d]];
        memcpy(set->values + i * count, row, count * sizeof *row);
    }
    char *kept[MOST_DIMENSIONS] = {0};
    for (size_t d = 0; d < count; d++) {
        kept[d] = set->dimensions[positions[d]];
        set->dimensions[positions[d]] = NULL;
    }
    for (size_t d = 0; d < set->dimension_count; d++) {
        free(set->dimensions[d]);
        set->dimensions[d] = kept[d];
    }
    set->dimension_count = count;
}

benchmark benchmark_at(const record_set *set, uint32_t number)
{
    const char *name = name_at(&set->benchmarks, number), *class_name = name + strlen(name) + 1;
    return (benchmark){name, class_name, class_name + strlen(class_name) + 1};
}

void records_free(record_set *set)
{
    for (size_t d = 0; d < set->dimension_count; d++)
        free(set->dimensions[d]);
    free(set->records);
    free(set->values);
    names_free(&set->benchmarks);
    names_free(&set->classes);
    names_free(&set->errors);
    *set = (record_set){0};
}
