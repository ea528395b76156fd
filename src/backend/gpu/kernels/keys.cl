/* Comparing and finding keys of any type and size. This goes before the file of each operation on
 * sorted data. In those, a walker takes a stretch of the work from start to end and meets no other.
 * The CPU compiles all but the parts under `#ifdef KERNEL` as C, so each walk is written once. */

#ifdef KERNEL

/* As riffle_key_kind on the host. It is an argument, so that one program serves all types. */
typedef struct {
    struct {
        u64 bytes;
        bool descending;
        i64 flip, bias, infinity;
    } order;
    bool opaque, has_missing;
} key_kind;

#define KEY_PARAMETERS u64 key_bytes, u64 traits, i64 flip, i64 bias, i64 infinity
#define DECLARE_KIND                                                             \
    const key_kind kind = {{key_bytes, (traits & 1) != 0, flip, bias, infinity}, \
                           (traits & 2) != 0,                                    \
                           (traits & 4) != 0}

typedef u64 index_cell;

FUNCTION i64 load_bits(GLOBAL const char *item, u64 bytes)
{
    return bytes == 8   ? *(GLOBAL const i64 *)item
           : bytes == 4 ? *(GLOBAL const i32 *)item
           : bytes == 2 ? *(GLOBAL const i16 *)item
                        : *(GLOBAL const i8 *)item;
}

FUNCTION i64 rank_at(key_kind kind, GLOBAL const char *key)
{
    i64 bits = load_bits(key, kind.order.bytes) ^ kind.order.flip;
    if (!kind.order.infinity) return (i64)((u64)bits + (u64)kind.order.bias);
    i64 highest = HIGHEST_SIGNED(8 * kind.order.bytes), magnitude = bits & highest;
    return magnitude > kind.order.infinity ? highest : bits < 0 ? -magnitude : magnitude;
}

FUNCTION int compare_bytes(GLOBAL const char *a, GLOBAL const char *b, u64 bytes)
{
    for (u64 i = 0; i < bytes; i++)
        if (a[i] != b[i]) return (u8)a[i] - (u8)b[i];
    return 0;
}

#ifdef HAS_COMPARISON
#define IS_USERS(kind) true
#define COMPARE_OPAQUE(kind, a, b) compare(a, b)
#else
#define IS_USERS(kind) false
#define COMPARE_OPAQUE(kind, a, b) compare_bytes(a, b, (kind).order.bytes)
#endif

FUNCTION void move_item(GLOBAL char *to, GLOBAL const char *from, u64 bytes)
{
    bool aligned = ((u64)to | (u64)from | bytes) % 4 == 0;
    for (u64 i = 0; aligned && i < bytes; i += 4)
        *(GLOBAL u32 *)(to + i) = *(GLOBAL const u32 *)(from + i);
    for (u64 i = 0; !aligned && i < bytes; i++)
        to[i] = from[i];
}

#endif

typedef struct {
    GLOBAL const char *keys;
    u64 count;
} key_list;

FUNCTION GLOBAL const char *key_at(key_kind kind, key_list list, u64 index)
{
    return list.keys + index * kind.order.bytes;
}

FUNCTION key_list part_of(key_kind kind, key_list list, u64 begin, u64 end)
{
    key_list part = {begin ? key_at(kind, list, begin) : list.keys, end - begin};
    return part;
}

/* Negative if `a` comes first, and 0 on a tie. */
FUNCTION int compare_keys(key_kind kind, GLOBAL const char *a, GLOBAL const char *b)
{
    if (kind.opaque)
        return COMPARE_OPAQUE(kind, kind.order.descending ? b : a, kind.order.descending ? a : b);
    i64 first = rank_at(kind, a), second = rank_at(kind, b);
    return (first > second) - (first < second);
}

FUNCTION bool is_missing(key_kind kind, GLOBAL const char *key)
{
    return kind.has_missing && rank_at(kind, key) == HIGHEST_SIGNED(8 * kind.order.bytes);
}

/* Whether the key comes before the needle, or with `right`, not after it. */
FUNCTION bool precedes(key_kind kind, GLOBAL const char *key, GLOBAL const char *needle, bool right)
{
    if (kind.opaque) return compare_keys(kind, key, needle) < (int)right;
    i64 own = rank_at(kind, key), other = rank_at(kind, needle);
    return right ? own <= other : own < other;
}

