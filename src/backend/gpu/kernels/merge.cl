/* A merge-path merge. `partition` finds where each tile of the output begins in the inputs. In
 * `merge_tiles` a block loads its keys into local memory, each thread finds its own diagonal and
 * merges ITEMS keys from there, noting where each came from, and the block then moves keys and
 * values with coalesced stores. No block waits for another.
 *
 * The host defines ITEMS, INDICES and VALUE_WORDS. */

#define TILE (BLOCK_SIZE * ITEMS)

#define RUN(name) BUFFER(name##_keys), BUFFER(name##_values), BUFFER(name##_length)
#define INPUT(name) RUN(name), BUFFER(name##_faults), u64 name##_capacity
#define MERGE_PARAMETERS \
    INPUT(a), INPUT(b), RUN(out), BUFFER(splits), u64 rows, u64 tiles_per_row, u64 verify, \
        i64 flip, i64 bias, i64 infinity

/* One row of an input. */
typedef struct {
    GLOBAL const key_bits *keys;
    GLOBAL u32 *faults; /* null unless it is checked */
    u64 first;          /* the row's index among the elements of all rows */
    u64 count;
} side;

FUNCTION side side_of(GLOBAL const key_bits *keys, GLOBAL const u64 *length, GLOBAL u32 *faults, u64 capacity, u64 row)
{
    side result = {keys + row * capacity, faults, row * capacity, length ? *length : capacity};
    if (result.count > capacity) {
        if (faults) report_length(faults);
        result.count = 0;
    }
    return result;
}

