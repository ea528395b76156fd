/* Finds the stable order of keys by sorting slots: as many bits of the first columns as fit, above
 * the index. Slots whose key bits tie are then packed again, with the bits that were dropped or
 * with the next column, and sorted among themselves. */
#include "backend/cpu/sort.h"

#include "backend/cpu/move_item.h"
#include "base/pool.h"

enum { MOST_INSERTED = 6, MOST_PACKED = 8, MOST_SHARES = 256, GATHER_AHEAD = 32 };

static const riffle_order slot_order = {.bytes = sizeof(uint64_t), .flip = INT64_MIN};

typedef struct arranger {
    riffle_sort_tuning tuning;
    const riffle_arrangement *arrangement;
    uint64_t index_mask;
    size_t tied_column; /* the first that may differ among tied slots */
    size_t *bounds;     /* of the threads' shares of the ties */
} arranger;

static uint64_t load_slot(const char *slots, size_t i)
{
    return (uint64_t)riffle_load_signed(slots + 8 * i, 8);
}
static void store_slot(char *slots, size_t i, uint64_t slot) { memcpy(slots + 8 * i, &slot, 8); }

static const char *keys_of(const riffle_arrangement *arrangement, size_t column)
{
    return riffle_element(arrangement->columns[column].keys, arrangement->first,
                          arrangement->columns[column].order.bytes);
}

static int64_t rank_at(const arranger *a, size_t column, uint64_t slot)
{
    return riffle_rank(&a->arrangement->columns[column].order, keys_of(a->arrangement, column),
                       slot & a->index_mask);
}

static bool precedes(const arranger *a, size_t column, uint64_t first, uint64_t second)
{
    for (; column < a->arrangement->column_count; column++) {
        int64_t rank = rank_at(a, column, first), other = rank_at(a, column, second);
        if (rank != other) return rank < other;
    }
    return false;
}

static void insert_all(const arranger *a, size_t column, char *slots, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        uint64_t slot = load_slot(slots, i);
        size_t place = i;
        for (; place > 0 && precedes(a, column, slot, load_slot(slots, place - 1)); place--)
            store_slot(slots, place, load_slot(slots, place - 1));
        store_slot(slots, place, slot);
    }
}

static riffle_survey survey_through(const arranger *a, size_t column, const char *slots,
                                    size_t count)
{
    riffle_survey survey = {INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < count; i++) {
        int64_t rank = rank_at(a, column, load_slot(slots, i));
        survey.lowest = rank < survey.lowest ? rank : survey.lowest;
        survey.highest = rank > survey.highest ? rank : survey.highest;
    }
    return survey;
}

static void sort_slots(const riffle_sort_tuning *tuning, char *slots, size_t count)
{
    riffle_key_range range = riffle_whole_range(&slot_order, slots, slots, count);
    riffle_sort_plain_keys(tuning, &range);
}

static void break_ties(const arranger *a, size_t column, char *slots, size_t count,
                       size_t row_length);

/* Slots in the order of their indices, whose keys are equal before `column`. */
static void order_tied(const arranger *a, size_t column, char *slots, size_t count)
{
    if (count <= MOST_INSERTED) {
        insert_all(a, column, slots, count);
        return;
    }
    for (; column < a->arrangement->column_count; column++) {
        riffle_survey survey = survey_through(a, column, slots, count);
        if (survey.lowest == survey.highest) continue;
        riffle_slot_format format = riffle_slot_format_for(survey, a->index_mask + 1, 64);
        for (size_t i = 0; i < count; i++) {
            uint64_t slot = load_slot(slots, i),
                     offset = (uint64_t)rank_at(a, column, slot) - (uint64_t)format.lowest;
            store_slot(slots, i,
                       offset >> format.dropped_bits << format.index_bits | (slot & a->index_mask));
        }
        sort_slots(&a->tuning, slots, count);
        break_ties(a, column + !format.dropped_bits, slots, count, count);
        return;
    }
}

/* Where wide keys repeat, most ties are between equal ones, which are in order already. This reads
 * on without waiting for each, until ties thin out or one is not, and gives the start of that run.
 */
static size_t skip_equal_keys(const arranger *a, const char *keys, const char *slots, size_t begin,
                              size_t count)
{
    enum { LONGEST_GAP = 16 };
    const uint64_t mask = a->index_mask;
    uint64_t slot = load_slot(slots, begin), key = load_slot(keys, slot & mask);
    size_t i = begin + 1;
    for (size_t tied = i; i < count && i - tied < LONGEST_GAP; i++) {
        __builtin_prefetch(keys +
                           8 * (load_slot(slots, min_size(i + GATHER_AHEAD, count - 1)) & mask));
        uint64_t next_slot = load_slot(slots, i), next_key = load_slot(keys, next_slot & mask);
        size_t ties = -(size_t)((slot ^ next_slot) <= mask);
        if (ties & (key ^ next_key)) return begin;
        begin += (i - begin) & ~ties;
        tied += (i - tied) & ties;
        slot = next_slot, key = next_key;
    }
    return i == count ? count - 1 : begin;
}

