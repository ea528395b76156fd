#include "tuning/in_force.h"

#include "base/embedded.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void riffle_find_user_table(riffle_table_place *place)
{
    const char *named = getenv("RIFFLE_TUNING"), *settings = secure_getenv("XDG_CONFIG_HOME"),
               *home = secure_getenv("HOME");
    place->is_named = named && *named;
    place->path[0] = '\0';
    if (place->is_named && strcmp(named, "none") == 0) return;
    if (place->is_named)
        snprintf(place->path, sizeof place->path, "%s", named);
    else if (settings && *settings == '/')
        snprintf(place->path, sizeof place->path, "%s/riffle/user.tuning", settings);
    else if (home && *home)
        snprintf(place->path, sizeof place->path, "%s/.config/riffle/user.tuning", home);
}

void riffle_tables_free(riffle_tables *tables)
{
    if (!tables) return;
    for (size_t t = 0; t < RIFFLE_TABLE_COUNT; t++)
        riffle_table_free(&tables->in_order[t]);
    for (size_t f = 0; f < tables->file_count; f++)
        riffle_table_free(&tables->files[f]);
    free(tables);
}

static riffle_status fill_tables(const riffle_table_place *place, riffle_tables *tables)
{
    if (*place->path && (place->is_named || access(place->path, F_OK) == 0))
        TRY(riffle_table_read(place->path, &tables->in_order[RIFFLE_USER_TABLE]));
    for (size_t f = 0; f < tables->file_count; f++) {
        const riffle_embedded_file *file = &riffle_embedded_tables[f];
        riffle_table *part = &tables->files[f];
        TRY(riffle_table_parse(file->name, file->text, strlen(file->text), part));
        for (size_t r = 0; r < part->row_count; r++)
            TRY(riffle_table_add(&tables->in_order[RIFFLE_BUILT_IN_TABLE], &part->rows[r]));
    }
    return RIFFLE_OK;
}

riffle_status riffle_tables_load(const riffle_table_place *place, riffle_tables **tables)
{
    size_t count = 0;
    while (riffle_embedded_tables[count].name)
        count++;
    size_t bytes = sizeof(riffle_tables) + count * sizeof(riffle_table);
    if (!(*tables = calloc(1, bytes))) return riffle_fail_memory(bytes);
    (*tables)->file_count = count;
    riffle_status status = fill_tables(place, *tables);
    if (status != RIFFLE_OK) riffle_tables_free(*tables), *tables = NULL;
    return status;
}

/* Racing threads each load a copy and one wins: no lock can be held across a fork, and a
 * failure is tried again. */
static riffle_status look_in_tables(const riffle_query *query, riffle_choice *choice)
{
    static _Atomic(riffle_tables *) loaded;
    if (!atomic_load(&loaded)) {
        riffle_table_place place;
        riffle_find_user_table(&place);
        riffle_tables *tables, *winner = NULL;
        TRY(riffle_tables_load(&place, &tables));
        if (!atomic_compare_exchange_strong(&loaded, &winner, tables)) riffle_tables_free(tables);
    }
    return riffle_lookup_in(atomic_load(&loaded)->in_order, RIFFLE_TABLE_COUNT, query, choice);
}

static _Thread_local struct {
    riffle_answer *answer;
    void *context;
    struct {
        riffle_query query;
        riffle_choice choice;
    } recent[32];
} this_thread;

void riffle_lookup_divert(riffle_answer *answer, void *context)
{
    memset(&this_thread, 0, sizeof this_thread);
    this_thread.answer = answer;
    this_thread.context = context;
}

/* Apart, so that a remembered answer pays for no large stack frame. */
__attribute__((noinline)) static riffle_status look_up_anew(const riffle_query *query, size_t slot,
                                                            riffle_choice *choice)
{
    TRY(this_thread.answer ? this_thread.answer(this_thread.context, query, choice)
                           : look_in_tables(query, choice));
    this_thread.recent[slot].query = *query;
    this_thread.recent[slot].choice = *choice;
    return RIFFLE_OK;
}

riffle_status riffle_lookup(const riffle_query *query, riffle_choice *choice)
{
    size_t hash = (uintptr_t)query->parameters * 31 + (uintptr_t)query->signature;
    for (size_t d = 0; d < RIFFLE_MAX_DIMENSIONS; d++)
        hash = hash * 257 + query->dimensions[d];
    size_t slot = hash * 0x9E3779B97F4A7C15 >> 59;
    /* By field, since wider loads would wait for the stores that have just made the query. */
    const riffle_query *known = &this_thread.recent[slot].query;
    bool same = known->target == query->target && known->signature == query->signature &&
                known->parameters == query->parameters;
    for (size_t d = 0; same && d < RIFFLE_MAX_DIMENSIONS; d++)
        same = known->dimensions[d] == query->dimensions[d];
    if (!same) return look_up_anew(query, slot, choice);
    *choice = this_thread.recent[slot].choice;
    return RIFFLE_OK;
}
