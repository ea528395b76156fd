#include "workloads.h"

static riffle_status merge(const workbench *bench, const riffle_view *runs,
                           const riffle_view *values)
{
    (void)values;
    return riffle_merge(bench->stream, runs[0], runs[1], bench->out, NULL);
}

static riffle_status merge_pairs(const workbench *bench, const riffle_view *runs,
                                 const riffle_view *values)
{
    return riffle_merge_pairs(bench->stream, runs[0], runs[1], values[0], values[1], bench->out,
                              bench->out_values, NULL);
}

static riffle_status argmerge(const workbench *bench, const riffle_view *runs,
                              const riffle_view *values)
{
    (void)values;
    return riffle_argmerge(bench->stream, runs[0], runs[1], bench->indices, NULL);
}

static riffle_status merge_16(const workbench *bench, const riffle_view *runs,
                              const riffle_view *values)
{
    (void)values;
    return riffle_merge_many(bench->stream, runs, 16, bench->out, NULL);
}

static riffle_status sort(const workbench *bench, const riffle_view *runs,
                          const riffle_view *values)
{
    (void)values;
    return riffle_sort(bench->stream, runs[0], bench->out, NULL);
}

static riffle_status sort_pairs(const workbench *bench, const riffle_view *runs,
                                const riffle_view *values)
{
    return riffle_sort_pairs(bench->stream, runs[0], values[0], bench->out, bench->out_values,
                             NULL);
}

static riffle_status argsort(const workbench *bench, const riffle_view *runs,
                             const riffle_view *values)
{
    (void)values;
    return riffle_argsort(bench->stream, runs[0], bench->indices, NULL);
}

static riffle_status top_k(const workbench *bench, const riffle_view *runs,
                           const riffle_view *values)
{
    (void)values;
    size_t k = min_size(WORKLOAD_K, bench->count);
    return riffle_top_k(bench->stream, runs[0], k, riffle_view_slice(bench->out, 0, k),
                        riffle_view_slice(bench->indices, 0, k),
                        &(riffle_top_k_options){.smallest = true});
}

static riffle_status quantize(const workbench *bench, const riffle_view *runs,
                              const riffle_view *values)
{
    (void)values;
    TRY(riffle_calibrate(bench->stream, runs[0], bench->quantized, NULL));
    return riffle_quantize(bench->stream, runs[0], bench->quantized, NULL);
}

static riffle_status dequantize(const workbench *bench, const riffle_view *runs,
                                const riffle_view *values)
{
    (void)runs, (void)values;
    return riffle_dequantize(bench->stream, bench->quantized, bench->out, NULL);
}

const workload workloads[] = {
    {"merge", 2, merge, MOVES_KEYS},
    {"merge_pairs", 2, merge_pairs, MOVES_PAIRS},
    {"argmerge", 2, argmerge, GIVES_INDICES},
    {"merge_many", 16, merge_16, MOVES_KEYS},
    {"sort", 0, sort, MOVES_KEYS},
    {"sort_pairs", 0, sort_pairs, MOVES_PAIRS},
    {"argsort", 0, argsort, GIVES_INDICES},
    {"top_k", 0, top_k, SELECTS},
    {"quantize", 1, quantize, QUANTIZES, 1U << RIFFLE_F32},
    {"dequantize", 1, dequantize, QUANTIZES, 1U << RIFFLE_F32},
};

const size_t workload_count = COUNT_OF(workloads);
