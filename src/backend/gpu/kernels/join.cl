/* Joins. A device finds each left key's range of equal right keys, scans the sizes of the ranges,
 * and then deals the pairs evenly to walkers, however many one key has. */

#ifdef KERNEL
enum {
    RIFFLE_JOIN_INNER,
    RIFFLE_JOIN_LEFT,
    RIFFLE_JOIN_BACKWARD,
    RIFFLE_JOIN_FORWARD,
    RIFFLE_JOIN_NEAREST
};
#endif

#define NO_TOLERANCE (~(u64)0)

typedef struct {
    key_list right;
    u64 how, tolerance;
} asof_rule;

FUNCTION f32 narrow_real_at(key_kind kind, GLOBAL const char *key)
{
    u32 bits = (u32)load_bits(key, kind.order.bytes);
    return kind.order.bytes == 4           ? BITS_FLOAT(bits)
           : kind.order.infinity == 0x7C00 ? f32_of_f16((f16)bits)
                                           : f32_of_bf16((bf16)bits);
}

/* In the form of riffle_join_job's tolerance, which orders as an integer. Equal infinities are no
 * distance apart. */
FUNCTION u64 distance_between(key_kind kind, GLOBAL const char *a, GLOBAL const char *b)
{
    if (!kind.order.infinity) {
        i64 first = rank_at(kind, a), second = rank_at(kind, b);
        return (u64)MAX(first, second) - (u64)MIN(first, second);
    }
#ifdef HAS_DOUBLES
    if (kind.order.bytes == 8) {
        f64 first = BITS_DOUBLE((u64)load_bits(a, 8)), second = BITS_DOUBLE((u64)load_bits(b, 8));
        return DOUBLE_BITS(first - second) & (first == second ? 0 : (u64)HIGHEST_SIGNED(64));
    }
#endif
    f32 first = narrow_real_at(kind, a), second = narrow_real_at(kind, b);
    return FLOAT_BITS(first - second) & (first == second ? 0 : (u32)HIGHEST_SIGNED(32));
}

/* Chooses between the right rows on either side of a key. The count of rows stands for none. */
FUNCTION u64 choose_match(key_kind kind, asof_rule rule, GLOBAL const char *key, u64 before,
                          u64 after)
{
    const u64 none = rule.right.count;
    if (is_missing(kind, key)) return none;
    if (after != none && is_missing(kind, key_at(kind, rule.right, after))) after = none;
    u64 match = before == none ? after : before;
    if (before != none && after != none) {
        /* Arithmetic, because no branch predictor can guess it. */
        u64 nearer = distance_between(kind, key, key_at(kind, rule.right, after)) <=
                     distance_between(kind, key, key_at(kind, rule.right, before));
        match += (after - before) & (0 - nearer);
    }
    if (rule.tolerance == NO_TOLERANCE || match == none) return match;
    return distance_between(kind, key, key_at(kind, rule.right, match)) <= rule.tolerance ? match
                                                                                          : none;
}

/* The match of a key without groups. `place` is where it belongs among the right keys: before its
 * equals for a forward join, and otherwise after them. */
FUNCTION u64 match_at(key_kind kind, asof_rule rule, GLOBAL const char *key, u64 place)
{
    const u64 none = rule.right.count;
    u64 match =
        choose_match(kind, rule, key, rule.how != RIFFLE_JOIN_FORWARD && place ? place - 1 : none,
                     rule.how != RIFFLE_JOIN_BACKWARD ? place : none);
    if (rule.how != RIFFLE_JOIN_NEAREST || match == none) return match;
    return gallop(kind, rule.right, match + 1, key_at(kind, rule.right, match), true) - 1;
}

#ifdef KERNEL

/* A walker's first needle may belong anywhere, and each later one soon after the last. */
FUNCTION u64 search_on(key_kind kind, key_list list, u64 low, GLOBAL const char *needle, bool right)
{
    return low ? gallop(kind, list, low, needle, right) : bisect(kind, list, 0, needle, right);
}

/* Sizes stop at `most`, so that their sum cannot wrap. */
KERNEL find_ranges(KEY_PARAMETERS, LIST(left), LIST(right), BUFFER(starts), BUFFER(sizes), u64 how,
                   u64 most)
{
    DECLARE_KIND;
    const key_list left = LIST_OF(left), right = LIST_OF(right);
    for (u64 i = WALK_BEGIN(left_capacity), low = 0; i < WALK_END(left_capacity); i++) {
        u64 size = 0;
        if (i < left.count && !is_missing(kind, key_at(kind, left, i))) {
            low = search_on(kind, right, low, key_at(kind, left, i), false);
            size = gallop(kind, right, low, key_at(kind, left, i), true) - low;
        }
        POINTER(u64, starts)[i] = size ? low : right.count;
        POINTER(u64, sizes)
        [i] = MIN(MAX(size, (u64)(how == RIFFLE_JOIN_LEFT && i < left.count)), most);
    }
}

