/* Neighbouring threads move neighbouring words of the output. The indices of empty items are still
 * checked. */

KERNEL take(BUFFER(items), BUFFER(out), BUFFER(fill), BUFFER(faults), u64 length, u64 capacity,
            u64 item_words, u64 fill_words, u64 fill_bits PARAMETERS_0)
{
    EACH_OF_BLOCK (w, GROUP_ID, COUNT_0 * MAX(item_words, 1)) {
        u64 i = item_words > 1 ? w / item_words : w, within = w - i * MAX(item_words, 1);
        EVALUATE_0(i, false)
        u64 index = (u64)FIRST;
        if (index >= capacity) report_index(POINTER(u32, faults), i);
        if (index >= capacity || !item_words) continue;
        if (index < length)
            POINTER(word, out)[w] = POINTER(word, items)[index * item_words + within];
        else if (fill_base)
            POINTER(word, out)[w] = POINTER(word, fill)[within % fill_words];
#if WORD_BYTES <= 8
        else
            POINTER(word, out)[w] = (word)fill_bits;
#endif
    }
}
