#include "audit/names.h"

static uint32_t hash_of(const char *text, size_t bytes)
{
    uint64_t hash = bytes;
    for (size_t i = 0; i < bytes; i++)
        hash = ((hash ^ hash >> 29) + (unsigned char)text[i]) * 0x9E3779B97F4A7C15;
    return (uint32_t)(hash >> 32);
}

/* The slot that holds the text, or the empty one where it belongs. */
static uint32_t *slot_for(const name_table *table, const char *text, size_t bytes, uint32_t hash)
{
    for (size_t position = hash;; position++) {
        uint32_t *slot = &table->slots[position & (table->slot_count - 1)];
        if (!*slot) return slot;
        const name_entry *entry = &table->entries[*slot - 1];
        if (entry->hash == hash && entry->bytes == bytes && memcmp(entry->text, text, bytes) == 0)
            return slot;
    }
}

static void double_slots(name_table *table)
{
    free(table->slots);
    table->slot_count = max_size(2 * table->slot_count, 64);
    table->slots = allocate_zeros(table->slot_count, sizeof *table->slots);
    for (uint32_t i = 0; i < table->count; i++) {
        const name_entry *entry = &table->entries[i];
        *slot_for(table, entry->text, entry->bytes, entry->hash) = i + 1;
    }
}

uint32_t names_add(name_table *table, const char *text, size_t bytes)
{
    if (2 * table->count >= table->slot_count) double_slots(table);
    uint32_t hash = hash_of(text, bytes), *slot = slot_for(table, text, bytes, hash);
    if (!*slot) {
        table->entries = with_room(table->entries, table->count, sizeof *table->entries);
        table->entries[table->count++] =
            (name_entry){memcpy(allocate_zeros(bytes + 1, 1), text, bytes), (uint32_t)bytes, hash};
        *slot = (uint32_t)table->count;
    }
    return *slot - 1;
}

uint32_t names_find(const name_table *table, const char *text, size_t bytes)
{
    return table->count ? *slot_for(table, text, bytes, hash_of(text, bytes)) - 1 : NO_NAME;
}

void names_free(name_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(table->entries[i].text);
    free(table->entries);
    free(table->slots);
    *table = (name_table){0};
}
