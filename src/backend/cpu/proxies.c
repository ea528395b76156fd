/* Sorts a block of 64-bit keys by way of 32-bit proxies. A vector holds twice as many of those, and
 * compares them faster. The keys of one block lie so close together that 32 bits of them, or 21
 * beside an index, leave few or none out of order. */
#include "backend/cpu/quicksort.h"

enum { MOST_PROXIES = 2048 };

/* Its own function, so that the copy is not on the stack while ties are sorted. */
__attribute__((noinline)) static void
follow_proxies(const riffle_key_range *range, const uint32_t *proxies, riffle_slot_format format)
{
    _Alignas(CACHE_LINE) char copy[8 * MOST_PROXIES];
    const char *keys = range->from == range->to && format.index_bits
                           ? memcpy(copy, range->from, 8 * range->count)
                           : range->from;
    riffle_kernels_for(8)->unpack_proxies(&range->order, proxies, range->count, format, keys,
                                          range->to);
}

/* Sorts each run of tied proxies whose keys are out of order. False if there are too many. */
static bool settle(const riffle_key_range *range, const uint32_t *proxies, unsigned index_bits)
{
    size_t count = range->count, effort = 0;
    for (size_t end = 1; (end = riffle_kernels_for(8)->find_descent(&range->order, range->to, end,
                                                                    count)) < count;) {
        size_t begin = end - 1;
        while (begin > 0 && (proxies[begin - 1] ^ proxies[begin]) >> index_bits == 0)
            begin--;
        while (end < count && (proxies[end] ^ proxies[begin]) >> index_bits == 0)
            end++;
        if ((effort += end - begin == 2 ? 1 : 4) > count / 10) return false;
        char *keys = range->to + 8 * begin;
        if (end - begin == 2) {
            int64_t swapped[] = {riffle_load_signed(keys + 8, 8), riffle_load_signed(keys, 8)};
            memcpy(keys, swapped, sizeof swapped);
        } else {
            riffle_key_range tied = {range->order, keys,          keys,
                                     end - begin,  range->lowest, range->highest};
            riffle_quicksort(&tied, MOST_PROXIES * sizeof *proxies, 1);
        }
    }
    return true;
}

bool riffle_sort_by_proxies(const riffle_key_range *range)
{
    static const riffle_order unsigned_order = {.bytes = 4, .flip = INT32_MIN};
    const riffle_cpu_kernels *kernels = riffle_kernels_for(8);
    _Alignas(CACHE_LINE) uint32_t proxies[MOST_PROXIES];
    riffle_survey survey = kernels->survey(&range->order, range->from, range->count);
    bool exact =
        !range->order.infinity && (uint64_t)survey.highest - (uint64_t)survey.lowest <= UINT32_MAX;
    riffle_slot_format format = exact ? (riffle_slot_format){survey.lowest}
                                      : riffle_slot_format_for(survey, range->count, 32);
    kernels->pack_proxies(&range->order, range->from, range->count, format, proxies);
    riffle_kernels_for(4)->sort_block(&unsigned_order, (const char *)proxies, (char *)proxies,
                                      range->count);
    follow_proxies(range, proxies, format);
    return exact || settle(range, proxies, format.index_bits);
}
