/* One pass over one level of a scan. Items are the program's elements or, on a higher level, the
 * totals of the tiles below, which are scanned in place. A head is an item within which a row
 * starts; nothing before it counts. Selection scans its mask to find where each element goes. */

#ifdef SELECTS
#define PARTIAL u64
#define NOTHING 0
#define TO_PARTIAL(x) (PARTIAL)((x) != 0)
#define COMBINE(a, b) ((a) + (b))
#define ROWS 0
#endif

/* Odd, so that lanes fall into different banks. */
#define PER_LANE 7
#define TILE (FOLD_LANES * PER_LANE)

typedef struct {
    PARTIAL items[TILE], lanes[2][FOLD_LANES];
    u8 heads[TILE], lane_heads[2][FOLD_LANES];
} scanned_tile;

/* Afterwards each item has the result within its lane, and lanes[0] those within the tile. */
FUNCTION void scan_tile(LOCAL scanned_tile *tile)
{
    BARRIER();
    EACH_LANE (lane) {
        int last = lane * PER_LANE + PER_LANE - 1;
        for (int k = lane * PER_LANE + 1; k <= last; k++) {
            if (ROWS && tile->heads[k]) continue;
            tile->items[k] = COMBINE(tile->items[k - 1], tile->items[k]);
            if (ROWS) tile->heads[k] = tile->heads[k - 1];
        }
        tile->lanes[0][lane] = tile->items[last];
        if (ROWS) tile->lane_heads[0][lane] = tile->heads[last];
    }
    for (int apart = 1, side = 0; apart < FOLD_LANES; apart *= 2, side ^= 1) {
        BARRIER();
        EACH_LANE (lane) {
            bool joins = lane >= apart && !(ROWS && tile->lane_heads[side][lane]);
            PARTIAL own = tile->lanes[side][lane];
            tile->lanes[!side][lane] = joins ? COMBINE(tile->lanes[side][lane - apart], own) : own;
            if (ROWS)
                tile->lane_heads[!side][lane] = tile->lane_heads[side][joins ? lane - apart : lane];
        }
    }
    BARRIER();
}

/* The inclusive result of item k, which may be -1. */
FUNCTION PARTIAL result_at(LOCAL const scanned_tile *tile, int k, PARTIAL carry)
{
    if (k < 0) return carry;
    PARTIAL own = tile->items[k];
    int lane = k / PER_LANE;
    if (ROWS && tile->heads[k]) return own;
    if (lane > 0) own = COMBINE(tile->lanes[0][lane - 1], own);
    return ROWS && lane > 0 && tile->lane_heads[0][lane - 1] ? own : COMBINE(carry, own);
}

KERNEL scan(BUFFER(partials), BUFFER(totals), BUFFER(out), BUFFER(items), BUFFER(out_length),
            BUFFER(faults), u64 count, u64 span, u64 length, u64 writing, u64 start, u64 item_words,
            u64 capacity PARAMETERS_0)
{
    LOCAL_ARRAY scanned_tile tile;
    const u64 used = partials_base ? count : COUNT_0, first = GROUP_ID * TILE;
    for (int k = THREAD_ID; k < TILE; k += BLOCK_SIZE) {
        u64 i = first + k;
        PARTIAL own = NOTHING;
        if (i < used && partials_base) {
            own = POINTER(PARTIAL, partials)[i];
        } else if (i < used) {
#ifdef SELECTS
            EVALUATE_0(i, false)
#else
            EVALUATE_0(i, writing)
#endif
#ifdef SECOND
            (void)SECOND;
#endif
            own = TO_PARTIAL(FIRST);
        }
        tile.items[k] = own;
        if (ROWS) tile.heads[k] = (i * span + length - 1) % length + span >= length;
    }
    scan_tile(&tile);
    const PARTIAL carry = writing && GROUP_ID ? POINTER(PARTIAL, totals)[GROUP_ID - 1] : NOTHING;
    if (!writing && THREAD_ID == 0)
        POINTER(PARTIAL, totals)[GROUP_ID] = result_at(&tile, TILE - 1, carry);
    for (int k = THREAD_ID; writing && k < TILE && first + k < used; k += BLOCK_SIZE) {
        u64 i = first + k;
        if (partials_base) {
            POINTER(PARTIAL, partials)[i] = result_at(&tile, k, carry);
            continue;
        }
#ifdef SELECTS
        EVALUATE_0(i, true)
        u64 place = result_at(&tile, k - 1, carry);
        if (!FIRST || place >= capacity) continue;
#ifdef SECOND
        POINTER(word, out)[place] = SECOND;
#else
        for (u64 w = 0; w < item_words; w++)
            POINTER(word, out)[place * item_words + w] = POINTER(word, items)[i * item_words + w];
#endif
#else
        bool starts_row = EXCLUSIVE && (ROWS ? i % length : i) == 0;
        PARTIAL own =
            starts_row ? TO_PARTIAL(FROM_BITS(start)) : result_at(&tile, k - EXCLUSIVE, carry);
        POINTER(RESULT, out)[i] = TO_RESULT(own);
#endif
    }
#ifdef SELECTS
    if (writing && !partials_base && THREAD_ID == 0 && first + TILE >= count) {
        u64 total = *POINTER(u64, out_length) = result_at(&tile, TILE - 1, carry);
        if (total > capacity) report_index(POINTER(u32, faults), total);
    }
#endif
}
