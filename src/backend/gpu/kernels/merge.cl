/* A merge-path merge. `partition` finds where each tile of the output begins in the inputs. In
 * `merge_tiles` a block loads its keys into local memory, each thread finds its own diagonal and
 * merges ITEMS keys from there, noting where each came from, and the block then moves keys and
 * values with coalesced stores. No block waits for another.
 *
 * A thread may divide its keys among WALKS interleaved walks, which hides latency on a CPU.
 *
 * The host defines ITEMS, WALKS, INDICES and VALUE_WORDS. */

#define TILE (BLOCK_SIZE * ITEMS)
#define STEPS (ITEMS / WALKS)

#define RUN(name) BUFFER(name##_keys), BUFFER(name##_values), BUFFER(name##_length)
#define INPUT(name) RUN(name), BUFFER(name##_faults), u64 name##_capacity
#define MERGE_PARAMETERS                                                                   \
    INPUT(a), INPUT(b), RUN(out), BUFFER(splits), u64 rows, u64 tiles_per_row, u64 verify, \
        i64 flip, i64 bias, i64 infinity

/* One row of an input. */
typedef struct {
    GLOBAL const key_bits *keys;
    GLOBAL u32 *faults; /* null unless it is checked */
    u64 first;          /* the row's index among the elements of all rows */
    u64 count;
} side;

FUNCTION side side_of(GLOBAL const key_bits *keys, GLOBAL const u64 *length, GLOBAL u32 *faults,
                      u64 capacity, u64 row)
{
    side result = {keys + row * capacity, faults, row * capacity, length ? *length : capacity};
    if (result.count > capacity) {
        if (faults) report_length(faults);
        result.count = 0;
    }
    return result;
}

#define SIDE(name, row)                                                          \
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
            report_index(input.faults, input.first + index);
            return;
        }
    }
}

/* A tile's ranks are a's, then b's, then HIGHEST_RANK.
 * Where a's keys stand on a diagonal; b's then stand at a_count + diagonal minus that. */
FUNCTION u32 cross_diagonal(LOCAL const key_bits *ranks, int a_count, int count, int diagonal)
{
    int low = MAX(diagonal - (count - a_count), 0);
    for (int span = MIN(diagonal, a_count) - low; span > 0; span /= 2) {
        int probe = low + span / 2;
        low += (span - span / 2) & -(int)(ranks[probe] <= ranks[a_count + diagonal - 1 - probe]);
    }
    return (u32)low;
}

/* Notes the sources of this thread's outputs, from `first` on. */
FUNCTION void walk_path(LOCAL const key_bits *ranks, int a_count, int count, int first,
                        LOCAL u16 *sources)
{
#if WALKS == 1
    /* A GPU is short of local-memory bandwidth, so both heads stay in registers. */
    int a = (int)cross_diagonal(ranks, a_count, count, first), b = a_count + first - a;
    key_rank a_head = ranks[a], b_head = ranks[b];
    UNROLLED
    for (int step = 0; step < ITEMS && first + step < count; step++) {
        bool from_a = (a < a_count) & (a_head <= b_head);
        int source = from_a ? a++ : b++;
        sources[first + step] = (u16)source;
        key_rank next = ranks[source + 1];
        a_head = from_a ? next : a_head;
        b_head = from_a ? b_head : next;
    }
#else
    /* A CPU is short of registers. Walks that start past the end note sources that nobody reads. */
    u64 a[WALKS], mirror[WALKS], steps = MIN(STEPS, count - first);
#pragma unroll
    for (int w = 0; w < WALKS; w++) {
        int diagonal = MIN(first + w * STEPS, count);
        a[w] = cross_diagonal(ranks, a_count, count, diagonal);
        mirror[w] = a_count + diagonal;
    }
    for (u64 step = 0; step < steps; step++) {
#pragma unroll
        for (int w = 0; w < WALKS; w++) {
            u64 b = mirror[w] + step - a[w];
            u64 from_a = ((a[w] - a_count) >> 63) & (ranks[a[w]] <= ranks[b]);
            sources[first + w * STEPS + step] = (u16)(from_a ? a[w] : b);
            a[w] += from_a;
        }
    }
#endif
}

