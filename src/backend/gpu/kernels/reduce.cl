/* One level of a reduction of [outer, length, inner] to [outer, chunks, inner]. The first level
 * reads the program, and the others partial results. Some lanes share a chunk: each folds every so
 * many of its elements, and then they are folded in halves. */

#define GROUPS 8
#define PER_GROUP 8
#define NO_PLACE (~(u64)0)

typedef struct {
    partial value;
    u64 place;
} candidate;

FUNCTION candidate combined(candidate a, candidate b)
{
#if INDICES
    return b.value > a.value || (b.value == a.value && b.place < a.place) ? b : a;
#else
    a.value = COMBINE(a.value, b.value);
    return a;
#endif
}

KERNEL reduce(BUFFER(from), BUFFER(from_places), BUFFER(to), BUFFER(to_places), BUFFER(faults),
              u64 outer, u64 length, u64 inner, u64 lane_bits, u64 chunks PARAMETERS_0)
{
    LOCAL_ARRAY candidate shared[FOLD_LANES];
    const candidate nothing = {NOTHING, NO_PLACE};
    const int lanes = 1 << lane_bits;
    const u64 used = from_base || outer * inner > 1 ? length : COUNT_0;
    if (faults_base && used == 0) report_index(POINTER(u32, faults), 0);
    EACH_LANE (lane) {
        u64 task = (GROUP_ID * FOLD_LANES + lane) >> lane_bits, line = task / inner,
            row = line / chunks;
        u64 place =
            ((line - row * chunks) * GROUPS * PER_GROUP << lane_bits) + (lane & (lanes - 1));
        u64 corner = row * length * inner + (task - line * inner);
        candidate total = nothing;
        for (int g = 0; g < GROUPS && row < outer && place < used; g++) {
            candidate group = nothing;
            UNROLLED
            for (int k = 0; k < PER_GROUP; k++, place += lanes) {
                if (place >= used) continue;
                u64 i = corner + place * inner;
                candidate own = {NOTHING, place};
                if (from_base) {
                    own.value = POINTER(partial, from)[i];
                    if (INDICES) own.place = POINTER(u64, from_places)[i];
                } else {
                    EVALUATE_0(i, true)
                    own.value = TO_PARTIAL(FIRST);
                }
                group = combined(group, own);
            }
            total = combined(total, group);
        }
        shared[lane] = total;
    }
    for (int apart = FOLD_LANES / 2; apart > 0; apart /= 2) {
        BARRIER();
        EACH_LANE (lane)
            if (apart < lanes && (lane & (lanes - 1)) < apart)
                shared[lane] = combined(shared[lane], shared[lane + apart]);
    }
    EACH_LANE (lane) {
        u64 task = (GROUP_ID * FOLD_LANES + lane) >> lane_bits;
        if ((lane & (lanes - 1)) || task >= outer * chunks * inner) continue;
        candidate total = shared[lane];
        if (chunks == 1) {
            POINTER(result, to)[task] = INDICES ? (result)total.place : TO_RESULT(total.value);
        } else {
            POINTER(partial, to)[task] = total.value;
            if (INDICES) POINTER(u64, to_places)[task] = total.place;
        }
    }
}
