/* Copies `count` words. Neighbouring threads move neighbouring words. */

#define WORD_INDEX(item) ((GROUP_ID * ITEMS + (item)) * BLOCK_SIZE + THREAD_ID)

KERNEL copy_dense(BUFFER(from), BUFFER(to), u64 count)
{
    GLOBAL const word *__restrict source = POINTER(word, from);
    GLOBAL word *__restrict target = POINTER(word, to);
    UNROLLED
    for (int item = 0; item < ITEMS; item++)
        if (WORD_INDEX(item) < count) target[WORD_INDEX(item)] = source[WORD_INDEX(item)];
}

/* Axes are listed from the innermost; strides are in bytes and may wrap around. */
#define AXIS(k) u64 length##k, u64 from_stride##k, u64 to_stride##k
#define WALK(k) walk_axis(&rest, length##k, from_stride##k, to_stride##k, &source, &target)

FUNCTION void walk_axis(u64 *rest, u64 length, u64 from_stride, u64 to_stride, u64 *source,
                        u64 *target)
{
    u64 outer = *rest < length ? 0 : *rest / length, position = *rest - outer * length;
    *source += position * from_stride;
    *target += position * to_stride;
    *rest = outer;
}

KERNEL copy_strided(BUFFER(from), BUFFER(to), u64 count, u64 item_words, AXIS(0), AXIS(1), AXIS(2),
                    AXIS(3), AXIS(4), AXIS(5), AXIS(6), AXIS(7))
{
    for (int item = 0; item < ITEMS && WORD_INDEX(item) < count; item++) {
        u64 rest = WORD_INDEX(item), source = from_offset, target = to_offset;
        if (item_words > 1) walk_axis(&rest, item_words, WORD_BYTES, WORD_BYTES, &source, &target);
        WALK(0), WALK(1), WALK(2), WALK(3), WALK(4), WALK(5), WALK(6), WALK(7);
        *(GLOBAL word *)(to_base + target) = *(GLOBAL const word *)(from_base + source);
    }
}