#define SIDE(name, row) \
    side_of(POINTER(key_bits, name##_keys), POINTER_OR_NULL(u64, name##_length), \
            POINTER_OR_NULL(u32, name##_faults), name##_capacity, row)

KERNEL partition(MERGE_PARAMETERS)
{
    u64 tile = GROUP_ID * BLOCK_SIZE + THREAD_ID, row = rows == 1 ? 0 : tile / tiles_per_row;
    if (tile >= rows * tiles_per_row) return;
    key_order order = {(key_rank)flip, (key_rank)bias, (key_rank)infinity};
    side a = SIDE(a, row), b = SIDE(b, row);
    u64 diagonal = MIN((tile - row * tiles_per_row) * TILE, a.count + b.count);
    u64 low = diagonal - MIN(diagonal, b.count), high = MIN(diagonal, a.count);
    while (low < high) {
        u64 middle = (low + high) / 2;
        if (rank_of(order, a.keys[middle]) <= rank_of(order, b.keys[diagonal - 1 - middle]))
            low = middle + 1;
        else
            high = middle;
    }
    POINTER(u64, splits)[tile] = low;
}

/* Reports the first disorder among the keys begin, begin + stride, ... before `end`. */
FUNCTION void locate_disorder(key_order order, side input, u64 begin, u64 end, int stride)
{
    if (!input.faults) return;
    for (u64 index = begin; index < end; index += stride) {
        if (rank_of(order, input.keys[index]) < rank_of(order, input.keys[index - 1])) {
            report_unsorted(input.faults, input.first + index);
            return;
        }
    }
}

/* A thread's position in the tile, whose a keys come first in `keys` and end at `a_count`. */
typedef struct {
    int a, b;
} walk;

FUNCTION walk start_walk(key_order order, LOCAL const key_bits *keys, int a_count, int count, int diagonal)
{
    int low = MAX(diagonal - (count - a_count), 0);
    for (int span = MIN(diagonal, a_count) - low; span > 0; span /= 2) {
        int probe = low + span / 2;
        bool from_a = rank_of(order, keys[probe]) <= rank_of(order, keys[a_count + diagonal - 1 - probe]);
        low += from_a ? span - span / 2 : 0;
    }
    walk start = {low, a_count + diagonal - low};
    return start;
}

KERNEL merge_tiles(MERGE_PARAMETERS)
{
    LOCAL_ARRAY key_bits keys[TILE + 1];
    LOCAL_ARRAY u16 sources[TILE];

    u64 row = rows == 1 ? 0 : GROUP_ID / tiles_per_row, tile = GROUP_ID - row * tiles_per_row;
    key_order order = {(key_rank)flip, (key_rank)bias, (key_rank)infinity};
    side a = SIDE(a, row), b = SIDE(b, row);
    u64 total = a.count + b.count, begin = MIN(tile * TILE, total), end = MIN(begin + TILE, total);
    if (out_length_base && GROUP_ID == 0 && THREAD_ID == 0) *POINTER(u64, out_length) = total;

    u64 a_begin = tile == 0 ? 0 : POINTER(u64, splits)[GROUP_ID];
    u64 a_end = tile + 1 == tiles_per_row ? a.count : POINTER(u64, splits)[GROUP_ID + 1];
    u64 b_begin = begin - a_begin, b_end = end - a_end;
    /* Only unsorted input makes a split go backwards. Clamping keeps the tile inside both sides. */
    bool suspect = a_end < a_begin || b_end < b_begin;
    int count = (int)(end - begin), a_count = a_end < a_begin ? 0 : (int)MIN(a_end - a_begin, (u64)count);
    GLOBAL const key_bits *a_keys = a.keys + a_begin, *b_keys = b.keys + b_begin;

    UNROLLED
    for (int item = 0; item < ITEMS; item++) {
        int index = item * BLOCK_SIZE + THREAD_ID;
        if (index < count) keys[index] = index < a_count ? a_keys[index] : b_keys[index - a_count];
    }
    if (THREAD_ID == 0) keys[count] = 0;
    BARRIER();

    if (verify) {
        int disorder = 0;
        UNROLLED
        for (int item = 0; item < ITEMS; item++) {
            int index = item * BLOCK_SIZE + THREAD_ID + 1;
            if (index < count)
                disorder |= (index != a_count) & (rank_of(order, keys[index]) < rank_of(order, keys[index - 1]));
        }
        if (THREAD_ID == 0) {
            if (a_begin > 0 && a_count > 0) disorder |= rank_of(order, keys[0]) < rank_of(order, a_keys[-1]);
            if (b_begin > 0 && a_count < count) disorder |= rank_of(order, keys[a_count]) < rank_of(order, b_keys[-1]);
        }
        /* A suspect tile's ranges may be long, so its threads share them. */
        if (suspect || disorder) {
            int first = suspect ? THREAD_ID : 0, stride = suspect ? BLOCK_SIZE : 1;
            locate_disorder(order, a, MAX(a_begin, 1) + first, a_end, stride);
            locate_disorder(order, b, MAX(b_begin, 1) + first, b_end, stride);
        }
    }

    int first = THREAD_ID * ITEMS;
    if (first < count) {
        walk at = start_walk(order, keys, a_count, count, first);
        key_rank a_head = rank_of(order, keys[at.a]), b_head = rank_of(order, keys[at.b]);
        UNROLLED
        for (int item = 0; item < ITEMS; item++) {
            if (first + item >= count) break;
            bool from_a = (at.b >= count) | ((at.a < a_count) & (a_head <= b_head));
            int source = from_a ? at.a : at.b;
            sources[first + item] = (u16)source;
            key_rank next = rank_of(order, keys[source + 1]);
            at.a += from_a;
            at.b += !from_a;
            a_head = from_a ? next : a_head;
            b_head = from_a ? b_head : next;
        }
    }
    BARRIER();

    u64 out_first = row * (a_capacity + b_capacity) + begin;
    UNROLLED
    for (int item = 0; item < ITEMS; item++) {
        int index = item * BLOCK_SIZE + THREAD_ID;
        if (index >= count) break;
        int source = sources[index];
#if INDICES
        POINTER(u64, out_values)[out_first + index] =
            source + (source < a_count ? a_begin : a.count + b_begin - a_count);
#else
        POINTER(key_bits, out_keys)[out_first + index] = keys[source];
#endif
    }

#if VALUE_WORDS && !INDICES
    GLOBAL const word *__restrict a_words = POINTER(word, a_values) + (a.first + a_begin) * VALUE_WORDS;
    GLOBAL const word *__restrict b_words = POINTER(word, b_values) + (b.first + b_begin) * VALUE_WORDS;
    GLOBAL word *__restrict out_words = POINTER(word, out_values) + out_first * VALUE_WORDS;
#pragma unroll 4
    for (u64 position = THREAD_ID; position < (u64)count * VALUE_WORDS; position += BLOCK_SIZE) {
        i64 source = sources[position / VALUE_WORDS];
        GLOBAL const word *value = source < a_count ? a_words + source * VALUE_WORDS : b_words + (source - a_count) * VALUE_WORDS;
        out_words[position] = value[position % VALUE_WORDS];
    }
#endif
}
