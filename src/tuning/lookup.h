/* Finding an operation's parameters in the tables in force: the user's, and then the built-in ones.
 * They are read once and never change. */
#ifndef RIFFLE_TUNING_LOOKUP_H
#define RIFFLE_TUNING_LOOKUP_H

#include "tuning/table.h"

#define RIFFLE_MAX_DIMENSIONS 4

typedef enum riffle_level {
    RIFFLE_LEVEL_DEVICE,
    RIFFLE_LEVEL_ARCHITECTURE,
    RIFFLE_LEVEL_FAMILY,
    RIFFLE_LEVEL_GENERIC,
    RIFFLE_LEVEL_COUNT
} riffle_level;

/* The names under which rows for some hardware are sought. An empty one matches nothing. */
typedef struct riffle_target {
    char names[RIFFLE_LEVEL_COUNT][128];
} riffle_target;

/* `model` may be empty. A null `family` is inferred from the architecture's name. */
void riffle_target_init(riffle_target *target, const char *model, const char *architecture,
                        const char *family);
bool riffle_target_is_cpu(const riffle_target *target);

typedef struct riffle_dimension {
    const char *name;
    size_t least, typical;
} riffle_dimension;

/* What an operation's rows are keyed by. */
typedef struct riffle_signature {
    const char *operation;
    size_t dimension_count;
    riffle_dimension dimensions[RIFFLE_MAX_DIMENSIONS];
} riffle_signature;

typedef struct riffle_query {
    const riffle_target *target;
    const riffle_signature *signature;
    const riffle_fields *parameters; /* the kernel's, each with its possible range */
    size_t dimensions[RIFFLE_MAX_DIMENSIONS];
} riffle_query;

typedef struct riffle_choice {
    size_t values[RIFFLE_MAX_FIELDS]; /* in the order of the query's parameters */
    const riffle_row *row;            /* the first match; later ones fill in what it leaves out */
    riffle_level level;
} riffle_choice;

riffle_status riffle_lookup_in(const riffle_table *tables, size_t table_count,
                               const riffle_query *query, riffle_choice *choice);

/* In the tables in force. Remembers recent answers by the addresses in `query`, so what they
 * point to must never change. */
riffle_status riffle_lookup(const riffle_query *query, riffle_choice *choice);

/* Applies a caller's "name=number ..." to `values`. */
riffle_status riffle_override(const riffle_fields *parameters, const char *overrides,
                              size_t *values);

#endif
