/* Searches, with or without the tree that backend/sorted.h describes. Here its entries are keys. */

typedef struct {
    GLOBAL char *entries; /* null for no tree */
    u64 shift;            /* the logarithm of the entries in a node */
} search_tree;

FUNCTION u64 top_level(search_tree tree, u64 count)
{
    u64 level = 0;
    while (tree.entries && (count >>= tree.shift))
        level++;
    return level;
}

/* The entries that are stored before a level above 0. */
FUNCTION u64 level_start(search_tree tree, u64 count, u64 level)
{
    u64 nodes = 0;
    for (count >>= tree.shift; level > 1; level--)
        nodes += (count >>= tree.shift) + 1;
    return nodes << tree.shift;
}

/* Writes the entries begin..end of each level that has them. */
FUNCTION void grow_tree(key_kind kind, key_list keys, search_tree tree, u64 begin, u64 end)
{
    for (u64 level = top_level(tree, keys.count); level > 0; level--) {
        u64 shift = level * tree.shift, start = level_start(tree, keys.count, level);
        for (u64 k = begin; k < MIN(end, keys.count >> shift); k++)
            move_item(tree.entries + (start + k) * kind.order.bytes,
                      key_at(kind, keys, ((k + 1) << shift) - 1), kind.order.bytes);
    }
}

/* The needles take each step together, so that their cache misses overlap. */
FUNCTION void search_together(key_kind kind, key_list keys, search_tree tree, key_list needles,
                              bool right, GLOBAL index_cell *places)
{
    for (u64 k = 0; k < needles.count; k++)
        places[k] = 0;
    for (u64 level = top_level(tree, keys.count) + 1; keys.count && level-- > 0;) {
        key_list entries = {level ? tree.entries +
                                        level_start(tree, keys.count, level) * kind.order.bytes
                                  : keys.keys,
                            keys.count >> level * tree.shift};
        for (u64 span = tree.entries ? ((u64)1 << tree.shift) - 1 : keys.count; span; span /= 2) {
            for (u64 k = 0; k < needles.count; k++) {
                u64 place = places[k], probe = place + span / 2;
                u64 passes = precedes(kind, key_at(kind, entries, MIN(probe, entries.count - 1)),
                                      key_at(kind, needles, k), right);
                places[k] = place + ((span - span / 2) & (0 - (passes & (probe < entries.count))));
            }
        }
        for (u64 k = 0; level && k < needles.count; k++)
            places[k] <<= tree.shift;
    }
}

/* Needles that should be among the keys may not be, if those are unsorted. */
FUNCTION void keep_within(key_list keys, GLOBAL index_cell *places, u64 count)
{
    for (u64 k = 0; k < count; k++)
        places[k] = MIN(places[k], keys.count - 1);
}

#ifdef KERNEL

KERNEL build_tree(KEY_PARAMETERS, LIST(keys), BUFFER(tree), u64 shift)
{
    DECLARE_KIND;
    search_tree tree = {POINTER(char, tree), shift};
    grow_tree(kind, LIST_OF(keys), tree, WALKER * ITEMS, (WALKER + 1) * ITEMS);
}

KERNEL search(KEY_PARAMETERS, LIST(keys), LIST(needles), LIST(out), BUFFER(tree), u64 shift,
              u64 right, u64 finds)
{
    DECLARE_KIND;
    search_tree tree = {POINTER_OR_NULL(char, tree), shift};
    key_list keys = LIST_OF(keys), needles = LIST_OF(needles);
    if (WALKER == 0 && out_length_base) *POINTER(u64, out_length) = needles.count;
    const u64 begin = WALK_BEGIN(needles.count), end = WALK_END(needles.count);
    GLOBAL u64 *places = POINTER(u64, out_items) + begin;
    search_together(kind, keys, tree, part_of(kind, needles, begin, end), right != 0, places);
    if (finds) keep_within(keys, places, end - begin);
}

#endif
