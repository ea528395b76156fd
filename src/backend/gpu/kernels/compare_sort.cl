/* Merging and sorting keys that can only be compared. Each walker finds where the merge path
 * crosses its first output. A sort merges entries that stand for the keys, in runs that double with
 * each pass, and moves keys and values once at the end. */

typedef struct {
    key_list a, b; /* the first row */
    GLOBAL const char *a_values, *b_values;
    GLOBAL char *out_keys, *out_values;
    u64 value_bytes;
    bool indices; /* they take the place of values, and no keys are written */
} opaque_merge;

/* Writes the outputs begin..end, which count through all rows. */
FUNCTION void merge_opaque(key_kind kind, opaque_merge merge, u64 begin, u64 end)
{
    const u64 length = merge.a.count + merge.b.count, bytes = merge.value_bytes;
    while (begin < end) {
        const u64 row = begin / length, a_first = row * merge.a.count,
                  b_first = row * merge.b.count;
        const key_list a = part_of(kind, merge.a, a_first, a_first + merge.a.count),
                       b = part_of(kind, merge.b, b_first, b_first + merge.b.count);
        u64 i = cross_lists(kind, a, b, begin - row * length), j = begin - row * length - i;
        for (u64 stop = MIN(end, (row + 1) * length); begin < stop; begin++) {
            bool from_a = a_is_next(kind, a, b, i, j);
            if (merge.indices)
                ((GLOBAL index_cell *)merge.out_values)[begin] = from_a ? i : a.count + j;
            else
                move_item(merge.out_keys + begin * kind.order.bytes,
                          from_a ? key_at(kind, a, i) : key_at(kind, b, j), kind.order.bytes);
            if (bytes && !merge.indices)
                move_item(merge.out_values + begin * bytes,
                          from_a ? merge.a_values + (a_first + i) * bytes
                                 : merge.b_values + (b_first + j) * bytes,
                          bytes);
            i += from_a;
            j += !from_a;
        }
    }
}

/* The prefix settles most comparisons of strings without a visit to them. */
typedef struct {
    u64 prefix, index;
} sort_entry;

/* Rows of `length`, or if there are offsets, the segments between them. */
typedef struct {
    key_list keys;
    GLOBAL const index_cell *offsets;
    u64 segments, length;
} opaque_sort;

FUNCTION bool is_bad_offset(opaque_sort sort, u64 segment)
{
    u64 offset = sort.offsets[segment];
    return offset > sort.keys.count ||
           (segment ? offset < sort.offsets[segment - 1] : offset != 0) ||
           (segment == sort.segments && offset != sort.keys.count);
}

FUNCTION void make_entries(key_kind kind, key_list keys, GLOBAL sort_entry *entries, u64 begin,
                           u64 end)
{
    for (u64 i = begin; i < end; i++) {
        u64 prefix = 0;
        for (u64 k = 0; !IS_USERS(kind) && k < MIN(kind.order.bytes, 8); k++)
            prefix = prefix << 8 | (u8)key_at(kind, keys, i)[k];
        entries[i].prefix = kind.order.descending ? ~prefix : prefix;
        entries[i].index = i;
    }
}

typedef struct {
    u64 begin, end;
} key_range;

/* Under bad offsets it is still a range of keys that holds the position. */
FUNCTION key_range segment_around(opaque_sort sort, u64 position)
{
    key_range range = {position - position % sort.length, 0};
    range.end = range.begin + sort.length;
    if (!sort.offsets) return range;
    u64 low = 0;
    for (u64 span = sort.segments; span > 0; span /= 2)
        low += sort.offsets[low + span / 2 + 1] <= position ? span - span / 2 : 0;
    range.begin = MIN(sort.offsets[low], position);
    range.end = MAX(MIN(sort.offsets[MIN(low + 1, sort.segments)], sort.keys.count), position + 1);
    return range;
}

FUNCTION u64 entry_precedes(key_kind kind, key_list keys, sort_entry a, sort_entry b)
{
    if (a.prefix != b.prefix) return a.prefix < b.prefix;
    return precedes(kind, key_at(kind, keys, a.index), key_at(kind, keys, b.index), true);
}

