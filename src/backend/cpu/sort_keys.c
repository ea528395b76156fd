/* Sorts keys that carry nothing. Only a float's zeros and NaNs can show whether a sort was stable,
 * so where they would, they are set aside and put back in their first order. */
#include "backend/cpu/sort.h"

#include "backend/cpu/move_item.h"
#include "base/pool.h"

enum { MOST_SURVEYS = 64 };

typedef struct survey_work {
    const riffle_order *order;
    const char *keys;
    riffle_survey parts[MOST_SURVEYS];
} survey_work;

static void survey_share(void *context, size_t share, size_t begin, size_t end)
{
    survey_work *work = context;
    size_t bytes = work->order->bytes;
    work->parts[share] =
        riffle_kernels_for(bytes)->survey(work->order, work->keys + begin * bytes, end - begin);
}

riffle_survey riffle_survey_keys(const riffle_order *order, const char *keys, size_t count,
                                 size_t threads)
{
    if (threads == 1) return riffle_kernels_for(order->bytes)->survey(order, keys, count);
    survey_work work = {order, keys};
    threads = min_size(threads, MOST_SURVEYS);
    riffle_parallel_shares(survey_share, &work, count, threads);
    riffle_survey all = work.parts[0];
    for (const riffle_survey *part = work.parts + 1; part < work.parts + threads; part++)
        all = (riffle_survey){part->lowest < all.lowest ? part->lowest : all.lowest,
                              part->highest > all.highest ? part->highest : all.highest,
                              part->has_specials || all.has_specials};
    return all;
}

static const char *read_keys(const void *source, size_t begin, size_t end, char *room)
{
    (void)end, (void)room;
    const riffle_key_range *range = source;
    return range->from + begin * range->order.bytes;
}

/* False, having done nothing, unless the keys are in some order that saves work. */
static bool use_order(const riffle_sort_tuning *tuning, const riffle_key_range *range)
{
    const riffle_order *order = &range->order;
    size_t count = range->count, bytes = order->bytes,
           head = riffle_sorted_head(order, range->from, count);
    if (head == count) {
        if (range->from != range->to) memcpy(range->to, range->from, count * bytes);
    } else if (riffle_is_reversed(order, range->from, count)) {
        riffle_kernels_for(bytes)->reverse(range->from, range->to, count);
    } else if (head && range->from != range->to) {
        riffle_key_range rest = *range;
        rest.from += head * bytes;
        rest.to += head * bytes;
        rest.count -= head;
        riffle_sort_plain_keys(tuning, &rest);
        riffle_merge_head(order, read_keys, range, head, range->to, count);
    } else {
        return false;
    }
    return true;
}

void riffle_sort_plain_keys(const riffle_sort_tuning *tuning, const riffle_key_range *range)
{
    const riffle_order *order = &range->order;
    if (range->count >= RIFFLE_LEAST_CHECKED_FOR_ORDER && range->lowest < range->highest &&
        use_order(tuning, range))
        return;
    if (riffle_is_counted(tuning, order, range->count))
        riffle_count_keys(tuning, range);
    else
        riffle_quicksort(range, tuning->block_bytes, tuning->threads);
}

/* The other keys are sorted at the start of `keys`. */
static void put_specials_back(const riffle_order *order, char *keys, size_t others,
                              const char *specials, size_t count)
{
    size_t bytes = order->bytes, zeros = 0;
    /* Most often they are all of one kind. */
    if (riffle_kernels_for(bytes)->is_sorted(order, specials, count)) {
        zeros = riffle_first_of_rank(order, specials, count, 1);
        memcpy(keys + riffle_open_gap(order, keys, others, 0, zeros) * bytes, specials,
               zeros * bytes);
        memcpy(keys + (others + zeros) * bytes, specials + zeros * bytes, (count - zeros) * bytes);
        return;
    }
    for (size_t i = 0; i < count; i++)
        zeros += riffle_rank(order, specials, i) == 0;
    size_t places[] = {riffle_open_gap(order, keys, others, 0, zeros), others + zeros};
    for (size_t i = 0; i < count; i++)
        move_item(keys + places[riffle_rank(order, specials, i) != 0]++ * bytes,
                  specials + i * bytes, bytes);
}

void riffle_sort_keys(const riffle_sort_tuning *tuning, const riffle_order *order, const char *from,
                      char *to, size_t count, char *scratch)
{
    size_t bytes = order->bytes;
    if (riffle_load_signed(from, bytes) == riffle_load_signed(from + (count - 1) * bytes, bytes) &&
        riffle_kernels_for(bytes)->is_constant(from, count)) {
        if (from != to) memcpy(to, from, count * bytes);
        return;
    }
    riffle_key_range range = riffle_whole_range(order, from, to, count);
    if (order->infinity) {
        riffle_survey survey = riffle_survey_keys(order, from, count, tuning->threads);
        if (survey.has_specials) {
            range.count =
                riffle_kernels_for(order->bytes)->remove_specials(order, from, to, count, scratch);
            range.from = to;
            survey = riffle_survey_keys(order, to, range.count, tuning->threads);
        }
        range.lowest = survey.lowest;
        range.highest = survey.highest;
        riffle_simplify_order(&range);
    }
    riffle_sort_plain_keys(tuning, &range);
    if (range.count < count)
        put_specials_back(order, to, range.count, scratch, count - range.count);
}

void riffle_sort_short_rows(const riffle_sort_tuning *tuning, const riffle_order *order,
                            const char *from, char *to, size_t rows, size_t length, char *scratch)
{
    const riffle_cpu_kernels *kernels = riffle_kernels_for(order->bytes);
    if (!order->infinity || !kernels->survey(order, from, rows * length).has_specials) {
        kernels->sort_rows(order, from, to, rows, length);
        return;
    }
    for (size_t offset = 0; offset < rows * length * order->bytes; offset += length * order->bytes)
        riffle_sort_keys(tuning, order, from + offset, to + offset, length, scratch);
}
