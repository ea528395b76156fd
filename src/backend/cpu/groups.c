/* The table starts small enough for the first-level cache. When it fills up, it is cleared at a
 * larger size and the rows so far go in again, so it touches memory by the number of groups. */
#include "backend/cpu/groups.h"

enum { FIRST_SLOTS = 512, GROWTH = 8 };

#define GOLDEN_RATIO 0x9E3779B97F4A7C15

typedef struct slot {
    uint64_t code;
    size_t row; /* plus 1; 0 for an empty slot */
} slot;

typedef struct sweep {
    const riffle_join_job *job;
    key_list right;
    bool after;
    bool exact;   /* the columns fit a code, and are not hashed into it */
    size_t width; /* of the only column, or 0; a constant in every loop */
    slot *slots;
    size_t size, used;
} sweep;

static size_t most_slots(size_t right_rows) { return right_rows + right_rows / 2 + 1; }

size_t riffle_group_table_bytes(size_t right_rows) { return most_slots(right_rows) * sizeof(slot); }

ALWAYS_INLINE uint64_t column_at(const riffle_by_column *column, size_t bytes, bool left,
                                 size_t row)
{
    return (uint64_t)load_bits(riffle_element(left ? column->left : column->right, row, bytes),
                               bytes);
}

ALWAYS_INLINE uint64_t code_of(const sweep *own, bool left, size_t row)
{
    const riffle_by_column *by = own->job->by;
    if (own->width) return column_at(by, own->width, left, row);
    uint64_t code = column_at(by, by->bytes, left, row);
    for (size_t c = 1; c < own->job->by_count; c++)
        code = (own->exact ? code << 8 * by[c].bytes : (code ^ code >> 29) * GOLDEN_RATIO) +
               column_at(&by[c], by[c].bytes, left, row);
    return code;
}

static bool same_columns(const riffle_join_job *job, bool left, size_t row, size_t right_row)
{
    bool same = true;
    for (const riffle_by_column *by = job->by; by < job->by + job->by_count; by++)
        same &= column_at(by, by->bytes, left, row) == column_at(by, by->bytes, false, right_row);
    return same;
}

/* The slot of a row's group, or the empty one that it would take. */
ALWAYS_INLINE slot *find_slot(const sweep *own, uint64_t code, bool left, size_t row)
{
    size_t place = (size_t)((__uint128_t)((code ^ code >> 32) * GOLDEN_RATIO) * own->size >> 64);
    for (;; place = place + 1 < own->size ? place + 1 : 0) {
        slot *found = &own->slots[place];
        if (!found->row ||
            (found->code == code &&
             (own->width || own->exact || same_columns(own->job, left, row, found->row - 1))))
            return found;
    }
}

static bool has_equal_key(const riffle_join_job *job, key_list right, size_t row, size_t other)
{
    const key_kind kind = job->base.kind;
    return compare_keys(kind, key_at(kind, right, row), key_at(kind, right, other)) == 0;
}

ALWAYS_INLINE void clear_table(sweep *own, size_t size)
{
    own->size = min_size(size, most_slots(own->right.count));
    own->used = 0;
    memset(own->slots, 0, own->size * sizeof(slot));
}

/* False if the table has had to grow, and has forgotten all. */
ALWAYS_INLINE bool remember(sweep *own, size_t row)
{
    uint64_t code = code_of(own, false, row);
    slot *found = find_slot(own, code, false, row);
    if (!found->row && ++own->used > own->size / 4 && own->size < most_slots(own->right.count)) {
        clear_table(own, own->size * GROWTH);
        return false;
    }
    if (!own->after || own->job->how != RIFFLE_JOIN_NEAREST || !found->row ||
        !has_equal_key(own->job, own->right, row, found->row - 1))
        *found = (slot){code, row + 1};
    return true;
}

ALWAYS_INLINE void sweep_rows(sweep own, size_t width, size_t count, const index_cell *places,
                              index_cell *rows)
{
    const size_t none = own.right.count;
    own.width = width;
    clear_table(&own, FIRST_SLOTS);
    for (size_t step = 0, passed = 0; step < count; step++) {
        size_t i = own.after ? count - 1 - step : step,
               wanted = own.after ? none - places[i] : places[i];
        while (passed < wanted)
            passed = remember(&own, own.after ? none - 1 - passed : passed) ? passed + 1 : 0;
        size_t row = find_slot(&own, code_of(&own, true, i), true, i)->row;
        rows[i] = row ? row - 1 : none;
    }
}

void riffle_find_in_groups(const riffle_join_job *job, key_list right, bool after, size_t count,
                           const index_cell *places, index_cell *rows, void *table)
{
    size_t bytes = 0;
    for (size_t c = 0; c < job->by_count; c++)
        bytes += job->by[c].bytes;
    sweep own = {job, right, after, bytes <= sizeof(uint64_t), .slots = table};
    if (job->by_count == 1 && bytes == 8)
        sweep_rows(own, 8, count, places, rows);
    else if (job->by_count == 1 && bytes == 4)
        sweep_rows(own, 4, count, places, rows);
    else
        sweep_rows(own, 0, count, places, rows);
}