/* Writes the positions begin..end of the pass that joins sorted runs of `width`, a power of two. */
FUNCTION void merge_entries(key_kind kind, opaque_sort sort, GLOBAL const sort_entry *from,
                            GLOBAL sort_entry *to, u64 width, u64 begin, u64 end)
{
    for (key_range segment = {0, 0}; begin < end;) {
        if (begin >= segment.end) segment = segment_around(sort, begin);
        const u64 diagonal = (begin - segment.begin) & (2 * width - 1), first = begin - diagonal;
        const u64 middle = MIN(first + width, segment.end), last = MIN(middle + width, segment.end);
        u64 i = begin - MIN(diagonal, last - middle);
        for (u64 span = MIN(begin, middle) - i; span > 0; span /= 2)
            if (entry_precedes(kind, sort.keys, from[i + span / 2],
                               from[middle + begin - 1 - i - span / 2]))
                i += span - span / 2;
        u64 j = middle + begin - i;
        const u64 stop = MIN(end, last);
        for (; begin < stop && i < middle && j < last; begin++) {
            u64 from_a = entry_precedes(kind, sort.keys, from[i], from[j]);
            to[begin] = from[j ^ ((i ^ j) & (0 - from_a))];
            i += from_a;
            j += 1 - from_a;
        }
        for (u64 next = i < middle ? i : j; begin < stop; begin++)
            to[begin] = from[next++];
    }
}

/* Without entries it copies. */
FUNCTION void gather_items(GLOBAL const sort_entry *entries, GLOBAL const char *from,
                           GLOBAL char *to, u64 bytes, u64 begin, u64 end)
{
    for (u64 i = begin; i < end; i++)
        move_item(to + i * bytes, from + (entries ? entries[i].index : i) * bytes, bytes);
}

FUNCTION void write_indices(opaque_sort sort, GLOBAL const sort_entry *entries,
                            GLOBAL index_cell *indices, u64 begin, u64 end)
{
    for (u64 i = begin; i < end; i++)
        indices[i] =
            entries[i].index < sort.length ? entries[i].index : entries[i].index % sort.length;
}

#ifdef KERNEL

KERNEL merge_pair(KEY_PARAMETERS, LIST(a), LIST(b), LIST(out), BUFFER(a_values), BUFFER(b_values),
                  BUFFER(out_values), u64 rows, u64 value_bytes, u64 indices)
{
    DECLARE_KIND;
    const opaque_merge merge = {LIST_OF(a),
                                LIST_OF(b),
                                POINTER(char, a_values),
                                POINTER(char, b_values),
                                POINTER(char, out_items),
                                POINTER(char, out_values),
                                value_bytes,
                                indices != 0};
    const u64 total = rows * (merge.a.count + merge.b.count);
    if (WALKER == 0 && out_length_base) *POINTER(u64, out_length) = total;
    merge_opaque(kind, merge, WALK_BEGIN(total), WALK_END(total));
}

enum { CHECK_OFFSETS, MAKE_ENTRIES, MERGE_ENTRIES, GATHER_ITEMS, WRITE_INDICES };

/* One kernel for all steps, because each kernel costs a compilation. `size` is a width for a merge
 * and the bytes of an item for a gather. */
KERNEL sort_step(KEY_PARAMETERS, LIST(keys), BUFFER(offsets), BUFFER(entries), BUFFER(from),
                 BUFFER(to), u64 segments, u64 length, u64 step, u64 size)
{
    DECLARE_KIND;
    const opaque_sort sort = {LIST_OF(keys), POINTER_OR_NULL(u64, offsets), segments, length};
    const u64 count = step == CHECK_OFFSETS ? segments + 1 : keys_capacity;
    const u64 begin = WALK_BEGIN(count), end = WALK_END(count);
    GLOBAL sort_entry *entries = POINTER_OR_NULL(sort_entry, entries);
    for (u64 s = begin; step == CHECK_OFFSETS && s < end; s++)
        if (is_bad_offset(sort, s)) report_index(POINTER(u32, to), s);
    if (step == MAKE_ENTRIES) make_entries(kind, sort.keys, entries, begin, end);
    if (step == MERGE_ENTRIES)
        merge_entries(kind, sort, entries, POINTER(sort_entry, to), size, begin, end);
    if (step == GATHER_ITEMS)
        gather_items(entries, POINTER(char, from), POINTER(char, to), size, begin, end);
    if (step == WRITE_INDICES) write_indices(sort, entries, POINTER(u64, to), begin, end);
}

#endif
