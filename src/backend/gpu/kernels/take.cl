/* Neighbouring threads move neighbouring words of the output. The indices of empty items are still
 * checked. */

KERNEL take(BUFFER(items), BUFFER(out), BUFFER(fill), BUFFER(faults), u64 length, u64 capacity,
            u64 item_words, u64 fill_words, u64 fill_bits, u64 outer, u64 count, u64 line_stride,
            u64 item_stride PARAMETERS_0)
{
    const u64 used = COUNT_0;
    EACH_OF_BLOCK (w, GROUP_ID, outer * count * MAX(item_words, 1)) {
        u64 item = item_words > 1 ? w / item_words : w, within = w - item * MAX(item_words, 1);
        u64 line = outer > 1 ? item / count : 0, i = item - line * count;
        if (i >= used) continue;
        EVALUATE_0(i, false)
        u64 index = (u64)FIRST;
        if (index >= capacity) report_index(POINTER(u32, faults), i);
        if (index >= capacity || !item_words) continue;
        if (index < length) POINTER(word, out)
        [w] = ((GLOBAL word *)(items_base +
                               (items_offset + line * line_stride + index * item_stride)))[within];
        else if (fill_base) POINTER(word, out)[w] = POINTER(word, fill)[within % fill_words];
#if WORD_BYTES <= 8
        else POINTER(word, out)[w] = (word)fill_bits;
#endif
    }
}
