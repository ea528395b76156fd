/* The workloads on sorted data, and the sort by a user's comparison. */
#include "audit/workloads.h"

enum { LEFT, RIGHT, OUT, LENGTH, RIGHT_INDICES = LENGTH };

enum { MOST_NEEDLES = 100000 };

static riffle_view with_length(const riffle_view *arrays, size_t out)
{
    riffle_view view = arrays[out];
    view.length = &arrays[out + 1];
    return view;
}

static riffle_status searchsorted(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_searchsorted(stream, arrays[LEFT], arrays[RIGHT], arrays[OUT], NULL);
}

/* Whether just that many keys are below `limit`. */
static bool is_place_of(const riffle_view *keys, size_t place, int64_t limit)
{
    return place <= keys->shape[0] && (place == 0 || key_at(keys, place - 1) < limit) &&
           (place == keys->shape[0] || key_at(keys, place) >= limit);
}

static bool are_placed(const riffle_view *arrays)
{
    for (size_t i = 0; i < arrays[RIGHT].shape[0]; i++)
        if (!is_place_of(&arrays[LEFT], (size_t)key_at(&arrays[OUT], i), key_at(&arrays[RIGHT], i)))
            return false;
    return true;
}

static riffle_status join_as_of(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_join(stream, arrays[LEFT], arrays[RIGHT], arrays[OUT], arrays[RIGHT_INDICES],
                       &(riffle_join_options){.how = RIFFLE_JOIN_FORWARD});
}

static bool are_joined(const riffle_view *arrays)
{
    for (size_t i = 0; i < arrays[LEFT].shape[0]; i++)
        if (key_at(&arrays[OUT], i) != (int64_t)i ||
            !is_place_of(&arrays[RIGHT], (size_t)key_at(&arrays[RIGHT_INDICES], i),
                         key_at(&arrays[LEFT], i)))
            return false;
    return true;
}

static riffle_status intersect(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_intersect(stream, arrays[LEFT], arrays[RIGHT], with_length(arrays, OUT), NULL);
}

/* out[1] is the length of out[0]. */
static bool is_intersection(const riffle_view *a, const riffle_view *b, const riffle_view *out)
{
    size_t count = 0, wrong = 0;
    int64_t last = -1;
    for (size_t i = 0, j = 0; i < a->shape[0] && j < b->shape[0];) {
        int64_t first = key_at(a, i), second = key_at(b, j);
        bool is_new = (first == second) & (first != last);
        wrong |= is_new & (key_at(out, count) != first);
        last = is_new ? first : last;
        count += is_new, i += first <= second, j += second <= first;
    }
    return !wrong && key_at(&out[1], 0) == (int64_t)count;
}

static bool are_intersected(const riffle_view *arrays)
{
    return is_intersection(&arrays[LEFT], &arrays[RIGHT], &arrays[OUT]);
}

static riffle_status unique(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_unique(stream, arrays[0], with_length(arrays, 1), NULL);
}

static bool are_distinct(const riffle_view *arrays)
{
    return is_intersection(&arrays[0], &arrays[0], &arrays[1]);
}

static int compare(const void *a, const void *b, void *context)
{
    (void)context;
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static riffle_status sort_by(riffle_stream *stream, const riffle_view *arrays)
{
    static const riffle_comparison comparison = {
        compare, NULL,
        "FUNCTION int compare(GLOBAL const void *a, GLOBAL const void *b) {\n"
        "    i64 x = *(GLOBAL const i64 *)a, y = *(GLOBAL const i64 *)b;\n"
        "    return (x > y) - (x < y);\n"
        "}\n"};
    return riffle_sort(stream, arrays[0], arrays[1],
                       &(riffle_sort_options){.comparison = &comparison});
}

const workload sorted_workloads[] = {
    {"searchsorted",
     searchsorted,
     are_placed,
     {{RISING}, {POSITIONS, 0, MOST_NEEDLES}, {OUTPUT, RIFFLE_I64, MOST_NEEDLES}},
     WIDE_NUMBERS},
    {"intersect",
     intersect,
     are_intersected,
     {{RISING}, {RISING}, {OUTPUT}, {OUTPUT, RIFFLE_I64, 1}},
     WIDE_NUMBERS},
    {"join_as_of",
     join_as_of,
     are_joined,
     {{RISING}, {RISING}, {OUTPUT, RIFFLE_I64}, {OUTPUT, RIFFLE_I64}},
     WIDE_NUMBERS},
    {"unique", unique, are_distinct, {{RISING}, {OUTPUT}, {OUTPUT, RIFFLE_I64, 1}}, WIDE_NUMBERS},
    {"sort_by",
     sort_by,
     are_keys_sorted,
     {{RANDOM_KEYS}, {OUTPUT}},
     .types = 1U << RIFFLE_I64,
     .most_count = 1000000},
    {0},
};
