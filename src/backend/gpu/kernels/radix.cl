/* One pass of a stable radix sort, and a radix select, over digits of eight bits. Each block owns a
 * fixed stretch of the elements, and whatever one needs from the others comes from an earlier
 * launch, so no block waits for another.
 *
 * A pass is count_digits, scan_counts and scatter. The host defines POSITION_BYTES. */

#define TILE (BLOCK_SIZE * ITEMS)
#define DIGITS 256
#define EACH_DIGIT(digit) for (int digit = THREAD_ID; digit < DIGITS; digit += BLOCK_SIZE)

#if BLOCK_SIZE == 1
#define INCREMENT(counter) (++*(counter))
#else
#define INCREMENT(counter) ATOMIC_ADD(counter, 1u)
#endif

/* Ranks as unsigned numbers. */
FUNCTION u64 ordinal_of(key_order order, key_bits key)
{
    return (u64)(i64)rank_of(order, key) + (u64)HIGHEST_RANK + 1;
}
FUNCTION int digit_of(key_order order, key_bits key, u64 shift)
{
    return (int)(ordinal_of(order, key) >> shift) & (DIGITS - 1);
}

/* The sum over the threads before this one, and in *total over all. `room` has 2 * BLOCK_SIZE. */
FUNCTION position sum_before(position own, LOCAL position *room, position *total)
{
    int side = 0;
    BARRIER();
    room[THREAD_ID] = own;
    BARRIER();
    for (int distance = 1; distance < BLOCK_SIZE; distance *= 2, side = BLOCK_SIZE - side) {
        room[BLOCK_SIZE - side + THREAD_ID] =
            room[side + THREAD_ID] +
            (THREAD_ID >= distance ? room[side + THREAD_ID - distance] : 0);
        BARRIER();
    }
    *total = room[side + BLOCK_SIZE - 1];
    return room[side + THREAD_ID] - own;
}

/* `counts` has a row of blocks for each digit, and then each digit's total. */
#define PASS_PARAMETERS                                                                       \
    BUFFER(keys), BUFFER(positions), BUFFER(out_keys), BUFFER(out_positions), BUFFER(counts), \
        u64 count, u64 stretch, u64 blocks, u64 shift, i64 flip, i64 bias, i64 infinity

#define ORDER                                               \
    {                                                       \
        (key_rank) flip, (key_rank)bias, (key_rank)infinity \
    }

KERNEL count_digits(PASS_PARAMETERS)
{
    LOCAL_ARRAY u32 counted[DIGITS];
    key_order order = ORDER;
    GLOBAL const key_bits *source = POINTER(key_bits, keys);
    EACH_DIGIT (digit)
        counted[digit] = 0;
    BARRIER();
    for (u64 i = GROUP_ID * stretch + THREAD_ID, end = MIN((GROUP_ID + 1) * stretch, count);
         i < end; i += BLOCK_SIZE)
        INCREMENT(&counted[digit_of(order, source[i], shift)]);
    BARRIER();
    EACH_DIGIT (digit)
        POINTER(position, counts)[digit * blocks + GROUP_ID] = counted[digit];
}

/* A block for each digit. */
KERNEL scan_counts(PASS_PARAMETERS)
{
    LOCAL_ARRAY position room[2 * BLOCK_SIZE];
    GLOBAL position *row = POINTER(position, counts) + GROUP_ID * blocks;
    u64 each = (blocks + BLOCK_SIZE - 1) / BLOCK_SIZE, begin = MIN(THREAD_ID * each, blocks),
        end = MIN(begin + each, blocks);
    position sum = 0, total;
    for (u64 i = begin; i < end; i++)
        sum += row[i];
    sum = sum_before(sum, room, &total);
    for (u64 i = begin; i < end; i++) {
        position own = row[i];
        row[i] = sum;
        sum += own;
    }
    if (THREAD_ID == 0) POINTER(position, counts)[DIGITS * blocks + GROUP_ID] = total;
}

/* Where this block's first element of each digit goes. */
FUNCTION void find_places(GLOBAL const position *counts, u64 blocks, LOCAL position *places,
                          LOCAL position *room)
{
    int each = (DIGITS + BLOCK_SIZE - 1) / BLOCK_SIZE, begin = MIN(THREAD_ID * each, DIGITS),
        end = MIN(begin + each, DIGITS);
    position sum = 0, total;
    for (int digit = begin; digit < end; digit++)
        sum += counts[DIGITS * blocks + digit];
    sum = sum_before(sum, room, &total);
    for (int digit = begin; digit < end; digit++) {
        places[digit] = sum + counts[digit * blocks + GROUP_ID];
        sum += counts[DIGITS * blocks + digit];
    }
    BARRIER();
}