/* The first of the keys from `low` on that does not precede the needle. Like every walk, it stays
 * within the list even if that is unsorted. */
FUNCTION u64 bisect(key_kind kind, key_list list, u64 low, GLOBAL const char *needle, bool right)
{
    for (u64 span = list.count - low; span > 0; span /= 2)
        low += (span - span / 2) &
               (0 - (u64)precedes(kind, key_at(kind, list, low + span / 2), needle, right));
    return low;
}

/* The same, in time by the logarithm of the distance from `low`. */
FUNCTION u64 gallop(key_kind kind, key_list list, u64 low, GLOBAL const char *needle, bool right)
{
    u64 step = 1;
    for (; step <= list.count - low &&
           precedes(kind, key_at(kind, list, low + step - 1), needle, right);
         step *= 2)
        low += step;
    list.count = MIN(list.count, low + step - 1);
    return bisect(kind, list, low, needle, right);
}

/* How many of the first `diagonal` keys of the stable merge come from a. */
FUNCTION u64 cross_lists(key_kind kind, key_list a, key_list b, u64 diagonal)
{
    u64 low = diagonal - MIN(diagonal, b.count);
    for (u64 span = MIN(diagonal, a.count) - low; span > 0; span /= 2) {
        u64 probe = low + span / 2;
        low += (span - span / 2) & (0 - (u64)precedes(kind, key_at(kind, a, probe),
                                                      key_at(kind, b, diagonal - 1 - probe), true));
    }
    return low;
}

/* Whether a stable merge that has taken i keys of a and j of b takes the next from a. */
FUNCTION bool a_is_next(key_kind kind, key_list a, key_list b, u64 i, u64 j)
{
    return j == b.count ||
           (i < a.count && precedes(kind, key_at(kind, a, i), key_at(kind, b, j), true));
}

FUNCTION bool starts_run(key_kind kind, key_list list, u64 index)
{
    return index == 0 ||
           compare_keys(kind, key_at(kind, list, index - 1), key_at(kind, list, index)) != 0;
}

/* The first key from `begin` on that belongs before its predecessor; the count if none does. */
FUNCTION u64 first_disorder(key_kind kind, key_list list, u64 begin)
{
    for (u64 i = MAX(begin, 1); i < list.count; i++)
        if (precedes(kind, key_at(kind, list, i), key_at(kind, list, i - 1), false)) return i;
    return list.count;
}

#ifdef KERNEL

#define WALKER (GROUP_ID * BLOCK_SIZE + THREAD_ID)
#define WALK_BEGIN(count) MIN(WALKER *ITEMS, count)
#define WALK_END(count) MIN((WALKER + 1) * ITEMS, count)

FUNCTION key_list list_of(GLOBAL const char *keys, GLOBAL const u64 *length, u64 capacity)
{
    key_list list = {keys, !length ? capacity : *length > capacity ? 0 : *length};
    return list;
}

#define LIST(name) BUFFER(name##_items), BUFFER(name##_length), u64 name##_capacity
#define LIST_OF(name) \
    list_of(POINTER(char, name##_items), POINTER_OR_NULL(u64, name##_length), name##_capacity)

/* An input of several rows has no length. */
KERNEL check_input(KEY_PARAMETERS, LIST(input), BUFFER(faults), u64 rows, u64 verify)
{
    DECLARE_KIND;
    if (WALKER == 0 && input_length_base)
        checked_length(*POINTER(u64, input_length), input_capacity, POINTER(u32, faults));
    key_list all = LIST_OF(input);
    const u64 length = all.count, end = WALK_END(verify * rows * length);
    for (u64 begin = WALK_BEGIN(end); begin < end;) {
        u64 row = begin - begin % length, stop = MIN(row + length, end);
        u64 flawed = row + first_disorder(kind, part_of(kind, all, row, stop), begin - row);
        if (flawed < stop) report_index(POINTER(u32, faults), flawed);
        begin = stop;
    }
}

FUNCTION void report_total(GLOBAL u64 *length, u64 total, u64 capacity, GLOBAL u32 *faults)
{
    if (length) *length = total;
    if (faults && total > capacity) report_index(faults, MIN(total, MOST_REPORTED));
}

#endif