static size_t end_of_tie(const char *slots, size_t begin, size_t limit, unsigned index_bits)
{
    size_t end = begin + 1;
    while (end < limit && (load_slot(slots, begin) ^ load_slot(slots, end)) >> index_bits == 0)
        end++;
    return end;
}

/* The slots are sorted within each row. */
static void break_ties(const arranger *a, size_t column, char *slots, size_t count,
                       size_t row_length)
{
    unsigned index_bits = a->arrangement->format.index_bits;
    bool skips = row_length == count && column + 1 == a->arrangement->column_count &&
                 a->arrangement->columns[column].order.bytes == 8;
    for (size_t begin = 0, end; column < a->arrangement->column_count && begin + 1 < count;
         begin = end) {
        begin += riffle_kernels_for(8)->find_tie(slots + 8 * begin, count - begin, index_bits);
        if (begin == count) return;
        if (skips) begin = skip_equal_keys(a, keys_of(a->arrangement, column), slots, begin, count);
        size_t row_end = row_length == count ? count : (begin / row_length + 1) * row_length;
        end = end_of_tie(slots, begin, row_end, index_bits);
        order_tied(a, column, slots + 8 * begin, end - begin);
    }
}

static void break_share(void *context, size_t share)
{
    const arranger *a = context;
    size_t count = a->bounds[share + 1] - a->bounds[share];
    break_ties(a, a->tied_column, a->arrangement->slots + 8 * a->bounds[share], count, count);
}

/* Shares end between ties, so no two threads touch one. */
static void break_ties_together(arranger *a, size_t threads)
{
    const char *slots = a->arrangement->slots;
    size_t count = a->arrangement->length,
           shares = min_size(min_size(4 * threads, MOST_SHARES), count),
           bounds[MOST_SHARES + 1] = {0};
    for (size_t share = 1; share <= shares; share++) {
        size_t bound = share_start(count, shares, share);
        uint64_t last = load_slot(slots, bound - 1) | a->index_mask;
        for (size_t span = count - bound; span > 0; span /= 2)
            bound += load_slot(slots, bound + span / 2) <= last ? span - span / 2 : 0;
        bounds[share] = bound;
    }
    a->bounds = bounds;
    riffle_parallel(break_share, a, shares);
    a->bounds = NULL;
}

/* The first columns, as many as have bits in a slot. Each format's `index_bits` are all the bits
 * below its column's. */
typedef struct packing {
    const riffle_arrangement *arrangement;
    size_t first; /* of the slots that are packed in place */
    size_t columns;
    riffle_slot_format formats[MOST_PACKED];
} packing;

static const char *pack(const void *source, size_t begin, size_t end, char *slots)
{
    const packing *work = source;
    for (size_t c = 0; c < work->columns; c++) {
        const riffle_order *order = &work->arrangement->columns[c].order;
        riffle_kernels_for(order->bytes)
            ->pack_slots(order, keys_of(work->arrangement, c), begin, end, work->formats[c], c > 0,
                         slots);
    }
    return slots;
}

static void pack_share(void *context, size_t share, size_t begin, size_t end)
{
    (void)share;
    const packing *work = context;
    pack(work, work->first + begin, work->first + end,
         work->arrangement->slots + 8 * (work->first + begin));
}

/* Returns whether any keys differ. */
static bool choose_formats(riffle_arrangement *arrangement, size_t threads, packing *work)
{
    size_t count = arrangement->rows * arrangement->length, room = 64;
    bool differ = false;
    do {
        size_t c = work->columns++;
        riffle_survey survey = riffle_survey_keys(&arrangement->columns[c].order,
                                                  keys_of(arrangement, c), count, threads);
        riffle_slot_format format = work->formats[c] = riffle_slot_format_for(survey, count, room);
        size_t bits = riffle_key_bits(survey) - format.dropped_bits;
        for (size_t earlier = 0; earlier < c; earlier++)
            work->formats[earlier].index_bits += (unsigned)bits;
        room -= bits;
        differ |= survey.lowest != survey.highest;
        arrangement->format = format;
        arrangement->holds_keys =
            !format.dropped_bits && !survey.has_specials && arrangement->column_count == 1;
    } while (room > arrangement->format.index_bits &&
             work->columns < min_size(arrangement->column_count, MOST_PACKED));
    return differ;
}