#if BLOCK_SIZE > 1
/* Sorts a tile's entries stably by four bits. Each thread counts its own run of entries in its own
 * column, so that a scan over all counters gives every entry its place without atomics. */
FUNCTION void sort_by_nibble(LOCAL u32 *entries, int shift, LOCAL u16 *counters,
                             LOCAL position *room)
{
    u32 own[ITEMS];
    for (int nibble = 0; nibble < 16; nibble++)
        counters[nibble * BLOCK_SIZE + THREAD_ID] = 0;
    UNROLLED
    for (int item = 0; item < ITEMS; item++) {
        own[item] = entries[THREAD_ID * ITEMS + item];
        counters[(own[item] >> shift & 15) * BLOCK_SIZE + THREAD_ID]++;
    }
    BARRIER();
    position sum = 0, total;
    for (int k = 0; k < 16; k++)
        sum += counters[THREAD_ID * 16 + k];
    sum = sum_before(sum, room, &total);
    for (int k = 0; k < 16; k++) {
        u16 counted = counters[THREAD_ID * 16 + k];
        counters[THREAD_ID * 16 + k] = (u16)sum;
        sum += counted;
    }
    BARRIER();
    UNROLLED
    for (int item = 0; item < ITEMS; item++)
        entries[counters[(own[item] >> shift & 15) * BLOCK_SIZE + THREAD_ID]++] = own[item];
    BARRIER();
}
#endif

/* Without `positions`, an element's position is its index. Either output may be null. */
KERNEL scatter(PASS_PARAMETERS)
{
    LOCAL_ARRAY position places[DIGITS], room[2 * BLOCK_SIZE];
    key_order order = ORDER;
    GLOBAL const key_bits *source = POINTER(key_bits, keys);
    GLOBAL const position *carried = POINTER_OR_NULL(position, positions);
    GLOBAL key_bits *target = POINTER_OR_NULL(key_bits, out_keys);
    GLOBAL position *out_carried = POINTER_OR_NULL(position, out_positions);
    u64 end = MIN((GROUP_ID + 1) * stretch, count);
    find_places(POINTER(position, counts), blocks, places, room);
#if BLOCK_SIZE == 1
    for (u64 i = GROUP_ID * stretch; i < end; i++) {
        key_bits key = source[i];
        position place = places[digit_of(order, key, shift)]++;
        if (target) target[place] = key;
        if (out_carried) out_carried[place] = carried ? carried[i] : (position)i;
    }
#else
    /* An entry is a digit above an index in the tile. Sorting them first makes the stores coalesce.
     */
    LOCAL_ARRAY u32 entries[TILE];
    LOCAL_ARRAY u16 counters[16 * BLOCK_SIZE];
    for (u64 begin = GROUP_ID * stretch; begin < end; begin += TILE) {
        int size = (int)MIN(end - begin, (u64)TILE);
        FOR_EACH_ITEM (index, TILE)
            entries[index] =
                (u32)(index < size ? digit_of(order, source[begin + index], shift) : DIGITS - 1)
                    << 16 |
                index;
        BARRIER();
        sort_by_nibble(entries, 16, counters, room);
        sort_by_nibble(entries, 20, counters, room);
        FOR_EACH_ITEM (index, size)
            if (index == 0 || entries[index - 1] >> 16 != entries[index] >> 16)
                places[entries[index] >> 16] -= index;
        BARRIER();
        FOR_EACH_ITEM (index, size) {
            position place = places[entries[index] >> 16] + index;
            u64 from = begin + (entries[index] & 0xFFFF);
            if (target) target[place] = source[from];
            if (out_carried) out_carried[place] = carried ? carried[from] : (position)from;
        }
        BARRIER();
        FOR_EACH_ITEM (index, size)
            if (index + 1 == size || entries[index + 1] >> 16 != entries[index] >> 16)
                places[entries[index] >> 16] += index + 1;
        BARRIER();
    }
#endif
}

/* The select finds each row's k-th ordinal a digit at a time, and then lists, in their order, the
 * positions of those below it and of enough that equal it. A row has `blocks` blocks. Its state is
 * the digits found so far and how many are still wanted; a block's tally is its two counts. */
#define SELECT_PARAMETERS                                                                 \
    BUFFER(keys), BUFFER(states), BUFFER(counts), BUFFER(tallies), BUFFER(out_positions), \
        u64 length, u64 stretch, u64 blocks, u64 k, u64 shift, i64 flip, i64 bias, i64 infinity

#define ROW (GROUP_ID / blocks)
#define STRETCH_BEGIN (ROW * length + GROUP_ID % blocks * stretch)
#define STRETCH_END MIN(STRETCH_BEGIN + stretch, (ROW + 1) * length)