KERNEL merge_tiles(MERGE_PARAMETERS)
{
    LOCAL_ARRAY key_bits ranks[TILE + 2];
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
    int count = (int)(end - begin),
        a_count = a_end < a_begin ? 0 : (int)MIN(a_end - a_begin, (u64)count);
    GLOBAL const key_bits *a_keys = a.keys + a_begin, *b_keys = b.keys + b_begin;

#if BLOCK_SIZE == 1
    /* Two plain loops, which a CPU's compiler vectorizes. */
    for (int index = 0; index < a_count; index++)
        ranks[index] = (key_bits)rank_of(order, a_keys[index]);
    for (int index = a_count; index < count; index++)
        ranks[index] = (key_bits)rank_of(order, b_keys[index - a_count]);
#else
    /* All loads first, so that they are in flight together. */
    key_bits loaded[ITEMS];
    FOR_EACH_ITEM (index, count)
        loaded[item] = index < a_count ? a_keys[index] : b_keys[index - a_count];
    FOR_EACH_ITEM (index, count)
        ranks[index] = (key_bits)rank_of(order, loaded[item]);
#endif
    if (THREAD_ID == 0) ranks[count] = HIGHEST_RANK;
    BARRIER();

    if (verify) {
        int disorder = 0;
        FOR_EACH_ITEM (index, count)
            disorder |= (index + 1 != a_count) & (ranks[index] > ranks[index + 1]);
        if (THREAD_ID == 0) {
            if (a_begin > 0 && a_count > 0) disorder |= ranks[0] < rank_of(order, a_keys[-1]);
            if (b_begin > 0 && a_count < count)
                disorder |= ranks[a_count] < rank_of(order, b_keys[-1]);
        }
        /* A suspect tile's ranges may be long, so its threads share them. */
        if (suspect || disorder) {
            int first = suspect ? THREAD_ID : 0, stride = suspect ? BLOCK_SIZE : 1;
            locate_disorder(order, a, MAX(a_begin, 1) + first, a_end, stride);
            locate_disorder(order, b, MAX(b_begin, 1) + first, b_end, stride);
        }
    }

    if (THREAD_ID * ITEMS < count) walk_path(ranks, a_count, count, THREAD_ID * ITEMS, sources);
    BARRIER();

    u64 out_first = row * (a_capacity + b_capacity) + begin;
#if INDICES
    GLOBAL u64 *out_indices = POINTER(u64, out_values) + out_first;
    FOR_EACH_ITEM (index, count)
        out_indices[index] =
            sources[index] + (sources[index] < a_count ? a_begin : a.count + b_begin - a_count);
#else
    GLOBAL key_bits *out_keys = POINTER(key_bits, out_keys) + out_first;
    FOR_EACH_ITEM (index, count) {
        i64 source = sources[index];
#if FLOAT_KEYS
        /* A rank has lost the bits of zeros and NaNs. The load above left the keys in the cache. */
        out_keys[index] = *(source < a_count ? a_keys + source : b_keys + (source - a_count));
#else
        out_keys[index] = integer_of(order, ranks[source]);
#endif
    }
#endif

#if VALUE_WORDS && !INDICES
    GLOBAL const word *__restrict a_words =
        POINTER(word, a_values) + (a.first + a_begin) * VALUE_WORDS;
    GLOBAL const word *__restrict b_words =
        POINTER(word, b_values) + (b.first + b_begin) * VALUE_WORDS;
    GLOBAL word *__restrict out_words = POINTER(word, out_values) + out_first * VALUE_WORDS;
#pragma unroll 4
    for (u64 position = THREAD_ID; position < (u64)count * VALUE_WORDS; position += BLOCK_SIZE) {
        i64 source = sources[position / VALUE_WORDS];
        GLOBAL const word *value = source < a_count ? a_words + source * VALUE_WORDS
                                                    : b_words + (source - a_count) * VALUE_WORDS;
        out_words[position] = value[position % VALUE_WORDS];
    }
#endif
}