KERNEL write_pairs(KEY_PARAMETERS, LIST(out), BUFFER(right_indices), BUFFER(starts), BUFFER(ends),
                   BUFFER(faults), u64 rows)
{
    GLOBAL const u64 *ends = POINTER(u64, ends);
    const u64 total = rows ? ends[rows - 1] : 0, written = MIN(total, out_capacity);
    if (WALKER == 0)
        report_total(POINTER(u64, out_length), total, out_capacity, POINTER_OR_NULL(u32, faults));
    for (u64 pair = WALK_BEGIN(written), row = 0; pair < WALK_END(written); pair++) {
        if (ends[row] <= pair) row++;
        for (u64 span = ends[row] <= pair ? rows - row : 0; span > 0; span /= 2)
            row += ends[row + span / 2] <= pair ? span - span / 2 : 0;
        POINTER(u64, out_items)[pair] = row;
        POINTER(u64, right_indices)
        [pair] = POINTER(u64, starts)[row] + pair - (row ? ends[row - 1] : 0);
    }
}

/* Puts a column into each row's group, a string that orders as the columns do. */
KERNEL pack_groups(KEY_PARAMETERS, LIST(column), BUFFER(groups), u64 bytes, u64 group_bytes)
{
    for (u64 i = WALK_BEGIN(column_capacity); i < WALK_END(column_capacity); i++)
        for (u64 k = 0; k < bytes; k++)
            POINTER(char, groups)
    [i * group_bytes + k] = POINTER(char, column_items)[(i + 1) * bytes - 1 - k];
}

/* The right rows, stably sorted by group. */
typedef struct {
    GLOBAL const u64 *rows;
    GLOBAL const char *groups;
    u64 count, group_bytes;
} grouped_rows;

FUNCTION int compare_group(grouped_rows all, u64 position, GLOBAL const char *group)
{
    return compare_bytes(all.groups + all.rows[position] * all.group_bytes, group, all.group_bytes);
}

/* The last row of the group that is below `place`, or the first that is not. */
FUNCTION u64 row_beside(grouped_rows all, GLOBAL const char *group, u64 place, bool below, u64 none)
{
    u64 low = 0;
    for (u64 span = all.count; span > 0; span /= 2) {
        int order = compare_group(all, low + span / 2, group);
        low += order < 0 || (order == 0 && all.rows[low + span / 2] < place) ? span - span / 2 : 0;
    }
    low -= below;
    return low < all.count && compare_group(all, low, group) == 0 ? MIN(all.rows[low], none) : none;
}

FUNCTION u64 match_in_group(key_kind kind, asof_rule rule, GLOBAL const char *key, u64 place,
                            grouped_rows all, GLOBAL const char *group)
{
    const u64 none = rule.right.count;
    u64 match = choose_match(
        kind, rule, key,
        rule.how != RIFFLE_JOIN_FORWARD ? row_beside(all, group, place, true, none) : none,
        rule.how != RIFFLE_JOIN_BACKWARD ? row_beside(all, group, place, false, none) : none);
    if (rule.how != RIFFLE_JOIN_NEAREST || match == none) return match;
    place = gallop(kind, rule.right, match + 1, key_at(kind, rule.right, match), true);
    return row_beside(all, group, place, true, none);
}

KERNEL asof(KEY_PARAMETERS, LIST(left), LIST(right), LIST(out), BUFFER(right_indices),
            BUFFER(left_groups), BUFFER(right_groups), BUFFER(rows), BUFFER(faults),
            u64 group_bytes, u64 how, u64 tolerance)
{
    DECLARE_KIND;
    const key_list left = LIST_OF(left);
    const asof_rule rule = {LIST_OF(right), how, tolerance};
    const grouped_rows all = {POINTER(u64, rows), POINTER(char, right_groups), right_capacity,
                              group_bytes};
    const u64 written = MIN(left.count, out_capacity);
    if (WALKER == 0)
        report_total(POINTER_OR_NULL(u64, out_length), left.count, out_capacity,
                     POINTER_OR_NULL(u32, faults));
    for (u64 i = WALK_BEGIN(written), place = 0; i < WALK_END(written); i++) {
        GLOBAL const char *key = key_at(kind, left, i);
        place = search_on(kind, rule.right, place, key, how != RIFFLE_JOIN_FORWARD);
        POINTER(u64, out_items)[i] = i;
        POINTER(u64, right_indices)
        [i] = group_bytes ? match_in_group(kind, rule, key, place, all,
                                           POINTER(char, left_groups) + i * group_bytes)
                          : match_at(kind, rule, key, place);
    }
}

#endif