/* A block for each row, as for choose_digit. */
KERNEL start_select(SELECT_PARAMETERS)
{
    EACH_DIGIT (digit)
        POINTER(u32, counts)[GROUP_ID * DIGITS + digit] = 0;
    if (THREAD_ID == 0)
        POINTER(u64, states)[2 * GROUP_ID] = 0, POINTER(u64, states)[2 * GROUP_ID + 1] = k;
}

KERNEL count_candidates(SELECT_PARAMETERS)
{
    LOCAL_ARRAY u32 counted[DIGITS];
    key_order order = ORDER;
    u64 found = POINTER(u64, states)[2 * ROW] >> shift;
    EACH_DIGIT (digit)
        counted[digit] = 0;
    BARRIER();
    for (u64 i = STRETCH_BEGIN + THREAD_ID, end = STRETCH_END; i < end; i += BLOCK_SIZE) {
        u64 digit = (ordinal_of(order, POINTER(key_bits, keys)[i]) >> shift) - found;
        if (digit < DIGITS) INCREMENT(&counted[digit]);
    }
    BARRIER();
    EACH_DIGIT (digit)
        if (counted[digit]) ATOMIC_ADD(POINTER(u32, counts) + ROW * DIGITS + digit, counted[digit]);
}

KERNEL choose_digit(SELECT_PARAMETERS)
{
    LOCAL_ARRAY u32 counted[DIGITS];
    GLOBAL u32 *row = POINTER(u32, counts) + GROUP_ID * DIGITS;
    GLOBAL u64 *state = POINTER(u64, states) + 2 * GROUP_ID;
    EACH_DIGIT (digit)
        counted[digit] = row[digit], row[digit] = 0;
    BARRIER();
    if (THREAD_ID != 0) return;
    u64 digit = 0, wanted = state[1];
    for (; digit < DIGITS - 1 && counted[digit] < wanted; digit++)
        wanted -= counted[digit];
    state[0] |= digit << shift;
    state[1] = wanted;
}

KERNEL tally_winners(SELECT_PARAMETERS)
{
    LOCAL_ARRAY position room[2 * BLOCK_SIZE];
    key_order order = ORDER;
    u64 limit = POINTER(u64, states)[2 * ROW];
    position below = 0, equal = 0, all_below, all_equal;
    for (u64 i = STRETCH_BEGIN + THREAD_ID, end = STRETCH_END; i < end; i += BLOCK_SIZE) {
        u64 ordinal = ordinal_of(order, POINTER(key_bits, keys)[i]);
        below += ordinal < limit;
        equal += ordinal == limit;
    }
    sum_before(below, room, &all_below);
    sum_before(equal, room, &all_equal);
    if (THREAD_ID == 0) POINTER(position, tallies)
    [2 * GROUP_ID] = all_below, POINTER(position, tallies)[2 * GROUP_ID + 1] = all_equal;
}

KERNEL list_winners(SELECT_PARAMETERS)
{
    LOCAL_ARRAY position room[2 * BLOCK_SIZE];
    key_order order = ORDER;
    GLOBAL const position *tallied = POINTER(position, tallies);
    u64 limit = POINTER(u64, states)[2 * ROW], wanted = POINTER(u64, states)[2 * ROW + 1];
    position below = 0, equal = 0, earlier_below, earlier_equal, unused;
    for (u64 block = ROW * blocks + THREAD_ID; block < GROUP_ID; block += BLOCK_SIZE)
        below += tallied[2 * block], equal += tallied[2 * block + 1];
    sum_before(below, room, &earlier_below);
    sum_before(equal, room, &earlier_equal);

    /* Most blocks have no winner, and read nothing more. */
    bool has_winners =
        tallied[2 * GROUP_ID] || (tallied[2 * GROUP_ID + 1] && earlier_equal < wanted);
    u64 each = has_winners ? (stretch + BLOCK_SIZE - 1) / BLOCK_SIZE : 0;
    u64 begin = MIN(STRETCH_BEGIN + THREAD_ID * each, STRETCH_END),
        end = MIN(begin + each, STRETCH_END);
    below = equal = 0;
    for (u64 i = begin; BLOCK_SIZE > 1 && i < end; i++) {
        u64 ordinal = ordinal_of(order, POINTER(key_bits, keys)[i]);
        below += ordinal < limit;
        equal += ordinal == limit;
    }
    below = earlier_below + sum_before(below, room, &unused);
    equal = earlier_equal + sum_before(equal, room, &unused);
    for (u64 i = begin; i < end; i++) {
        u64 ordinal = ordinal_of(order, POINTER(key_bits, keys)[i]);
        if (ordinal > limit) continue;
        if (ordinal < limit || equal < wanted) POINTER(position, out_positions)
        [ROW * k + below + MIN((u64)equal, wanted)] = (position)i;
        below += ordinal < limit;
        equal += ordinal == limit;
    }
}