static void number_share(void *slots, size_t share, size_t begin, size_t end)
{
    (void)share;
    for (size_t i = begin; i < end; i++)
        store_slot(slots, i, i);
}

/* Sorts the slots of reversed keys, among which ties are in order already. */
static void turn_around(char *slots, size_t count, unsigned index_bits)
{
    const riffle_cpu_kernels *kernels = riffle_kernels_for(8);
    for (size_t begin = 0, end;
         (begin += kernels->find_tie(slots + 8 * begin, count - begin, index_bits)) < count;
         begin = end) {
        end = end_of_tie(slots, begin, count, index_bits);
        kernels->reverse(slots + 8 * begin, slots + 8 * begin, end - begin);
    }
    kernels->reverse(slots, slots, count);
}

void riffle_arrange(const riffle_sort_tuning *tuning, riffle_arrangement *arrangement)
{
    const riffle_order *order = &arrangement->columns->order;
    size_t count = arrangement->rows * arrangement->length;
    bool is_one_line = arrangement->column_count == 1 && arrangement->rows == 1;
    bool is_checked = is_one_line && count >= RIFFLE_LEAST_CHECKED_FOR_ORDER;
    size_t head = is_checked ? riffle_sorted_head(order, keys_of(arrangement, 0), count) : 0;
    if (head == count || (is_one_line && riffle_is_counted(tuning, order, count))) {
        if (head == count)
            riffle_parallel_shares(number_share, arrangement->slots, count, tuning->threads);
        else
            riffle_count_indices(tuning, order, keys_of(arrangement, 0), count, arrangement->slots);
        arrangement->format = (riffle_slot_format){.index_bits = 63};
        arrangement->holds_keys = false;
        return;
    }
    packing work = {arrangement, head};
    bool differ = choose_formats(arrangement, tuning->threads, &work);
    riffle_parallel_shares(pack_share, &work, count - head, tuning->threads);
    if (differ && arrangement->rows > 1)
        riffle_kernels_for(8)->sort_rows(&slot_order, arrangement->slots, arrangement->slots,
                                         arrangement->rows, arrangement->length);
    else if (differ && is_checked && !head &&
             riffle_is_reversed(order, keys_of(arrangement, 0), count))
        turn_around(arrangement->slots, count, arrangement->format.index_bits);
    else if (differ)
        sort_slots(tuning, arrangement->slots + 8 * head, count - head);
    if (head) riffle_merge_head(&slot_order, pack, &work, head, arrangement->slots, count);

    arranger a = {*tuning, arrangement, ~(UINT64_MAX << arrangement->format.index_bits),
                  work.columns - (arrangement->format.dropped_bits > 0)};
    a.tuning.threads = 1;
    if (tuning->threads > 1 && a.tied_column < arrangement->column_count)
        break_ties_together(&a, tuning->threads);
    else
        break_ties(&a, a.tied_column, arrangement->slots, count, arrangement->length);
}

typedef struct gather_work {
    const char *slots, *items;
    char *to;
    uint64_t index_mask;
    size_t item_bytes, to_stride;
} gather_work;

ALWAYS_INLINE void gather_as(const gather_work work, size_t bytes, size_t begin, size_t end)
{
    size_t i = begin;
    /* Only what outgrows the caches is worth asking for early. */
    for (; end - begin > 65536 && i + GATHER_AHEAD < end; i++) {
        __builtin_prefetch(work.items +
                           (load_slot(work.slots, i + GATHER_AHEAD) & work.index_mask) * bytes);
        move_item(work.to + i * work.to_stride,
                  work.items + (load_slot(work.slots, i) & work.index_mask) * bytes, bytes);
    }
#pragma GCC unroll 4
    for (; i < end; i++)
        move_item(work.to + i * work.to_stride,
                  work.items + (load_slot(work.slots, i) & work.index_mask) * bytes, bytes);
}

static void gather_share(void *context, size_t share, size_t begin, size_t end)
{
    (void)share;
    const gather_work *work = context;
    if (work->item_bytes == 4)
        gather_as(*work, 4, begin, end);
    else if (work->item_bytes == 8)
        gather_as(*work, 8, begin, end);
    else
        gather_as(*work, work->item_bytes, begin, end);
}

void riffle_gather(const char *slots, unsigned index_bits, size_t count, const char *items,
                   size_t item_bytes, char *to, size_t to_stride, size_t threads)
{
    gather_work work = {slots, items, to, ~(UINT64_MAX << index_bits), item_bytes, to_stride};
    riffle_parallel_shares(gather_share, &work, count, threads);
}
