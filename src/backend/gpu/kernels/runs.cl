/* Runs. Walkers count the keys that start one, the counts are scanned, and the walkers then write
 * those keys and where they stand. A run may be of any length, so it is not folded value by value
 * but from a tree of partial results over all the values, whose shape no parameter changes. */

enum { FOLD_SUM, FOLD_MIN, FOLD_MAX, FOLD_FIRST, FOLD_LAST, FOLD_COUNT };
enum { VALUE_UNSIGNED, VALUE_SIGNED, VALUE_TIME, VALUE_F16, VALUE_BF16, VALUE_F32, VALUE_F64 };

/* `starts` may be null. It has room for where the run after the last that fits would start. */
KERNEL find_runs(KEY_PARAMETERS, LIST(keys), LIST(out), BUFFER(counts), BUFFER(starts),
                 BUFFER(faults), u64 walkers, u64 writing)
{
    DECLARE_KIND;
    if (WALKER >= walkers) return;
    const key_list keys = LIST_OF(keys);
    GLOBAL u64 *counts = POINTER(u64, counts), *starts = POINTER_OR_NULL(u64, starts);
    u64 run = writing && WALKER ? counts[WALKER - 1] : 0;
    for (u64 i = WALK_BEGIN(keys.count); i < WALK_END(keys.count); i++) {
        if (!starts_run(kind, keys, i)) continue;
        if (writing && run < out_capacity)
            move_item(POINTER(char, out_items) + run * key_bytes, key_at(kind, keys, i), key_bytes);
        if (writing && starts && run <= out_capacity) starts[run] = i;
        run++;
    }
    if (!writing) counts[WALKER] = run;
    if (!writing || WALKER + 1 < walkers) return;
    if (starts && run <= out_capacity) starts[run] = keys.count;
    report_total(POINTER(u64, out_length), run, out_capacity, POINTER_OR_NULL(u32, faults));
}

/* A partial result is the bits of a sum, or a key of which the greatest wins. */
typedef struct {
    GLOBAL const char *values;
    u64 bytes, type, fold;
} folding;

#define FOLD_PARAMETERS BUFFER(values), BUFFER(tree), u64 value_bytes, u64 value_type, u64 fold
#define DECLARE_FOLDING const folding own = {POINTER(char, values), value_bytes, value_type, fold}
#define FLIP (-(int)(own.fold == FOLD_MIN))

FUNCTION u64 partial_at(folding own, u64 index)
{
    i64 bits = load_bits(own.values + index * own.bytes, own.bytes);
    if (own.type == VALUE_UNSIGNED) bits &= (i64)HIGHEST_UNSIGNED(8 * own.bytes);
    if (own.type == VALUE_F16) bits = FLOAT_BITS(f32_of_f16((f16)bits));
    if (own.type == VALUE_BF16) bits = FLOAT_BITS(f32_of_bf16((bf16)bits));
    if (own.fold == FOLD_SUM) return (u64)bits;
#ifdef HAS_DOUBLES
    if (own.type == VALUE_F64) return (u64)f64_key(BITS_DOUBLE((u64)bits), FLIP, false);
#endif
    return (u64)(own.type == VALUE_UNSIGNED ? u64_key((u64)bits, FLIP, false)
                 : own.type == VALUE_SIGNED ? i64_key(bits, FLIP, false)
                 : own.type == VALUE_TIME   ? time64_key(bits, FLIP, false)
                                            : (i64)f32_key(BITS_FLOAT((u32)bits), FLIP, false));
}

FUNCTION u64 combine(folding own, u64 a, u64 b)
{
    if (own.fold != FOLD_SUM) return (u64)MAX((i64)a, (i64)b);
#ifdef HAS_DOUBLES
    if (own.type == VALUE_F64) return DOUBLE_BITS(f64_add(BITS_DOUBLE(a), BITS_DOUBLE(b)));
#endif
    return own.type < VALUE_F16 ? a + b
                                : FLOAT_BITS(f32_add(BITS_FLOAT((u32)a), BITS_FLOAT((u32)b)));
}

