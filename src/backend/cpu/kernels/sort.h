/* The kernels of sort and top-k, which riffle_cpu_kernels describes. */
#ifndef RIFFLE_KERNELS_SORT_H
#define RIFFLE_KERNELS_SORT_H

#include "ranks.h"

/* The most vectors in a block, and in a group of them that the registers hold. */
enum { MOST_ROWS = 128, MOST_GROUP_ROWS = 16 };

void VERSIONED(sort_block)(const riffle_order *order, const char *from, char *to, size_t count);
void VERSIONED(sort_rows)(const riffle_order *order, const char *from, char *to, size_t rows,
                          size_t length);
size_t VERSIONED(partition)(const riffle_order *order, const char *from, char *to, size_t count,
                            int64_t pivot);
void VERSIONED(reverse)(const char *from, char *to, size_t count);
riffle_survey VERSIONED(survey)(const riffle_order *order, const char *keys, size_t count);
size_t VERSIONED(remove_specials)(const riffle_order *order, const char *from, char *to,
                                  size_t count, char *specials);
void VERSIONED(lower_minima)(const riffle_order *order, const char *keys, size_t count,
                             char *minima, size_t groups);
size_t VERSIONED(filter)(const riffle_order *order, const char *keys, size_t begin, size_t end,
                         int64_t limit, size_t k, riffle_candidates *kept);
int64_t VERSIONED(kth_minimum)(const char *minima, size_t k);
size_t VERSIONED(find_lowest)(const riffle_order *order, const char *keys, size_t count);
void VERSIONED(order_few)(const riffle_order *order, const char *keys, size_t count,
                          uint8_t *sources);
bool VERSIONED(is_constant)(const char *keys, size_t count);
size_t VERSIONED(find_common)(const char *keys, size_t count, riffle_common_keys *common);
size_t VERSIONED(remove_common)(const char *from, char *to, size_t count,
                                riffle_common_keys *common);
void VERSIONED(fill)(char *to, size_t count, int64_t key);
void VERSIONED(pack_slots)(const riffle_order *order, const char *keys, size_t begin, size_t end,
                           riffle_slot_format format, bool joins, char *slots);
void VERSIONED(pack_proxies)(const riffle_order *order, const char *keys, size_t count,
                             riffle_slot_format format, uint32_t *proxies);
void VERSIONED(unpack_proxies)(const riffle_order *order, const uint32_t *proxies, size_t count,
                               riffle_slot_format format, const char *keys, char *to);
size_t VERSIONED(find_descent)(const riffle_order *order, const char *keys, size_t begin,
                               size_t end);
void VERSIONED(unpack_keys)(const riffle_order *order, const char *slots, size_t count,
                            riffle_slot_format format, char *keys);
void VERSIONED(unpack_indices)(const char *slots, size_t count, unsigned index_bits, size_t addend,
                               char *indices);
size_t VERSIONED(find_tie)(const char *slots, size_t count, unsigned index_bits);

/* The first `count` lanes as ranks, and then padding. */
ALWAYS_INLINE vec load_ranks(const vec_order *order, const char *from, size_t count)
{
    if (count >= LANES) return ranks_of(order, vec_load(from));
    return vec_select(mask_first(count), ranks_of(order, vec_load_first(from, count)),
                      vec_splat(LANE_MAX));
}

#endif
