/* The range of some keys' ranks. */
#include "sort.h"

ALWAYS_INLINE vec lowest_lane(vec v)
{
    UNROLLED
    for (size_t level = 0; level < 6; level++)
        if ((size_t)1 << level < LANES) v = vec_min(v, vec_swap_lanes(v, (size_t)1 << level));
    return v;
}

ALWAYS_INLINE lane first_lane(vec v)
{
    lane first;
    memcpy(&first, &v, sizeof first);
    return first;
}

/* Of an integer's ranks. For a float, of its bits, and as `turned`, of its bits with the other
 * sign: those four are the ends of the positive and of the negative keys. */
typedef struct extremes {
    vec lowest, highest, lowest_turned, highest_turned;
} extremes;

ALWAYS_INLINE extremes extremes_of(const vec_order *order, vec keys)
{
    vec seen = order->is_float ? keys : ranks_of(order, keys),
        turned = vec_xor(keys, vec_splat(LANE_MIN));
    return (extremes){seen, seen, turned, turned};
}

ALWAYS_INLINE extremes widest(extremes a, extremes b)
{
    return (extremes){vec_min(a.lowest, b.lowest), vec_max(a.highest, b.highest),
                      vec_min(a.lowest_turned, b.lowest_turned),
                      vec_max(a.highest_turned, b.highest_turned)};
}

/* At least one. */
ALWAYS_INLINE extremes find_extremes(const vec_order *order, const char *keys, size_t count)
{
    if (count < LANES)
        return extremes_of(order,
                           vec_select(mask_first(count), vec_load_first(keys, count),
                                      vec_splat((lane)riffle_load_signed(keys, LANE_BYTES))));
    extremes seen = extremes_of(order, vec_load(keys)),
             other = extremes_of(order, vec_load(keys + (count - LANES) * LANE_BYTES));
    for (size_t done = LANES; done + LANES < count; done += 2 * LANES) {
        size_t next = min_size(done + LANES, count - LANES);
        seen = widest(seen, extremes_of(order, vec_load(keys + done * LANE_BYTES)));
        other = widest(other, extremes_of(order, vec_load(keys + next * LANE_BYTES)));
    }
    return widest(seen, other);
}

ALWAYS_INLINE riffle_survey survey_as(const vec_order order, const char *keys, size_t count)
{
    if (count == 0) return (riffle_survey){LANE_MAX, LANE_MIN};
    extremes seen = find_extremes(&order, keys, count);
    vec lowest = seen.lowest, highest = seen.highest, sign = vec_splat(LANE_MIN);
    if (order.is_float) {
        vec ends[] = {ranks_of(&order, lowest), ranks_of(&order, highest),
                      ranks_of(&order, vec_xor(seen.lowest_turned, sign)),
                      ranks_of(&order, vec_xor(seen.highest_turned, sign))};
        lowest = vec_min(vec_min(ends[0], ends[1]), vec_min(ends[2], ends[3]));
        highest = vec_max(vec_max(ends[0], ends[1]), vec_max(ends[2], ends[3]));
    }
    riffle_survey survey = {first_lane(lowest_lane(lowest)),
                            ~first_lane(lowest_lane(vec_xor(highest, vec_splat(-1))))};
    if (!order.is_float) return survey;
    /* A NaN hides the far end of its sign. */
    if (survey.highest == LANE_MAX) survey.lowest = -first_lane(order.infinity);
    /* The bits of -0 are the lowest integer. */
    survey.has_specials = survey.highest == LANE_MAX || mask_any(vec_equal(seen.lowest, sign));
    return survey;
}

riffle_survey VERSIONED(survey)(const riffle_order *order, const char *keys, size_t count)
{
    return WITH_ORDER(survey_as, order, keys, count);
}