FUNCTION u64 bits_of_result(folding own, u64 partial)
{
    bool sums = own.fold == FOLD_SUM;
#ifdef HAS_DOUBLES
    if (own.type == VALUE_F64) return sums ? partial : DOUBLE_BITS(f64_of_key((i64)partial, FLIP));
#endif
    if (own.type < VALUE_F16)
        return sums                         ? partial
               : own.type == VALUE_UNSIGNED ? u64_of_key((i64)partial, FLIP)
               : own.type == VALUE_SIGNED   ? (u64)i64_of_key((i64)partial, FLIP)
                                            : (u64)time64_of_key((i64)partial, FLIP);
    f32 real = sums ? BITS_FLOAT((u32)partial) : f32_of_key((i32)partial, FLIP);
    return own.type == VALUE_F16    ? f16_of_f32(real)
           : own.type == VALUE_BF16 ? bf16_of_f32(real)
                                    : FLOAT_BITS(real);
}

/* A null level is that of the values. */
FUNCTION u64 node_at(folding own, GLOBAL const u64 *level, u64 index)
{
    return level ? level[index] : partial_at(own, index);
}

/* Each node stands for FOLD_FANOUT of the level below, added in pairs. */
KERNEL fold_level(KEY_PARAMETERS, LIST(level), FOLD_PARAMETERS)
{
    DECLARE_FOLDING;
    for (u64 node = WALK_BEGIN(level_capacity); node < WALK_END(level_capacity); node++) {
        u64 partials[FOLD_FANOUT];
        for (int k = 0; k < FOLD_FANOUT; k++)
            partials[k] = node_at(own, POINTER_OR_NULL(u64, tree), node * FOLD_FANOUT + k);
        for (int apart = FOLD_FANOUT / 2; apart > 0; apart /= 2)
            for (int k = 0; k < apart; k++)
                partials[k] = combine(own, partials[k], partials[k + apart]);
        POINTER(u64, level_items)[node] = partials[0];
    }
}

/* From both ends inward, so small partial sums come before large ones. */
FUNCTION u64 fold_range(folding own, GLOBAL const u64 *tree, u64 count, u64 begin, u64 end)
{
    u64 partial = own.fold == FOLD_SUM ? 0 : (u64)LOWEST_SIGNED(64);
    for (GLOBAL const u64 *level = 0; begin < end; begin /= FOLD_FANOUT, end /= FOLD_FANOUT) {
        while (begin < end && begin % FOLD_FANOUT)
            partial = combine(own, partial, node_at(own, level, begin++));
        while (begin < end && end % FOLD_FANOUT)
            partial = combine(own, partial, node_at(own, level, --end));
        level = level ? level + count : tree;
        count /= FOLD_FANOUT;
    }
    return partial;
}

KERNEL fold_runs(KEY_PARAMETERS, LIST(out), BUFFER(starts), FOLD_PARAMETERS, u64 value_count)
{
    DECLARE_FOLDING;
    const u64 runs = MIN(*POINTER(u64, out_length), out_capacity);
    const u64 bytes =
        fold == FOLD_COUNT || (fold == FOLD_SUM && own.type < VALUE_F16) ? 8 : own.bytes;
    for (u64 run = WALK_BEGIN(runs); run < WALK_END(runs); run++) {
        const u64 begin = POINTER(u64, starts)[run], end = POINTER(u64, starts)[run + 1];
        GLOBAL char *to = POINTER(char, out_items) + run * bytes;
        if (fold == FOLD_FIRST || fold == FOLD_LAST) {
            move_item(to, own.values + (fold == FOLD_FIRST ? begin : end - 1) * bytes, bytes);
            continue;
        }
        u64 bits =
            fold == FOLD_COUNT
                ? end - begin
                : bits_of_result(own, fold_range(own, POINTER(u64, tree), value_count, begin, end));
        if (bytes == 8) *(GLOBAL u64 *)to = bits;
        if (bytes == 4) *(GLOBAL u32 *)to = (u32)bits;
        if (bytes == 2) *(GLOBAL u16 *)to = (u16)bits;
        if (bytes == 1) *(GLOBAL u8 *)to = (u8)bits;
    }
}
