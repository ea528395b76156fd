/* Numbers distinct strings in the order in which they first appear. */
#ifndef RIFFLE_AUDIT_NAMES_H
#define RIFFLE_AUDIT_NAMES_H

#include "audit/support.h"

#define NO_NAME UINT32_MAX

typedef struct name_entry {
    char *text;
    uint32_t bytes, hash;
} name_entry;

/* All zeros is an empty one. */
typedef struct name_table {
    name_entry *entries;
    size_t count, slot_count;
    uint32_t *slots; /* an entry's number plus 1 */
} name_table;

/* The bytes may include zeros. The table's copy has one more at its end. */
uint32_t names_add(name_table *table, const char *text, size_t bytes);
uint32_t names_find(const name_table *table, const char *text, size_t bytes);
void names_free(name_table *table);

static inline const char *name_at(const name_table *table, size_t number)
{
    return table->entries[number].text;
}

#endif
