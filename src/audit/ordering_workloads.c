/* The workloads of merge, sort and top-k. */
#include "audit/workloads.h"

enum { KEYS, OUT, VALUES, OUT_VALUES, INDICES = VALUES };
enum { MANY_RUNS = 16, TOP = 10 };

static riffle_view run_of(riffle_view array, size_t runs, size_t index)
{
    return riffle_view_slice(array, share_start(array.shape[0], runs, index),
                             share_start(array.shape[0], runs, index + 1));
}

#define HALVES(array) run_of(array, 2, 0), run_of(array, 2, 1)

static riffle_status merge(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_merge(stream, HALVES(arrays[KEYS]), arrays[OUT], NULL);
}

static riffle_status merge_pairs(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_merge_pairs(stream, HALVES(arrays[KEYS]), HALVES(arrays[VALUES]), arrays[OUT],
                              arrays[OUT_VALUES], NULL);
}

static riffle_status argmerge(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_argmerge(stream, HALVES(arrays[KEYS]), arrays[OUT], NULL);
}

static riffle_status merge_many(riffle_stream *stream, const riffle_view *arrays)
{
    riffle_view runs[MANY_RUNS];
    for (size_t r = 0; r < MANY_RUNS; r++)
        runs[r] = run_of(arrays[KEYS], MANY_RUNS, r);
    return riffle_merge_many(stream, runs, MANY_RUNS, arrays[OUT], NULL);
}

static riffle_status sort(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_sort(stream, arrays[KEYS], arrays[OUT], NULL);
}

static riffle_status sort_pairs(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_sort_pairs(stream, arrays[KEYS], arrays[VALUES], arrays[OUT], arrays[OUT_VALUES],
                             NULL);
}

static riffle_status argsort(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_argsort(stream, arrays[KEYS], arrays[OUT], NULL);
}

static riffle_status top_k(riffle_stream *stream, const riffle_view *arrays)
{
    return riffle_top_k(stream, arrays[KEYS], arrays[OUT].shape[0], arrays[OUT], arrays[INDICES],
                        &(riffle_top_k_options){.smallest = true});
}

/* The keys are their own absolute values, so the result is that of top_k. */
static riffle_status record_top_k(riffle_graph *graph, riffle_stream *stream,
                                  const riffle_view *arrays)
{
    riffle_tensor *absolute;
    TRY(riffle_graph_variable(graph, arrays[KEYS], &absolute));
    riffle_view second[] = {riffle_tensor_view(absolute), arrays[OUT], arrays[INDICES]};
    riffle_status status = riffle_abs(stream, arrays[KEYS], second[KEYS], NULL);
    if (status == RIFFLE_OK) status = top_k(stream, second);
    riffle_tensor_destroy(absolute);
    return status;
}

/* The sum of these over an array tells its keys apart from any others, whatever their order. */
static uint64_t scramble(int64_t key)
{
    uint64_t product = (uint64_t)key * 0x9E3779B97F4A7C15;
    return product ^ product >> 32;
}

bool are_keys_sorted(const riffle_view *arrays)
{
    uint64_t balance = 0;
    for (size_t i = 0; i < arrays[KEYS].shape[0]; i++) {
        int64_t key = key_at(&arrays[OUT], i);
        if (i && key < key_at(&arrays[OUT], i - 1)) return false;
        balance += scramble(key) - scramble(key_at(&arrays[KEYS], i));
    }
    return balance == 0;
}

/* The values are the keys again. */
static bool are_pairs_sorted(const riffle_view *arrays)
{
    return are_keys_sorted(arrays) && memcmp(arrays[OUT].data, arrays[OUT_VALUES].data,
                                             arrays[OUT].shape[0] * arrays[OUT].item_bytes) == 0;
}

/* Whether the keys rise, and among equal ones the indices; then no index comes twice. */
static bool is_stable_order(const riffle_view *keys, const riffle_view *indices)
{
    bool rises = true;
    for (int64_t i = 0, key = -1, index = -1; i < (int64_t)indices->shape[0]; i++) {
        int64_t next_index = key_at(indices, (size_t)i);
        if ((size_t)next_index >= keys->shape[0]) return false;
        int64_t next_key = key_at(keys, (size_t)next_index);
        rises &= key < next_key || (key == next_key && index < next_index);
        key = next_key, index = next_index;
    }
    return rises;
}

static bool are_indices_sorted(const riffle_view *arrays)
{
    return is_stable_order(&arrays[KEYS], &arrays[OUT]);
}

static bool are_the_least(const riffle_view *arrays)
{
    size_t k = arrays[OUT].shape[0], up_to_last = 0;
    if (!is_stable_order(&arrays[KEYS], &arrays[INDICES])) return false;
    for (size_t i = 0; i < k; i++)
        if (key_at(&arrays[OUT], i) != key_at(&arrays[KEYS], (size_t)key_at(&arrays[INDICES], i)))
            return false;
    int64_t last = key_at(&arrays[OUT], k - 1);
    size_t last_index = (size_t)key_at(&arrays[INDICES], k - 1);
    for (size_t i = 0; i < arrays[KEYS].shape[0]; i++)
        up_to_last += key_at(&arrays[KEYS], i) < last + (i <= last_index);
    return up_to_last == k;
}

const workload ordering_workloads[] = {
    {"merge", merge, are_keys_sorted, {{SORTED_RUNS}, {OUTPUT}}, 2},
    {"merge_pairs",
     merge_pairs,
     are_pairs_sorted,
     {{SORTED_RUNS}, {OUTPUT}, {FIRST_AGAIN}, {OUTPUT}},
     2},
    {"argmerge", argmerge, are_indices_sorted, {{SORTED_RUNS}, {OUTPUT, RIFFLE_I64}}, 2},
    {"merge_many", merge_many, are_keys_sorted, {{SORTED_RUNS}, {OUTPUT}}, MANY_RUNS},
    {"sort", sort, are_keys_sorted, {{RANDOM_KEYS}, {OUTPUT}}},
    {"sort_pairs",
     sort_pairs,
     are_pairs_sorted,
     {{RANDOM_KEYS}, {OUTPUT}, {FIRST_AGAIN}, {OUTPUT}}},
    {"argsort", argsort, are_indices_sorted, {{RANDOM_KEYS}, {OUTPUT, RIFFLE_I64}}},
    {"top_k", top_k, are_the_least, {{RANDOM_KEYS}, {OUTPUT, 0, TOP}, {OUTPUT, RIFFLE_I64, TOP}}},
    {"fused_top_k",
     NULL,
     are_the_least,
     {{RANDOM_KEYS}, {OUTPUT, 0, TOP}, {OUTPUT, RIFFLE_I64, TOP}},
     .types = 1U << RIFFLE_F32 | 1U << RIFFLE_I64,
     .record = record_top_k},
    {0},
};
