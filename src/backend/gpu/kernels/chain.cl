/* A block's work on one program of chains.cl. It follows the definitions of each. */

#ifndef PARTIAL

FUNCTION void OWN(store)(u64 block OWN(PARAMETERS))
{
    EACH_OF_BLOCK (i, block, OWN(COUNT)) {
        OWN(EVALUATE)(i, true)
    }
}

#else

/* One level of a reduction of [outer, length, inner] to [outer, chunks, inner]. The first level
 * reads the program, and the others partial results, which follow their places if they have any.
 * Some lanes share a chunk: each folds every so many of its elements, and then they are folded in
 * halves. */
#define EACH_OF_LEVEL(BUFFER, NUMBER, suffix)                                                  \
    , BUFFER(from##suffix), BUFFER(to##suffix), BUFFER(faults##suffix), NUMBER(outer##suffix), \
        NUMBER(length##suffix), NUMBER(inner##suffix), NUMBER(lane_bits##suffix),              \
        NUMBER(chunks##suffix)

#define GROUPS 8
#define PER_GROUP 8
#define NO_PLACE (~(u64)0)
#define CANDIDATE OWN(candidate)
#define PARTIALS(buffer, count) ((GLOBAL PARTIAL *)(POINTER(u64, buffer) + INDICES * (count)))

typedef struct {
    PARTIAL value;
    u64 place;
} CANDIDATE;

FUNCTION CANDIDATE OWN(combined)(CANDIDATE a, CANDIDATE b)
{
#if INDICES
    return b.value > a.value || (b.value == a.value && b.place < a.place) ? b : a;
#else
    a.value = COMBINE(a.value, b.value);
    return a;
#endif
}

/* The blocks of other programs come here too, and do nothing, so that no barrier is in a branch. */
FUNCTION void OWN(fold)(LOCAL u64 *room, u64 block,
                        bool is_own EACH_OF_LEVEL(BUFFER, NUMBER_PARAMETER, ) OWN(PARAMETERS))
{
    LOCAL CANDIDATE *shared = (LOCAL CANDIDATE *)room;
    const CANDIDATE nothing = {NOTHING, NO_PLACE};
    const int lanes = is_own ? 1 << lane_bits : 0;
    const u64 used = !is_own || from_base || outer * inner > 1 ? length : OWN(COUNT);
    if (is_own && faults_base && used == 0) report_index(POINTER(u32, faults), 0);
    EACH_LANE (lane) {
        if (!is_own) break;
        u64 task = (block * FOLD_LANES + lane) >> lane_bits, line = task / inner,
            row = line / chunks;
        u64 place =
            ((line - row * chunks) * GROUPS * PER_GROUP << lane_bits) + (lane & (lanes - 1));
        u64 corner = row * length * inner + (task - line * inner);
        CANDIDATE total = nothing;
        for (int g = 0; g < GROUPS && row < outer && place < used; g++) {
            CANDIDATE group = nothing;
            UNROLLED
            for (int k = 0; k < PER_GROUP; k++, place += lanes) {
                if (place >= used) continue;
                u64 i = corner + place * inner;
                CANDIDATE own = {NOTHING, place};
                if (from_base) {
                    own.value = PARTIALS(from, outer * length * inner)[i];
                    if (INDICES) own.place = POINTER(u64, from)[i];
                } else {
                    OWN(EVALUATE)(i, true) own.value = TO_PARTIAL(FIRST);
                }
                group = OWN(combined)(group, own);
            }
            total = OWN(combined)(total, group);
        }
        shared[lane] = total;
    }
    for (int apart = lanes / 2; apart > 0; apart /= 2) {
        BARRIER();
        EACH_LANE (lane)
            if ((lane & (lanes - 1)) < apart)
                shared[lane] = OWN(combined)(shared[lane], shared[lane + apart]);
    }
    EACH_LANE (lane) {
        if (!is_own) break;
        u64 task = (block * FOLD_LANES + lane) >> lane_bits, tasks = outer * chunks * inner;
        if ((lane & (lanes - 1)) || task >= tasks) continue;
        CANDIDATE total = shared[lane];
        if (chunks == 1) {
            POINTER(RESULT, to)[task] = INDICES ? (RESULT)total.place : TO_RESULT(total.value);
        } else {
            PARTIALS(to, tasks)[task] = total.value;
            if (INDICES) POINTER(u64, to)[task] = total.place;
        }
    }
}

#undef FIRST
#undef PARTIAL
#undef RESULT
#undef INDICES
#undef FROM_BITS
#undef NOTHING
#undef COMBINE
#undef TO_PARTIAL
#undef TO_VALUE
#undef TO_RESULT

#endif

#undef OWN
