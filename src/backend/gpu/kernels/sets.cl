/* Set operations on two lists. Walkers are parted at keys, so none shares a run with another. On a
 * device each counts its results, the counts are scanned, and each then walks again to write. */

#ifdef KERNEL
enum { RIFFLE_ONLY_A = 1, RIFFLE_ONLY_B = 2, RIFFLE_IN_BOTH = 4 };
#endif

typedef struct {
    key_list a, b;
    u64 keeps;
} set_pair;

typedef struct {
    u64 a, b;
} set_cut;

/* The most results. The work is dealt by these positions: those of the merge, or of the one list
 * that holds all results, so that a long other list costs little. */
FUNCTION u64 set_span(set_pair pair)
{
    return pair.keeps & RIFFLE_ONLY_B   ? pair.a.count + pair.b.count
           : pair.keeps & RIFFLE_ONLY_A ? pair.a.count
                                        : MIN(pair.a.count, pair.b.count);
}

/* Where the run that holds key `index` begins. */
FUNCTION u64 back_up(key_kind kind, key_list list, u64 index, GLOBAL const char *key)
{
    list.count = index;
    return index == 0 || precedes(kind, key_at(kind, list, index - 1), key, false)
               ? index
               : bisect(kind, list, 0, key, false);
}

/* Cuts both lists before the key at a position of the span. */
FUNCTION set_cut cut_sets(key_kind kind, set_pair pair, u64 position)
{
    set_cut cut = {position ? pair.a.count : 0, position ? pair.b.count : 0};
    if (position == 0 || position >= set_span(pair)) return cut;
    bool from_a = set_span(pair) == pair.a.count;
    if (pair.keeps & RIFFLE_ONLY_B) {
        cut.a = cross_lists(kind, pair.a, pair.b, position);
        cut.b = position - cut.a;
        from_a = a_is_next(kind, pair.a, pair.b, cut.a, cut.b);
    } else {
        cut.a = from_a ? position : cut.a;
        cut.b = from_a ? cut.b : position;
    }
    GLOBAL const char *key = from_a ? key_at(kind, pair.a, cut.a) : key_at(kind, pair.b, cut.b);
    cut.a = back_up(kind, pair.a, cut.a, key);
    cut.b = back_up(kind, pair.b, cut.b, key);
    return cut;
}

/* Unsorted lists may be cut backwards. */
FUNCTION set_pair pair_between(key_kind kind, set_pair pair, set_cut from, set_cut to)
{
    pair.a = part_of(kind, pair.a, from.a, MAX(from.a, to.a));
    pair.b = part_of(kind, pair.b, from.b, MAX(from.b, to.b));
    return pair;
}

/* Returns the number of results, of which it writes up to `room`. It gallops over runs, and over
 * the keys of one list that cannot be results. */
FUNCTION u64 combine_sets(key_kind kind, set_pair pair, GLOBAL char *out, u64 room)
{
    const key_list a = pair.a, b = pair.b;
    u64 count = 0;
    for (u64 i = 0, j = 0; i < a.count || j < b.count;) {
        int order = i == a.count   ? 1
                    : j == b.count ? -1
                                   : compare_keys(kind, key_at(kind, a, i), key_at(kind, b, j));
        GLOBAL const char *key = order <= 0 ? key_at(kind, a, i) : key_at(kind, b, j);
        bool kept = (pair.keeps & (order < 0   ? RIFFLE_ONLY_A
                                   : order > 0 ? RIFFLE_ONLY_B
                                               : RIFFLE_IN_BOTH)) != 0;
        bool skips = !kept && order != 0;
        if (skips && (i == a.count || j == b.count)) break;
        if (kept && count < room) move_item(out + count * kind.order.bytes, key, kind.order.bytes);
        count += kept;
        if (skips) key = order < 0 ? key_at(kind, b, j) : key_at(kind, a, i);
        if (order <= 0) i = gallop(kind, a, i + 1, key, !skips);
        if (order >= 0) j = gallop(kind, b, j + 1, key, !skips);
    }
    return count;
}

#ifdef KERNEL

KERNEL sets(KEY_PARAMETERS, LIST(a), LIST(b), LIST(out), BUFFER(counts), BUFFER(faults),
            u64 walkers, u64 keeps, u64 writing)
{
    DECLARE_KIND;
    if (WALKER >= walkers) return;
    const set_pair pair = {LIST_OF(a), LIST_OF(b), keeps};
    GLOBAL u64 *counts = POINTER(u64, counts);
    const u64 span = set_span(pair), begin = WALK_BEGIN(span), end = WALK_END(span);
    const u64 first = writing && WALKER ? MIN(counts[WALKER - 1], out_capacity) : 0;
    const u64 room = writing ? MIN(counts[WALKER], out_capacity) - first : 0;
    u64 count = 0;
    if (begin < end && (room || !writing))
        count = combine_sets(
            kind, pair_between(kind, pair, cut_sets(kind, pair, begin), cut_sets(kind, pair, end)),
            POINTER(char, out_items) + first * key_bytes, room);
    /* Only unsorted lists give more, which must not look like a lack of room. */
    if (!writing) counts[WALKER] = MIN(count, end - begin);
    if (writing && WALKER + 1 == walkers)
        report_total(POINTER(u64, out_length), counts[WALKER], out_capacity,
                     POINTER_OR_NULL(u32, faults));
}

#endif
