/* Where the tables in force come from, and how the tuner puts others in their place. */
#ifndef RIFFLE_TUNING_IN_FORCE_H
#define RIFFLE_TUNING_IN_FORCE_H

#include "tuning/lookup.h"

#include <limits.h>

enum { RIFFLE_USER_TABLE, RIFFLE_BUILT_IN_TABLE, RIFFLE_TABLE_COUNT };

typedef struct riffle_tables {
    riffle_table in_order[RIFFLE_TABLE_COUNT];
    /* The built-in files hold different architectures, so their rows act as one table. */
    size_t file_count;
    riffle_table files[];
} riffle_tables;

typedef struct riffle_table_place {
    char path[PATH_MAX]; /* empty if there is to be no user's table */
    bool is_named;       /* by RIFFLE_TUNING, so that it must exist */
} riffle_table_place;

void riffle_find_user_table(riffle_table_place *place);

riffle_status riffle_tables_load(const riffle_table_place *place, riffle_tables **tables);
void riffle_tables_free(riffle_tables *tables);

typedef riffle_status riffle_answer(void *context, const riffle_query *query,
                                    riffle_choice *choice);

/* Until the next call, `answer` stands in for the tables in this thread's riffle_lookup, which
 * remembers its answers as usual. Null restores the tables. */
void riffle_lookup_divert(riffle_answer *answer, void *context);

#endif
