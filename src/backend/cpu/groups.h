/* For as-of joins within groups: one sweep over both sides, which remembers each group's latest
 * right row in a hash table. */
#ifndef RIFFLE_CPU_GROUPS_H
#define RIFFLE_CPU_GROUPS_H

#include "backend/cpu/walks.h"

size_t riffle_group_table_bytes(size_t right_rows);

/* For each of `count` left rows, finds the last right row of its group below its place, or with
 * `after`, the first that is not; right.count if there is none. For a nearest join, the last of
 * that row's equals takes its place. `rows` may be `places`. */
void riffle_find_in_groups(const riffle_join_job *job, key_list right, bool after, size_t count,
                           const index_cell *places, index_cell *rows, void *table);

#endif
