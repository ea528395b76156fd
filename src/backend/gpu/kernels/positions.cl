/* What a sort does with its list of positions: looking up items and segments, and writing results.
 * The host defines POSITION_BYTES. */

#define EACH_ELEMENT(i) EACH_OF_BLOCK (i, GROUP_ID, count)

/* With offsets, `length` is the number of all keys; otherwise that of a row. */
#define PARAMETERS                                                                         \
    BUFFER(positions), BUFFER(from), BUFFER(to), BUFFER(offsets), u64 count, u64 segments, \
        u64 length, u64 amount

/* Items of `amount` words. Without positions, a plain copy. */
KERNEL gather(PARAMETERS)
{
    GLOBAL const position *list = POINTER_OR_NULL(position, positions);
    EACH_ELEMENT (i) {
        u64 item = amount == 1 ? i : i / amount;
        POINTER(word, to)
        [i] = POINTER(word, from)[(list ? list[item] : item) * amount + (i - item * amount)];
    }
}

KERNEL find_segments(PARAMETERS)
{
    GLOBAL const u64 *starts = POINTER_OR_NULL(u64, offsets);
    EACH_ELEMENT (i) {
        position element = POINTER(position, positions)[i],
                 segment = starts ? 0 : element / (position)length;
        for (u64 span = starts ? segments - 1 : 0; span > 0; span /= 2)
            segment += starts[segment + 1 + span / 2] <= element ? span - span / 2 : 0;
        POINTER(position, to)[i] = segment;
    }
}

/* The first `amount` positions of each segment. Bad offsets must not lead outside the list. */
KERNEL take_first(PARAMETERS)
{
    GLOBAL const u64 *starts = POINTER_OR_NULL(u64, offsets);
    EACH_ELEMENT (i) {
        u64 segment = i / amount, place = i - segment * amount;
        place = starts ? MIN(starts[segment] + place, length - 1) : segment * length + place;
        POINTER(position, to)[i] = POINTER(position, positions)[place];
    }
}

KERNEL write_indices(PARAMETERS)
{
    bool within_rows = !offsets_base && segments > 1;
    EACH_ELEMENT (i) {
        position element = POINTER(position, positions)[i];
        POINTER(u64, to)[i] = within_rows ? element % (position)length : element;
    }
}

/* `from` and `to` are the faults for misplaced offsets and for segments shorter than `amount`. */
KERNEL check_offsets(PARAMETERS)
{
    GLOBAL const u64 *starts = POINTER(u64, offsets);
    EACH_ELEMENT (i) {
        u64 previous = i ? starts[i - 1] : 0;
        if (starts[i] < previous || starts[i] > length || (i == 0 && starts[i] != 0) ||
            (i == segments && starts[i] != length))
            report_index(POINTER(u32, from), i);
        else if (i && starts[i] - previous < amount)
            report_index(POINTER(u32, to), i - 1);
    }
}
